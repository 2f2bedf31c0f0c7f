"""Bring the manifest of an older study folder up to today's format.

Only the copy in memory changes, so reading a folder never alters it. A run saves the new form.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from plasticity.core.errors import BadInput

Json = dict[str, Any]

FORMAT_VERSION = 3
# The environments of format 1 that divide a fixed set of items into splits.
DIVIDED = ("cases", "tasks")


def name_the_method(manifest: Json) -> Json:
    """Record what format 1 took for granted. The settings that format 2 adds have defaults."""
    lineages = [
        row | {"learner": "reflector", "measure": "every"} for row in manifest.get("lineages", [])
    ]
    if (environment := manifest.get("study", {}).get("environment", {})).get("kind") in DIVIDED:
        study = manifest["study"] | {"environment": environment | {"revision": 1}}
        manifest = manifest | {"study": study}
    if environment.get("kind") == "hex":
        study = manifest["study"] | {"environment": environment | {"proven_openings": False}}
        manifest = manifest | {"study": study}
    return manifest | {"lineages": lineages}


def free_the_scorer(manifest: Json) -> Json:
    """Stop refusing an edited scoring function, because format 3 scores the replies again."""
    fingerprints = dict(manifest.get("fingerprints", {}))
    fingerprints.pop("environment.function", None)
    return manifest | {"fingerprints": fingerprints}


# Each function turns a manifest of the format that is its key into one of the next format.
MIGRATIONS: dict[int, Callable[[Json], Json]] = {1: name_the_method, 2: free_the_scorer}


def migrate(manifest: Json, root: Path) -> Json:
    while (version := manifest["format_version"]) != FORMAT_VERSION:
        if version not in MIGRATIONS:
            raise BadInput(
                f"{root} has format {version}, and this version reads formats up to "
                f"{FORMAT_VERSION}. Upgrade Plasticity.",
                "newer_format",
            )
        manifest = MIGRATIONS[version](manifest) | {"format_version": version + 1}
    return manifest
