"""What a team wants to know of its own cases: categories, confusions, harm and the final test."""

from dataclasses import dataclass

from plasticity.analysis import paired
from plasticity.analysis.advice import scores_at
from plasticity.results.scores import Difference, by_item, difference, mean
from plasticity.store.tables import Database, Row, rows

HELD_OUT = """
WITH held_out AS (FROM cases WHERE run_id = $1 AND split = 'id' AND checkpoint_complete),
ends AS (SELECT min(checkpoint) AS first, max(checkpoint) AS last FROM held_out)
"""
CHECKPOINTS = f"""{HELD_OUT}
SELECT checkpoint, 100 * avg(score) AS score, count(*) AS cases, avg(cost_usd) AS usd_per_case,
    avg(tokens) AS tokens_per_case, 100 * sum(harm * (1 - score)) / count(*) AS harm_per_100
FROM held_out GROUP BY checkpoint ORDER BY checkpoint
"""
CATEGORIES = f"""{HELD_OUT}
SELECT category, count(*) FILTER (checkpoint = last) AS cases, avg(harm) AS harm,
    100 * avg(score) FILTER (checkpoint = first) AS before,
    100 * avg(score) FILTER (checkpoint = last) AS after
FROM held_out, ends GROUP BY category ORDER BY harm DESC NULLS LAST, cases DESC, category
"""
CONFUSIONS = f"""{HELD_OUT}
SELECT label, min(answer) AS answer, count(*) FILTER (checkpoint = first) AS before,
    count(*) FILTER (checkpoint = last) AS after
FROM held_out, ends WHERE score < 1 AND label IS NOT NULL AND checkpoint IN (first, last)
GROUP BY label, lower(replace(answer, ' ', '')) ORDER BY after DESC, before DESC, label, answer
LIMIT 12
"""
SPEND = """
SELECT coalesce(sum(cost_usd) FILTER (phase IN ('eval', 'final')), 0) AS evaluation_usd,
    coalesce(sum(cost_usd) FILTER (phase = 'judge'), 0) AS judge_usd
FROM calls WHERE run_id = ?
"""
# Of equally good checkpoints the earliest wins, as it has the least to carry.
BEST = """
SELECT run_id, checkpoint FROM curves
WHERE games > 0 AND run_id IN (SELECT unnest(?))
ORDER BY round(wins / games, 9) DESC, checkpoint, run_id LIMIT 1
"""
SEALED = """
SELECT study, run_id, checkpoint, "repeat", item_id, score, harm,
    coalesce(try_cast(settings ->> '$.environment.final' AS BIGINT), 0) AS planned
FROM games JOIN runs USING (run_id)
LEFT JOIN (SELECT run_id, game_id, harm FROM cases) USING (run_id, game_id)
WHERE split = 'final' ORDER BY study, "repeat"
"""


@dataclass(frozen=True)
class Answers:
    """Held-out results. `before` is the first checkpoint, and `after` the last."""

    checkpoints: list[Row]
    categories: list[Row]
    confusions: list[Row]
    # Costly categories that fell while the total rose.
    fallen: list[Row]
    evaluation_usd: float
    judge_usd: float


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


def answers(db: Database, run: Row) -> Answers | None:
    run_id = run["run_id"]
    checkpoints = rows(db, CHECKPOINTS, run_id) if run["own_cases"] else []
    if not checkpoints:
        return None
    categories = rows(db, CATEGORIES, run_id)
    harms = [row["harm"] for row in categories if row["harm"] is not None]
    # Where no harm is given, no category is known to be cheap.
    fallen = [
        row
        for row in categories
        if checkpoints[-1]["score"] > checkpoints[0]["score"]
        and None not in (row["before"], row["after"])
        and row["after"] < row["before"]
        and (not harms or (row["harm"] or 0) >= sorted(harms)[len(harms) // 2])
    ]
    confusions = rows(db, CONFUSIONS, run_id)
    return Answers(checkpoints, categories, confusions, fallen, **rows(db, SPEND, run_id)[0])


def best_checkpoint(db: Database, run_ids: list[str]) -> tuple[str, int]:
    [best] = rows(db, BEST, run_ids)
    return best["run_id"], best["checkpoint"]


def final_tests(db: Database) -> list[FinalTest]:
    openings: dict[tuple[str, int], list[Row]] = {}
    for game in rows(db, SEALED):
        openings.setdefault((game["study"], game["repeat"] or 0), []).append(game)
    return [
        final_test(games, repeat + 1, not any(s == study and r for s, r in openings))
        for (study, repeat), games in openings.items()
    ]


def final_test(games: list[Row], opening: int, clean: bool) -> FinalTest:
    chosen, plays = max(game["checkpoint"] for game in games), by_item(games)
    start, end = ([game for game in games if game["checkpoint"] == t] for t in (0, chosen))
    before, after = scores_at(plays, 0), scores_at(plays, chosen)
    estimate = paired.compare([after], [before]) if chosen else None

    def harm(side: list[Row]) -> float:
        return float(sum((game["harm"] or 0) * (1 - game["score"]) for game in side))

    return FinalTest(
        run_id=games[0]["run_id"],
        checkpoint=chosen,
        opening=opening,
        clean=clean,
        finished=min(len(start), len(end)) >= games[0]["planned"],
        cases=len(end),
        score=100 * mean([game["score"] for game in end]),
        start_score=100 * mean([game["score"] for game in start]) if start else None,
        gain=difference("chosen", "start", estimate, len(before.keys() & after))
        if estimate
        else None,
        harm=(harm(start), harm(end)) if any(game["harm"] for game in games) else None,
    )
