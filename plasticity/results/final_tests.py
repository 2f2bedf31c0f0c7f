"""The result of each final test."""

from dataclasses import dataclass
from statistics import fmean

from plasticity.analysis import paired
from plasticity.analysis.advice import scores_at
from plasticity.results.scores import Difference, ItemScore, by_item, difference, grouped
from plasticity.store.tables import Database, fetch


@dataclass(frozen=True, kw_only=True)
class SealedScore(ItemScore):
    study: str
    attempt: int
    planned: int
    harm: float | None


@dataclass(frozen=True)
class FinalTest:
    run_id: str
    checkpoint: int
    opening: int
    clean: bool
    finished: bool
    cases: int
    score: float
    start_score: float | None
    gain: Difference | None
    harm: tuple[float, float] | None


def final_tests(db: Database) -> list[FinalTest]:
    attempts = grouped(fetch(db, SealedScore, "sealed_scores"), lambda g: (g.study, g.attempt))
    repeated = {study for study, attempt in attempts if attempt > 1}
    return [final_test(games, study not in repeated) for (study, _), games in attempts.items()]


def final_test(games: list[SealedScore], clean: bool) -> FinalTest:
    chosen, plays = max(game.checkpoint for game in games), by_item(games)
    start, end = ([game for game in games if game.checkpoint == t] for t in (0, chosen))
    before, after = scores_at(plays, 0), scores_at(plays, chosen)
    estimate = paired.compare([after], [before]) if chosen else None

    def harm(side: list[SealedScore]) -> float:
        return float(sum((game.harm or 0) * (1 - game.score) for game in side))

    return FinalTest(
        run_id=games[0].run_id,
        checkpoint=chosen,
        opening=games[0].attempt,
        clean=clean,
        finished=min(len(start), len(end)) >= games[0].planned,
        cases=len(end),
        score=100 * fmean(game.score for game in end),
        start_score=100 * fmean(game.score for game in start) if start else None,
        gain=difference("chosen", "start", estimate, len(before.keys() & after))
        if estimate
        else None,
        harm=(harm(start), harm(end)) if any(game.harm for game in games) else None,
    )
