"""The record of each time that the final test was taken."""

from plasticity.core.records import Stamped
from plasticity.core.terms import Checkpoint
from plasticity.storage.layout import Folder
from plasticity.util import files

LOG = "final.jsonl"


class FinalAttempt(Stamped):
    number: int
    run_id: str
    checkpoint: int

    @property
    def chosen(self) -> Checkpoint:
        return Checkpoint(self.run_id, self.checkpoint)


def read(folder: Folder) -> list[FinalAttempt]:
    return list(map(FinalAttempt.model_validate_json, files.whole_lines(folder.root / LOG)))


def add(folder: Folder, chosen: Checkpoint) -> FinalAttempt:
    earlier = read(folder)
    attempt = FinalAttempt(number=len(earlier) + 1, run_id=chosen.run_id, checkpoint=chosen.number)
    files.write_rows(folder.root / LOG, (each.model_dump() for each in [*earlier, attempt]))
    return attempt
