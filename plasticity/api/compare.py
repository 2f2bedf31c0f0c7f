"""Test whether variant B is better than variant A."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pydantic import PrivateAttr

from plasticity import inventory
from plasticity.analysis import paired_test
from plasticity.api.observer import SILENT, Observer
from plasticity.api.session import prompt_notices, saved_notice, spending
from plasticity.comparing import items
from plasticity.config.model import NO_MODEL
from plasticity.config.settings import GIT
from plasticity.config.source import StudySource, load_study
from plasticity.core.errors import BadInput
from plasticity.core.records import Record
from plasticity.experiments import variants
from plasticity.experiments.plan import guessed_episode_usd
from plasticity.experiments.variants import Comparing
from plasticity.flows import server
from plasticity.play.player import Player
from plasticity.report import display
from plasticity.report.text import compare_wording, race_wording, reply_wording, wording
from plasticity.report.text.wording import Table
from plasticity.results.case_results import Answers, SideAnswers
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
    # The candidates. With `across` there may be none.
    b: Sequence[str]
    margin_points: float | None = None
    max_pairs: int | None = None
    across: Sequence[str] = ()
    confidence: float | None = None
    fresh: bool = False
    show_blind: bool = False

    @property
    def compared(self) -> Compared:
        first, *more = self.b or [""]
        return Compared(
            a=self.a, b=first, more=more, across=list(self.across), margin_points=self.margin_points
        )

    @property
    def settings(self) -> dict[str, object]:
        """The keys of the study file that the request replaces."""
        given = {"max_pairs": self.max_pairs, "confidence": self.confidence}
        return {k: v for k, v in given.items() if v} | ({"reuse_hours": 0} if self.fresh else {})

    def __post_init__(self) -> None:
        if self.margin_points is not None and not 0 <= self.margin_points <= 100:
            raise BadInput("The margin must be a number of points from 0 to 100.")
        if self.max_pairs is not None and not 1 <= self.max_pairs <= 10_000:
            raise BadInput("max_pairs must be a number of items from 1 to 10,000.")
        if self.confidence is not None and not 80 <= self.confidence <= 99:
            raise BadInput("The confidence must be a percentage from 80 to 99.")
        if not (self.a and all(self.b)) or len(self.compared.entries()) < 2:
            raise BadInput("Name a baseline, and at least one version to test against it.")
        for names in (self.b, self.across):
            if twice := [name for name in names if names.count(name) > 1]:
                raise BadInput(f"{twice[0]} is named twice.")


@dataclass(frozen=True)
class CompareEstimate:
    identical: bool
    max_pairs: int
    # The bill if the test runs to its end. It often stops sooner.
    estimated_usd: float
    detectable_points: float | None
    margin_points: float


class Candidate(Record):
    name: str
    verdict: str
    difference_points: float | None
    interval: tuple[float, float] | None
    pairs: int
    score: float | None
    dropped: bool
    usd_per_1000: float | None
    seconds_each: float | None
    labels_that_fell: list[str]


class CompareResult(PairedResult):
    """The result of `plasticity.compare`. It has the fields of `compare --json` as attributes.

    With several candidates, B is the leading one.
    """

    best: str | None
    variants: list[Candidate]
    recommendation: str
    stored_replies: int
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
    _tests: list[PairedResult] = PrivateAttr([])
    _answers: dict[str, Answers] = PrivateAttr({})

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
        if self.stored_replies:
            remarks.append(
                f"{self.stored_replies:,} of the replies were stored ones, which cost nothing. To"
                " ask for all replies anew, pass --fresh with a new --out."
            )
        if len(self._tests) > 1:
            remarks += [*race_wording.remarks(self._tests), self.recommendation]
        if self.nothing_scored:
            remarks.append(reply_wording.what_to_check(self, "case" if self.answers else "item"))
        when = " earlier" if self.saved_at else ""
        return [*remarks, f"Played{when} by {names or 'your agent'}. {bill}."]

    def lines(self) -> list[str]:
        remarks = compare_wording.remarks(self)
        headline = compare_wording.headline(self)
        return [*self.opening_lines(), headline, *remarks, *self.closing_lines()]

    def tables(self) -> list[Table]:
        if len(self._tests) > 1:
            return [race_wording.table(self._tests, self._answers)]
        return list(compare_wording.tables(self))

    def __str__(self) -> str:
        return printable("\n".join(self.lines()))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return display.html(self.lines(), self.tables())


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
                f"A variant has been edited since {out} was started. Pass a new folder as --out.",
                "files_changed",
            )
        # With no server of the user's and no cluster, it leaves nothing running.
        is_wanted = options.use_prefect and (options.from_python or bool(server.users_own()))
        options = replace(options, compares=True, use_prefect=is_wanted or bool(runtime.study.dask))
        if runtime.stored_replies:
            runtime.stored_replies.remove_old()
        with spending(runtime, "compare", options, observer) as player:
            player.executor.section("compare", "compare", partial(sides.run, player))
        tests = [
            comparisons.read(runtime.folder, s.run_id, "compare_a_b") for s in sides.starts[1:]
        ]
    with reading(out) as db:
        found = read_results(db)
    finished, study = list(filter(None, tests)), runtime.study
    top = race_wording.leader(finished)
    answers = found.compared_answers.get(top.run_id)
    result = CompareResult(
        **vars(top),
        best=top.b if top.verdict == "better" else None,
        variants=[candidate(test, found.compared_answers.get(test.run_id)) for test in finished],
        recommendation=race_wording.recommendation(finished),
        stored_replies=race_wording.stored_replies(finished),
        billed_usd=found.money.known_usd,
        unmetered_episodes=found.money.unmetered_episodes,
        simulated=study.simulated,
        models=(study.conditions["A"].model.name, study.condition_of(top.run_id).model.name),
        possibly_billed_usd=found.money.possibly_billed_usd,
        saved_at=runtime.saved_at(),
        answers=answers.sides if answers else [],
        warnings=[
            f"Warning: {text}"
            for text in (*wording.ignored_inventories(found), *wording.changed_tests(found))
        ],
    )
    result._tests, result._answers = finished, found.compared_answers
    return result


def candidate(test: PairedResult, answers: Answers | None) -> Candidate:
    count, usd = test.b_episodes, test.b_cost_usd
    return Candidate(
        **test.model_dump(include={"verdict", "difference_points", "interval", "pairs", "dropped"}),
        name=test.b,
        score=test.b_score,
        usd_per_1000=1000 * usd / count if count and usd is not None else None,
        seconds_each=test.b_seconds / count if count else None,
        labels_that_fell=race_wording.fallen_labels(answers),
    )


@contextmanager
def opened(
    source: Path | StudySource, out: Path, request: CompareRequest, options: RunOptions
) -> Iterator[tuple[Runtime, Comparing]]:
    compared, options = (
        request.compared,
        replace(options, compares=True, show_blind=request.show_blind),
    )
    study = variants.study_for(load_study(source, frozen_settings(out)), compared, request.settings)
    with open_runtime(out, study, options, compared) as runtime:
        yield runtime, Comparing(Player(runtime, InlineExecutor(runtime)), compared)


def announce(runtime: Runtime, sides: Comparing, observer: Observer) -> CompareEstimate:
    study, design = runtime.study, sides.design
    for warning in study.environment.file_warnings():
        observer.notify(f"Warning: {warning}")
    for notice in prompt_notices(study):
        observer.notify(notice)
    usd, (episodes, _) = 0.0, items.episodes_for(study, sides.splits, design.max_pairs)
    for side, name, start in zip(study.conditions, sides.names, sides.starts, strict=True):
        held = inventory.plain_files(runtime.folder.inventory(start))
        condition = study.conditions[side]
        player = "your agent" if condition.harness.is_trusted else condition.model.name
        label = side if len(sides.names) == 2 else "The baseline" if side == "A" else "A candidate"
        observer.notify(f"{label} is {name}: {counted(len(held), 'file')}, played by {player}.")
        size = sum(len(text) for text in inventory.texts(runtime.folder.inventory(start)).values())
        usd += episodes * guessed_episode_usd(study, side, runtime.manifest.tariffs, size)
    if f"{GIT}HEAD" in sides.names:
        observer.notify(
            "git:HEAD is the last commit. To test edits that are not committed, name the file."
        )
    if not sides.candidates:
        observer.notify("They are identical, so the comparison costs nothing.")
        return CompareEstimate(True, 0, 0, None, 100 * design.margin)
    if sides.left_out:
        observer.notify(
            f"{counted(sides.left_out, 'item')} that a variant was trained on will be left out."
        )
    if sides.left_out_as_seen:
        observer.notify(
            f"You have seen {counted(sides.left_out_as_seen, 'item')} in earlier reports. They will"
            " be reported apart, and left out of the verdict."
        )
    is_testable = design.max_pairs >= paired_test.least_pairs()
    gap = paired_test.detectable(design, items.noise_of(study.environment)) if is_testable else None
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
        f"{'Both' if len(sides.names) == 2 else 'All'} play the same"
        f" {counted(design.max_pairs, 'item')}, which makes"
        f" {(len(sides.candidates) + 1) * episodes:,} episodes, or fewer if the answer is clear"
        f" sooner. {price}"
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
