"""Opening the sealed split. Each opening is recorded before any of its cases is played."""

from typing import TYPE_CHECKING

from plasticity.core.errors import BadInput
from plasticity.core.records import Episode, Stamped
from plasticity.storage import journal
from plasticity.storage.layout import Folder
from plasticity.util import files

if TYPE_CHECKING:
    # `export` only reads the log, and need not load the models and the sandbox.
    from plasticity.runtime.context import Runtime

LOG = "final.jsonl"


class Opening(Stamped):
    number: int
    run_id: str
    checkpoint: int


def openings(folder: Folder) -> list[Opening]:
    return [Opening.model_validate_json(line) for line in files.whole_lines(folder.root / LOG)]


def begin(runtime: "Runtime", run_id: str, checkpoint: int, again: bool) -> Opening:
    """An opening that was cut short goes on with the checkpoint that it chose."""
    earlier = openings(runtime.folder)
    if earlier and not again:
        journals = map(runtime.folder.journal, episodes(runtime, earlier[-1]))
        if not all(map(journal.ending, journals)):
            return earlier[-1]
        raise BadInput(
            "The sealed cases have been opened already, and `plasticity report` shows the result. "
            "A second look could guide your choice. To take it anyway, pass --again: the report "
            "will then say that the test is no longer clean."
        )
    opening = Opening(number=len(earlier) + 1, run_id=run_id, checkpoint=checkpoint)
    files.write_rows(runtime.folder.root / LOG, (each.model_dump() for each in [*earlier, opening]))
    return opening


def episodes(runtime: "Runtime", opening: Opening) -> list[Episode]:
    """Case by case, so that a budget that runs out leaves whole pairs."""
    sides = [
        runtime.draws.sealed(opening.run_id, checkpoint, opening.number)
        for checkpoint in sorted({0, opening.checkpoint})
    ]
    return [episode for pair in zip(*sides, strict=True) for episode in pair]
