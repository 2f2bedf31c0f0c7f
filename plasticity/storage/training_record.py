"""Which items an inventory was trained on. A test must leave those out."""

import json
import re
from collections.abc import Callable, Iterator

from plasticity.core.environment import Environment
from plasticity.core.records import Item, Started
from plasticity.core.terms import Checkpoint
from plasticity.inventory import solved_cases
from plasticity.storage import journal
from plasticity.storage.layout import Folder

TRAINING_JOURNAL = re.compile(r"(?:checkpoint_(\d+)_train|(?:trial|evaluate)_(\d+))_.*\.jsonl")


def played(folder: Folder, run_id: str, names: Callable[[str], object]) -> Iterator[Item]:
    """Yield the items of the lineage's episodes whose file names pass that test."""
    for path in folder.lineage(run_id).glob("journals/*.jsonl"):
        started = journal.first_event(path) if names(path.name) else None
        if isinstance(started, Started) and started.item:
            yield started.item


def training_items(folder: Folder, checkpoint: Checkpoint) -> list[Item]:
    def is_earlier(name: str) -> bool:
        found = TRAINING_JOURNAL.fullmatch(name)
        return bool(found and int(found[1] or found[2]) < checkpoint.number)

    return list(played(folder, checkpoint.run_id, is_earlier))


def trained_before(folder: Folder) -> set[str]:
    path = folder.trained_before
    return set(json.loads(path.read_bytes())) if path.exists() else set()


def trained(folder: Folder, checkpoint: Checkpoint, environment: Environment) -> set[str]:
    """Return the identities of all items that the checkpoint has learned from, here or earlier."""
    items = training_items(folder, checkpoint)
    if environment.traits.has_plain_answers:
        solved = solved_cases.read(folder.inventory(checkpoint))
        items = [item for item in items if "input" in item.data]
        items += [Item(id="", data={"input": case.input}) for case in solved]
    return trained_before(folder) | set(map(environment.identity, items))
