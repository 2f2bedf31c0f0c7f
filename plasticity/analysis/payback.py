"""Weigh what learning saves in mistakes against what it cost, and what it adds to each answer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from plasticity.analysis import paired_test
from plasticity.analysis.curve import floats
from plasticity.analysis.paired import Scores

# Costs for each answer that are within this ratio of each other count as the same.
SAME_COST = 1.05


@dataclass(frozen=True)
class Payback:
    monthly_saving_usd: float
    # It is infinite if nothing is saved.
    months: float


def payback(
    gain_points: float, extra_usd_per_case: float, cases: int, mistake_usd: float, spent_usd: float
) -> Payback:
    saving = cases * (gain_points / 100 * mistake_usd - extra_usd_per_case)
    return Payback(saving, spent_usd / saving if saving > 0 else math.inf)


def cheapest_of_the_best(
    scores: Mapping[int, Scores], costs: Mapping[int, float], best: int
) -> int:
    """Return the cheapest version to run, of those that `best` does not reliably beat."""

    def is_as_good(checkpoint: int) -> bool:
        shared = sorted(scores[checkpoint].keys() & scores[best])
        ours, theirs = (floats([scores[t][item] for item in shared]) for t in (checkpoint, best))
        return len(shared) > 1 and paired_test.difference(ours, theirs).low <= 0

    alike = [t for t in scores if t == best or is_as_good(t)]
    least = min(costs[t] for t in alike)
    cheap = [t for t in alike if costs[t] <= SAME_COST * least]
    return max(cheap, key=lambda t: (round(fmean(scores[t].values()), 9), -t))
