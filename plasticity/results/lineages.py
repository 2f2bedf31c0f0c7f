"""Each lineage's verdict, and what explains it."""

from dataclasses import dataclass
from statistics import fmean

from plasticity.analysis.advice import Advice
from plasticity.analysis.curve import Curve
from plasticity.analysis.verdict import Plays, Result, judge
from plasticity.results.case_results import Answers, answers
from plasticity.results.runs import Run
from plasticity.results.scores import ItemScore, by_item
from plasticity.results.stopping import advice_for
from plasticity.store.tables import Database, fetch_values


@dataclass(frozen=True)
class Sources:
    """The observed change from checkpoint 0 to the last third of the study, in points."""

    stopped_forfeiting: float
    plays_better: float


@dataclass(frozen=True)
class LineageResult:
    run: Run
    curve: Curve | None
    result: Result
    plays: Plays
    sources: Sources | None
    # For each checkpoint that collapsed, the files that the edit before it changed.
    collapses: dict[int, list[str]]
    never_changed: bool
    advice: Advice | None
    answers: Answers | None


def lineage_result(
    db: Database, run: Run, curve: Curve | None, games: list[ItemScore], bootstrap: bool
) -> LineageResult:
    run_id, plays, played = run.run_id, by_item(games), run.checkpoints_completed
    result = judge(run_id, curve, plays, bootstrap) if curve else Result(run_id)

    def changed_files(first: int, last: int) -> list[str]:
        return fetch_values(db, "changed_files", run_id=run_id, first=first, last=last)

    return LineageResult(
        run=run,
        curve=curve,
        result=result,
        plays=plays,
        sources=sources(games),
        collapses={t: changed_files(t - 1, t) for t in result.collapses},
        # Another program's dataset has no settings, and may have left its inventories out.
        never_changed=bool(run.settings and played > 1 and not changed_files(0, played - 1)),
        advice=advice_for(run, curve, plays),
        answers=answers(db, run_id) if curve and run.own_cases else None,
    )


def last_third(checkpoints: set[int]) -> list[int]:
    """Return the last third of the checkpoints, which never includes the first."""
    ordered = sorted(checkpoints)[1:]
    return ordered[-max(round(len(ordered) / 3), 1) :]


def sources(games: list[ItemScore]) -> Sources | None:
    """Divide the change in score into finishing more episodes, and playing those better."""
    checkpoints = {game.checkpoint for game in games}
    if len(checkpoints) < 2:
        return None
    windows = ([min(checkpoints)], last_third(checkpoints))
    before, after = ([game for game in games if game.checkpoint in w] for w in windows)
    change = fmean(game.score for game in after) - fmean(game.score for game in before)
    done_before, done_after = ([g.score for g in w if g.finished] for w in (before, after))
    better = 0.0
    if done_before and done_after:
        finishing = (len(done_before) / len(before) + len(done_after) / len(after)) / 2
        better = (fmean(done_after) - fmean(done_before)) * finishing
    return Sources(round(100 * (change - better), 9), 100 * better)
