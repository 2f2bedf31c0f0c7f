"""Scores from the views, item by item, and the difference between two sets of them."""

from collections import defaultdict
from dataclasses import dataclass

from plasticity.analysis.paired import Estimate
from plasticity.analysis.verdict import Interval, Plays
from plasticity.store.tables import Row

# Scores on the split that the verdict rests on, with 1 as 100 points.
SCALED = "coalesce((score - score_scale[1]) / (score_scale[2] - score_scale[1]), score)"
SCORED = f"""
SELECT run_id, checkpoint, item_id, {SCALED} AS score, end_reason = 'finished' AS finished
FROM games JOIN runs USING (run_id)
WHERE checkpoint_complete AND split = scored_split
"""


@dataclass(frozen=True)
class Difference:
    first: str
    second: str
    points: float
    interval: Interval
    p_value: float
    items: int


def difference(first: str, second: str, estimate: Estimate, items: int) -> Difference:
    interval = (100 * float(estimate.low), 100 * float(estimate.high))
    return Difference(first, second, 100 * estimate.value, interval, estimate.p_value, items)


def by_item(games: list[Row]) -> Plays:
    scores: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for game in games:
        scores[game["item_id"]][game["checkpoint"]].append(game["score"])
    return {item: {t: mean(each) for t, each in at.items()} for item, at in scores.items()}


def mean(values: list[float]) -> float:
    return sum(values) / len(values)
