"""Scores from the views, item by item, and the difference between two sets of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

from plasticity.analysis.curve import Curve, from_rows
from plasticity.analysis.paired import Estimate
from plasticity.analysis.verdict import Interval, Plays
from plasticity.store.loader import curve_rows
from plasticity.store.tables import Database

T = TypeVar("T")
Key = TypeVar("Key")


@dataclass(frozen=True)
class ItemScore:
    """A row of the view `item_scores`."""

    run_id: str
    checkpoint: int
    item_id: str
    score: float
    finished: bool = True
    side: str = ""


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


def curves(db: Database) -> dict[str, Curve]:
    return {run_id: from_rows(points) for run_id, points in curve_rows(db).items()}


def by_item(games: Iterable[ItemScore]) -> Plays:
    scores: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for game in games:
        scores[game.item_id][game.checkpoint].append(game.score)
    return {item: {t: fmean(each) for t, each in at.items()} for item, at in scores.items()}


def grouped(rows: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups
