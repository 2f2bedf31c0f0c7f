"""Did a lineage learn? The verdict is read off the interval, so the two cannot disagree."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from scipy import special

from plasticity.analysis import paired, paper_metrics, posterior
from plasticity.analysis.curve import Curve, floats
from plasticity.analysis.paired import TAIL, Estimate

Interval = tuple[float, float]
# Each item's mean score at each checkpoint that played it.
Plays = Mapping[str, Mapping[int, float]]

COLLAPSE = 0.25
COLLAPSE_WINDOW = 3


class Verdict(StrEnum):
    LEARNED = "learned"
    NO_RELIABLE_CHANGE = "no_reliable_change"
    GOT_WORSE = "got_worse"


@dataclass(frozen=True)
class Result:
    """Gains are in points out of 100, and intervals are 90%."""

    run_id: str
    verdict: Verdict = Verdict.NO_RELIABLE_CHANGE
    p_value: float | None = None
    gain_points: float | None = None
    gain_interval: Interval | None = None
    learning_cost_usd: float = 0
    points_per_dollar: float | None = None
    points_per_dollar_interval: Interval | None = None
    points_per_million_tokens: float | None = None
    points_per_million_tokens_interval: Interval | None = None
    average_plasticity: float | None = None
    p_sat: float | None = None
    p_sat_kind: paper_metrics.Kind | None = None
    p_sat_interval: Interval | None = None
    rise_p_value: float | None = None
    fit: paper_metrics.Hill | None = None
    items_repeat: bool = False
    collapses: tuple[int, ...] = ()


def verdict_of(estimate: Estimate) -> Verdict:
    if estimate.low > 0:
        return Verdict.LEARNED
    return Verdict.GOT_WORSE if estimate.high < 0 else Verdict.NO_RELIABLE_CHANGE


def gain(curve: Curve, plays: Plays | None = None) -> Estimate:
    repeated = repeated_items(plays or {})
    if plays:
        curve = one_game_an_item(curve, plays)
    belief = posterior.gain(curve)
    below = belief.below(0)
    value, low, high = map(belief.quantile, (0.5, TAIL, 1 - TAIL))
    estimate = Estimate(value, low, high, max(min(below, 1 - below), 0))
    # The curve's model takes every checkpoint as new evidence, which a repeated item is not.
    return estimate.widened(paired.trend(repeated)) if repeated else estimate


def judge(run_id: str, curve: Curve, plays: Plays | None = None, bootstrap: bool = False) -> Result:
    if len(curve.games) < 2:
        return Result(run_id)
    estimate, figures = gain(curve, plays), paper_metrics.figures(curve)
    cost = float(curve.costs[-1])

    def per(amount: float) -> tuple[float | None, Interval | None]:
        value, low, high = (
            100 * x / (amount or 1) for x in (estimate.value, estimate.low, estimate.high)
        )
        return (float(value), (float(low), float(high))) if amount else (None, None)

    return Result(
        run_id,
        verdict_of(estimate),
        estimate.p_value,
        *per(1),
        cost,
        *per(cost),
        *per(curve.tokens / 1e6),
        average_plasticity=figures.average_plasticity,
        p_sat=figures.p_sat,
        p_sat_kind=figures.p_sat_kind,
        p_sat_interval=paper_metrics.p_sat_interval(curve, figures.fit)
        if bootstrap and figures.fit
        else None,
        rise_p_value=figures.rise_p_value,
        fit=figures.fit,
        items_repeat=bool(repeated_items(plays or {})),
        collapses=collapses(curve),
    )


def repeated_items(plays: Plays) -> Plays:
    """The items that several checkpoints played, unless they are a stray few."""
    repeated = {item: scores for item, scores in plays.items() if len(scores) > 1}
    share = sum(map(len, repeated.values())) / max(sum(map(len, plays.values())), 1)
    return repeated if share > 0.25 else {}


def one_game_an_item(curve: Curve, plays: Plays) -> Curve:
    """An item that one checkpoint played three times counts once, with its mean score."""
    items = Counter(checkpoint for scores in plays.values() for checkpoint in scores)
    pairs = zip(curve.checkpoints, curve.games, strict=True)
    games = floats([min(items[int(checkpoint)] or count, count) for checkpoint, count in pairs])
    return replace(curve, wins=curve.rates * games, games=games)


def collapses(curve: Curve) -> tuple[int, ...]:
    """Checkpoints that fall further below the few before them than luck explains."""
    found: list[int] = []
    since = 0
    for t in range(1, len(curve.games)):
        before = slice(max(since, t - COLLAPSE_WINDOW), t)
        wins, games = curve.wins[before].sum(), curve.games[before].sum()
        drop = wins / games - curve.rates[t]
        pooled = (wins + curve.wins[t]) / (games + curve.games[t])
        variance = (
            pooled * (1 - pooled) if curve.variances is None else posterior.variances(curve)[t]
        )
        error = np.sqrt(variance * (1 / games + 1 / curve.games[t]))
        # Every checkpoint is looked at, so each gets only its share of the false alarms.
        if drop >= COLLAPSE and special.ndtr(-drop / error) < TAIL / (len(curve.games) - 1):
            found.append(int(curve.checkpoints[t]))
            since = t
    return tuple(found)
