"""Test whether variant B is better than variant A."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from plasticity import inventory
from plasticity.analysis import paired_test
from plasticity.api.observer import SILENT, Observer
from plasticity.api.session import prompt_notices, saved_notice, spending
from plasticity.config.model import NO_MODEL
from plasticity.config.settings import GIT
from plasticity.config.source import StudySource, load_study
from plasticity.core.errors import BadInput
from plasticity.experiments import two_variants, unseen_items
from plasticity.experiments.plan import guessed_episode_usd
from plasticity.experiments.two_variants import Comparing
from plasticity.flows import server
from plasticity.play.player import Player
from plasticity.report import display
from plasticity.report.text import compare_wording, reply_wording, wording
from plasticity.results.case_results import SideAnswers
from plasticity.results.study import read_results
from plasticity.runtime.context import Runtime, open_runtime
from plasticity.runtime.executor import InlineExecutor
from plasticity.runtime.options import DEFAULT_OPTIONS, RunOptions
from plasticity.storage import comparisons, start_files
from plasticity.storage.comparisons import PairedResult
from plasticity.storage.layout import Folder
from plasticity.storage.manifest import Compared, frozen_settings
from plasticity.store.database import reading
from plasticity.util.console import printable
from plasticity.util.formatting import counted, dollars


@dataclass(frozen=True)
class CompareRequest:
    a: str
    b: str
    margin_points: float | None = None
    max_pairs: int | None = None

    def __post_init__(self) -> None:
        if self.margin_points is not None and not 0 <= self.margin_points <= 100:
            raise BadInput("The margin must be a number of points from 0 to 100.")
        if self.max_pairs is not None and not 1 <= self.max_pairs <= 10_000:
            raise BadInput("max_pairs must be a number of items from 1 to 10,000.")


@dataclass(frozen=True)
class CompareEstimate:
    identical: bool
    max_pairs: int
    # The bill if the test runs to its end. It often stops sooner.
    estimated_usd: float
    detectable_points: float | None
    margin_points: float


class CompareResult(PairedResult):
    """The result of `plasticity.compare`. It has the fields of `compare --json` as attributes."""

    # None if the user's own agent played, and none of its cost is known.
    billed_usd: float | None
    unmetered_episodes: int
    simulated: bool
    # The model of A, and that of B.
    models: tuple[str, str]
    warnings: list[str]
    # For cases: how the answers stood in the replies of A, and in those of B.
    answers: list[SideAnswers]
    possibly_billed_usd: float
    # If nothing was played because the folder held the result: when it was made, in ISO 8601.
    saved_at: str | None

    def opening_lines(self) -> list[str]:
        saved = [saved_notice(self.saved_at)] if self.saved_at else []
        return [*saved, *reply_wording.missing_answers(self._sides())]

    def _sides(self) -> list[tuple[str, SideAnswers]]:
        return list(zip("AB", self.answers, strict=False))

    def closing_lines(self) -> list[str]:
        names = " and ".join(name for name in dict.fromkeys(self.models) if name != NO_MODEL)
        bill = wording.billed(self.billed_usd or 0, self.simulated, self.unmetered_episodes)
        bill += wording.possibly_billed(self.possibly_billed_usd, self.simulated)
        remarks = [*reply_wording.not_bare(self._sides()), *self.warnings]
        if self.nothing_scored:
            remarks.append(reply_wording.what_to_check(self, "case" if self.answers else "item"))
        return [*remarks, f"Played by {names or 'your agent'}. {bill}."]

    def lines(self) -> list[str]:
        remarks = compare_wording.remarks(self)
        headline = compare_wording.headline(self)
        return [*self.opening_lines(), headline, *remarks, *self.closing_lines()]

    def __str__(self) -> str:
        return printable("\n".join(self.lines()))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return display.html(self.lines(), list(compare_wording.tables(self)))


def estimate(
    source: Path | StudySource,
    request: CompareRequest,
    options: RunOptions = DEFAULT_OPTIONS,
    observer: Observer = SILENT,
) -> CompareEstimate:
    """Say what a comparison would cost, and leave no folder behind."""
    with (
        tempfile.TemporaryDirectory() as temporary,
        opened(source, Path(temporary), request, replace(options, only_estimates=True)) as (
            runtime,
            sides,
        ),
    ):
        return announce(runtime, sides, observer)


def compare(
    source: Path | StudySource,
    out: Path,
    request: CompareRequest,
    options: RunOptions = DEFAULT_OPTIONS,
    observer: Observer = SILENT,
) -> CompareResult:
    is_new = not Folder(out).manifest_file.exists()
    if is_new:
        # A folder freezes its settings, so it is made only once they are known to be usable.
        estimate(source, request, options, observer)
    with opened(source, out, request, options) as (runtime, sides):
        if start_files.has_changed(runtime.study, runtime.folder):
            raise BadInput(
                f"A or B has been edited since {out} was started. Pass a new folder as --out.",
                "files_changed",
            )
        # With no server of the user's and no cluster, it leaves nothing running.
        is_wanted = options.use_prefect and (options.from_python or bool(server.users_own()))
        options = replace(options, compares=True, use_prefect=is_wanted or bool(runtime.study.dask))
        with spending(runtime, "compare", options, observer) as player:
            player.executor.section("compare", "compare A and B", partial(sides.run, player))
        [result] = comparisons.read_all(runtime.folder, "compare")
        a, b = (each.model.name for each in runtime.study.conditions.values())
    with reading(out) as db:
        found = read_results(db)
    return CompareResult(
        **vars(result),
        billed_usd=found.money.known_usd,
        unmetered_episodes=found.money.unmetered_episodes,
        simulated=runtime.study.simulated,
        models=(a, b),
        possibly_billed_usd=found.money.possibly_billed_usd,
        saved_at=runtime.saved_at(),
        answers=[side for each in found.compared_answers.values() for side in each.sides],
        warnings=[
            f"Warning: {text}"
            for text in (*wording.ignored_inventories(found), *wording.changed_tests(found))
        ],
    )


@contextmanager
def opened(
    source: Path | StudySource, out: Path, request: CompareRequest, options: RunOptions
) -> Iterator[tuple[Runtime, Comparing]]:
    study = two_variants.study_for(
        load_study(source, frozen_settings(out)), request.a, request.b, request.max_pairs
    )
    compared = Compared(a=request.a, b=request.b, margin_points=request.margin_points)
    with open_runtime(out, study, replace(options, compares=True), compared) as runtime:
        yield runtime, Comparing(Player(runtime, InlineExecutor(runtime)), compared)


def announce(runtime: Runtime, sides: Comparing, observer: Observer) -> CompareEstimate:
    study, design = runtime.study, sides.design
    for warning in study.environment.file_warnings():
        observer.notify(f"Warning: {warning}")
    for notice in prompt_notices(study):
        observer.notify(notice)
    usd = 0.0
    for side, name, start in zip(
        study.conditions, (sides.compared.a, sides.compared.b), sides.starts, strict=True
    ):
        held = inventory.plain_files(runtime.folder.inventory(start))
        condition = study.conditions[side]
        player = "your agent" if condition.harness.is_trusted else condition.model.name
        observer.notify(f"{side} is {name}: {counted(len(held), 'file')}, played by {player}.")
        size = sum(len(text) for text in inventory.texts(runtime.folder.inventory(start)).values())
        usd += design.max_pairs * guessed_episode_usd(study, side, runtime.manifest.tariffs, size)
    if any(name == f"{GIT}HEAD" for name in (sides.compared.a, sides.compared.b)):
        observer.notify(
            "git:HEAD is the last commit. To test edits that are not committed, name the file."
        )
    if sides.is_identical:
        observer.notify("They are identical, so the comparison costs nothing.")
        return CompareEstimate(True, 0, 0, None, 100 * design.margin)
    if sides.left_out:
        observer.notify(
            f"{counted(sides.left_out, 'item')} that a variant was trained on will be left out."
        )
    gap = paired_test.detectable(design, unseen_items.noise_of(study.environment))
    price = (
        f"That may cost about {dollars(usd, study.simulated)}. This is a guess for a typical"
        " real model, and may be three times too high or too low."
        f" The budget is {dollars(study.budget_usd)}."
        if usd
        else "What your agent spends on that is unknown."
        if any(each.harness.is_trusted for each in study.conditions.values())
        else "That is free."
    )
    observer.notify(
        f"Both play the same {counted(design.max_pairs, 'item')}, which makes"
        f" {2 * design.max_pairs:,} episodes, or fewer if the answer is clear sooner. {price}"
    )
    observer.notify(
        f"The test can reliably detect a difference of about {100 * gap:.0f} points or more (80%"
        " power)."
        if gap
        else (
            "With so few items, the test can detect a difference only if one side wins nearly"
            " every item."
        )
    )
    if usd > study.budget_usd:
        observer.notify(
            "Warning: the budget may run out first. Raise budget_usd, or lower --max-pairs."
        )
    return CompareEstimate(False, design.max_pairs, usd, gap and 100 * gap, 100 * design.margin)
