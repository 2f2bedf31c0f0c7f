"""Decide whether a lineage learned. The verdict is read off the interval, so the two agree."""

from dataclasses import astuple, dataclass, replace
from enum import StrEnum

import numpy as np
from scipy import special

from plasticity.analysis import paper_metrics, windows
from plasticity.analysis.bootstrap import p_sat_interval
from plasticity.analysis.curve import Curve
from plasticity.analysis.paired import TAIL, Estimate
from plasticity.analysis.windows import USUAL, Chosen, Windows
from plasticity.analysis.windows import Observed as Observed
from plasticity.analysis.windows import Plays as Plays

Interval = tuple[float, float]

COLLAPSE = 0.25
COLLAPSE_WINDOW = 3
LOW_ENDING = 0.15


class Verdict(StrEnum):
    LEARNED = "learned"
    NO_RELIABLE_CHANGE = "no_reliable_change"
    GOT_WORSE = "got_worse"


@dataclass(frozen=True)
class Result:
    """A lineage's verdict and figures. Gains are in points out of 100."""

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
    observed: Observed | None = None
    # Whether the last checkpoint scored well below the few before it.
    ends_low: bool = False
    # The curve's late checkpoints against its early ones. With no closing test, this is the gain.
    windows: Windows | None = None
    confidence: float = 90


def verdict_of(estimate: Estimate) -> Verdict:
    if estimate.low > 0:
        return Verdict.LEARNED
    return Verdict.GOT_WORSE if estimate.high < 0 else Verdict.NO_RELIABLE_CHANGE


def judge(
    run_id: str,
    curve: Curve,
    plays: Plays | None = None,
    bootstrap: bool = False,
    chosen: Chosen = USUAL,
    confidence: float = 90,
) -> Result:
    """Describe a curve, and judge it by its windows."""
    if len(curve.games) < 2:
        return Result(run_id)
    figures = paper_metrics.figures(curve)
    fitted = figures.fit if bootstrap else None
    found = windows.compared(curve, plays, chosen, confidence)
    of_the_curve = Result(
        run_id,
        **vars(figures),
        p_sat_interval=p_sat_interval(curve, fitted) if fitted else None,
        items_repeat=bool(found.sign_test),
        windows=found,
        confidence=confidence,
        collapses=collapses(curve),
        ends_low=is_drop(curve, len(curve.games) - 1, 0, LOW_ENDING, TAIL),
    )
    cost = float(curve.costs[-1])
    return with_gain(of_the_curve, found.estimate, found.observed, cost, curve.tokens)


def with_gain(
    result: Result, estimate: Estimate, observed: Observed | None, cost_usd: float, tokens: float
) -> Result:
    """Fill in the verdict, the gain and its price."""

    def per(amount: float) -> tuple[float | None, Interval | None]:
        value, low, high = (100 * float(x) / (amount or 1) for x in astuple(estimate)[:3])
        return (value, (low, high)) if amount else (None, None)

    points, per_dollar, per_token = per(1), per(cost_usd), per(tokens / 1e6)
    return replace(
        result,
        verdict=verdict_of(estimate),
        p_value=estimate.p_value,
        gain_points=points[0],
        gain_interval=points[1],
        learning_cost_usd=cost_usd,
        points_per_dollar=per_dollar[0],
        points_per_dollar_interval=per_dollar[1],
        points_per_million_tokens=per_token[0],
        points_per_million_tokens_interval=per_token[1],
        observed=observed,
    )


def is_drop(curve: Curve, t: int, since: int, least: float, tail: float) -> bool:
    """Return True if checkpoint `t` is further below the few before it than luck explains."""
    before = slice(max(since, t - COLLAPSE_WINDOW), t)
    wins, games = curve.wins[before].sum(), curve.games[before].sum()
    drop = wins / games - curve.rates[t]
    pooled = (wins + curve.wins[t]) / (games + curve.games[t])
    variance = pooled * (1 - pooled) if curve.variances is None else curve.usual_variance()
    error = np.sqrt(variance * (1 / games + 1 / curve.games[t]))
    return bool(drop >= least and special.ndtr(-drop / error) < tail)


def collapses(curve: Curve) -> tuple[int, ...]:
    """Return the checkpoints whose score suddenly fell."""
    found: list[int] = []
    since = 0
    for t in range(1, len(curve.games)):
        # Every checkpoint is looked at, so each gets only its share of the false alarms.
        if is_drop(curve, t, since, COLLAPSE, TAIL / (len(curve.games) - 1)):
            found.append(int(curve.checkpoints[t]))
            since = t
    return tuple(found)
