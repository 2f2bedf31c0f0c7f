"""How far a study has come."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from plasticity.results.runs import CheckpointScores, Money, RunProgress
from plasticity.storage.layout import Folder
from plasticity.store.database import reading
from plasticity.store.tables import fetch


@dataclass(frozen=True)
class RunStatus(RunProgress):
    checkpoints: list[CheckpointScores] = field(default_factory=list)


@dataclass(frozen=True)
class Status(Money):
    state: Literal["done", "running", "stopped"]
    stopped: str | None
    runs: list[RunStatus]


def status_of(path: Path) -> Status:
    with reading(path) as db:
        runs = sorted(fetch(db, RunStatus, "runs"), key=lambda run: run.run_id)
        [money], checkpoints = fetch(db, Money, "money"), fetch(db, CheckpointScores, "checkpoints")
    for run in runs:
        run.checkpoints.extend(row for row in checkpoints if row.run_id == run.run_id)
    is_done = all(run.is_finished for run in runs)
    return Status(
        **vars(money),
        state="done" if is_done else "running" if Folder(path).is_coordinated() else "stopped",
        stopped=next((run.stopped for run in runs if run.stopped), None),
        runs=runs,
    )
