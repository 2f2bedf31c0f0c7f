"""Which version of an outside agent is installed. A study's results belong to one."""

import subprocess
from dataclasses import replace
from pathlib import Path

from plasticity import inventory
from plasticity.config.settings import HarnessSettings
from plasticity.core.errors import BadInput
from plasticity.harnesses.session import HARNESSES
from plasticity.sandbox.backends import Mount, SandboxPolicy, refuse_without_bubblewrap
from plasticity.util import files

MAX_FOLDER_BYTES = 2 * 1024**3


def version(harness: HarnessSettings, policy: SandboxPolicy) -> str:
    refuse_without_bubblewrap(f'harness.kind = "{harness.kind}"')
    program = HARNESSES[harness.kind]
    place = program.locate(harness)
    if not program.VERSION or place is None:
        return f"sha256:{digest(place)}"
    policy, mounts = replace(policy, for_programs=True), [Mount("AGENT", place)]
    command = policy.command(mounts, "/", program.VERSION)
    done = subprocess.run(command, env=policy.variables(mounts), capture_output=True, timeout=120)
    if done.returncode or not done.stdout.strip():
        said = done.stderr.decode(errors="replace").strip()[-300:]
        raise BadInput(f"{place} does not start in the sandbox ({said}). Install it again.")
    return done.stdout.decode(errors="replace").strip().splitlines()[-1]


def digest(folder: Path | None) -> str:
    """A team's agent has no version number, so its files stand for one."""
    paths = inventory.plain_files(folder) if folder else {}
    if sum(status.st_size for status in paths.values()) > MAX_FOLDER_BYTES:
        raise BadInput(
            f"harness.folder holds over {MAX_FOLDER_BYTES >> 30} GB. Name a smaller one."
        )
    code = ((p, (folder / p).read_bytes()) for p in paths if folder and not p.startswith(".git/"))
    return files.digest(code)[:12]
