"""Progress bars and spend so far, read from the study's files while its flow runs."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from plasticity.cli.output import notices, say
from plasticity.core.errors import PlasticityError
from plasticity.core.records import Ended
from plasticity.learning import checkpoint as checkpoints
from plasticity.report.text.wording import dollars
from plasticity.runtime.context import Runtime
from plasticity.storage import journal
from plasticity.storage.draws import planned

REFRESH_S = 1
# With no terminal, a line at least this often shows that the run is alive.
HEARTBEAT_S = 60


@contextmanager
def showing_progress(runtime: Runtime, bars: bool) -> Iterator[None]:
    finished = threading.Event()
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    with Progress(
        *columns, TimeElapsedColumn(), console=notices, disable=not notices.is_terminal
    ) as progress:
        watcher = Watcher(runtime, progress, bars)

        def watch() -> None:
            while not finished.wait(REFRESH_S):
                watcher.refresh()

        thread = threading.Thread(target=watch, daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()
            watcher.refresh()


class Watcher:
    def __init__(self, runtime: Runtime, progress: Progress, bars: bool) -> None:
        study = runtime.study
        self.runtime, self.progress = runtime, progress
        self.ended: dict[str, set[str]] = {run_id: set() for run_id in study.runs() if bars}
        self.announced = {run_id: self._first_open(run_id) for run_id in self.ended}
        span = range(study.checkpoints + 1)
        total = sum(planned(study, split, t) for split in checkpoints.SPLITS for t in span)
        self.bars = {run_id: progress.add_task(run_id, total=total) for run_id in self.ended}
        self.money = progress.add_task("", total=100)
        self.last_line = time.monotonic()

    def refresh(self) -> None:
        # Whatever stops the run is reported by the run, once.
        with suppress(OSError, PlasticityError):
            spend = self._spend()
            for run_id in self.ended:
                self.progress.update(self.bars[run_id], completed=self._count_ended(run_id))
                self._announce(run_id, spend)
            if not notices.is_terminal and time.monotonic() - self.last_line > HEARTBEAT_S:
                say(f"{sum(map(len, self.ended.values()))} episodes have ended. {spend}.")
                self.last_line = time.monotonic()

    def _spend(self) -> str:
        study, totals = self.runtime.study, self.runtime.ledger.totals()
        simulated = all(condition.model.simulated for condition in study.conditions.values())
        text = f"{dollars(totals.billed_usd, simulated)} of {dollars(study.budget_usd)} spent"
        percent = 100 * totals.billed_usd / study.budget_usd if study.budget_usd else 0
        self.progress.update(self.money, description=text, completed=percent)
        return text

    def _first_open(self, run_id: str) -> int:
        checkpoint = 0
        while self.runtime.folder.closed(run_id, checkpoint).exists():
            checkpoint += 1
        return checkpoint

    def _count_ended(self, run_id: str) -> int:
        journals = self.runtime.folder.lineage(run_id) / "journals"
        for name in set(os.listdir(journals)) - self.ended[run_id]:  # noqa: PTH208
            if isinstance(journal.last_event(journals / name), Ended):
                self.ended[run_id].add(name)
        return sum(n.startswith("checkpoint_") and "_attempt_" not in n for n in self.ended[run_id])

    def _announce(self, run_id: str, spend: str) -> None:
        while self.runtime.folder.closed(run_id, checkpoint := self.announced[run_id]).exists():
            split = self.runtime.environment.scored_split
            result = checkpoints.tally(self.runtime, run_id, checkpoint, split)
            say(f"{run_id} checkpoint {checkpoint}: {result.score:g} in {result.scored}. {spend}.")
            self.announced[run_id] += 1
            self.last_line = time.monotonic()
