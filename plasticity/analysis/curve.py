"""A lineage's held-out results against what it had paid to learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Curve:
    """One entry a checkpoint. `wins` sums scores that count 1 as 100 points."""

    checkpoints: Floats
    costs: Floats
    wins: Floats
    games: Floats
    # For scores without bounds: the variance of one game's score at each checkpoint.
    variances: Floats | None = None
    # The tokens behind the last cost, if known. They stand in for dollars when a model is free.
    tokens: float = 0

    @property
    def rates(self) -> Floats:
        return self.wins / self.games

    def usual_variance(self) -> float:
        """Return the variance of an unbounded score. One imaginary game keeps it above zero."""
        assert self.variances is not None
        return float(np.average(self.variances, weights=self.games) + 0.5 / self.games.sum())


def floats(values: Sequence[float] | Floats) -> Floats:
    return np.asarray(values, dtype=np.float64)


def from_rows(rows: Sequence[Mapping[str, Any]]) -> Curve:
    """Make the curve from one lineage's rows of the view `curves`, in order."""

    def column(name: str) -> Floats:
        return floats([row[name] for row in rows])

    return Curve(
        *(column("checkpoint"), column("learning_cost_usd"), column("wins"), column("games")),
        variances=None if rows[0].get("variance") is None else column("variance"),
        tokens=rows[-1].get("learning_tokens") or 0,
    )


def combined(curves: Sequence[Curve]) -> Curve:
    """Average score and cost equally over curves, on the checkpoints that all of them have."""
    shared = sorted(set.intersection(*(set(curve.checkpoints) for curve in curves)))
    kept = [np.isin(curve.checkpoints, shared) for curve in curves]
    pairs = list(zip(curves, kept, strict=True))
    # The number of games whose one mean would be as precise as this mean of means.
    games = len(curves) ** 2 / np.sum([1 / curve.games[keep] for curve, keep in pairs], axis=0)
    rates = np.mean([curve.rates[keep] for curve, keep in pairs], axis=0)
    costs = np.mean([curve.costs[keep] for curve, keep in pairs], axis=0)
    return Curve(floats(shared), costs, rates * games, floats(games))
