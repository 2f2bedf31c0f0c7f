"""One estimate for several lineages, with the variance between them plus that between items."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from plasticity.analysis import paired_test
from plasticity.analysis.curve import Floats, floats
from plasticity.analysis.paired import TAIL, Estimate

# Each block has a row for each lineage and a column for each item, and no two blocks share an item.
# A lineage's value is the sum of its means in the blocks. So a gain on repeated items is one block
# of differences, and a gain on new items is a block of later scores and one of negated first ones.
Blocks = Sequence[Floats]
# The lineages' test chose when to stop, so the method's interval spends only this share of its
# tail.
AFTER_STOPPING = 0.8


def pooled(first: Blocks, second: Blocks = (), tail: float = TAIL) -> Estimate | None:
    """Estimate the first group's mean value, minus the second's if one is given."""
    if not first or min(block.shape[1] for block in first) < 2:
        return None
    groups = [group for group in (first, second) if group]
    # Each part of the variance, with its degrees of freedom.
    parts: list[tuple[float, int]] = []
    for group in groups:
        values = np.sum([block.mean(axis=1) for block in group], axis=0)
        if len(values) > 1:
            parts.append((float(values.var(ddof=1)) / len(values), len(values) - 1))
    value, lineages = 0.0, min(len(group[0]) for group in groups)
    for number, block in enumerate(first):
        items = block.mean(axis=0) - (second[number].mean(axis=0) if second else 0)
        value += float(items.mean())
        # As in the paired test, an imaginary item keeps the variance above zero.
        floor = 1 / (len(items) * lineages) ** 2
        parts.append((float(items.var(ddof=1)) / len(items) + floor, len(items) - 1))
    variance = sum(part for part, _ in parts)
    # Satterthwaite's approximation.
    freedom = variance**2 / sum(part**2 / count for part, count in parts)
    reach = float(special.stdtrit(freedom, 1 - tail)) * math.sqrt(variance)
    p_value = float(special.stdtr(freedom, -abs(value) / math.sqrt(variance)))
    bound = len(groups) * max(1, *(float(np.abs(block).max()) for g in groups for block in g))
    return Estimate(value, max(value - reach, -bound), min(value + reach, bound), p_value)


def score_difference(first: Floats, second: Floats, tail: float = TAIL) -> Estimate | None:
    """Estimate one group's mean score minus another's, which cannot exceed the whole scale."""
    if not (found := pooled([first], [second], tail)):
        return None
    scores = np.concatenate([first.ravel(), second.ravel(), [0, 1]])
    scale = float(np.ptp(scores))
    return Estimate(found.value, max(found.low, -scale), min(found.high, scale), found.p_value)


def pooled_gain(start: Floats, ends: Floats, design: paired_test.Design) -> Estimate:
    """Pool lineages that share their start. A fault, which is NaN, counts against each end."""
    tail = design.tail * AFTER_STOPPING / design.candidates
    low, high = (pooled([gaps], tail=tail) for gaps in paired_test.filled_gaps(start, ends))
    assert low and high
    p_value = max(low.p_value, high.p_value) if low.value * high.value > 0 else 0.5
    return Estimate(paired_test.observed_mean(ends - start), low.low, high.high, p_value)


def pooled_totals(gains: Sequence[Estimate], tail: float = TAIL) -> tuple[Estimate, Estimate]:
    """Pool lineages of which only the gains and their intervals are known.

    Return the mean gain of these lineages, and then that of the method, whose lineages vary.
    """
    values, count = floats([gain.value for gain in gains]), len(gains)
    errors = floats([gain.high - gain.low for gain in gains]) / 2 / special.ndtri(1 - tail)
    between, within = float(values.var(ddof=1)) / count, float(errors @ errors) / count**2
    value = float(values.mean())

    def estimate(variance: float, freedom: float) -> Estimate:
        error = math.sqrt(max(variance, 1e-12))
        reach = float(special.stdtrit(freedom, 1 - tail)) * error
        p_value = float(special.stdtr(freedom, -abs(value) / error))
        return Estimate(value, value - reach, value + reach, p_value)

    freedom = (count - 1) * (1 + within / max(between, 1e-9)) ** 2
    return estimate(within, math.inf), estimate(between + within, freedom)


def lineages_needed(gap: float, spread: float, item_variance: float, items: int) -> int | None:
    """Count the lineages of each condition that find a `gap` four times in five, up to 100."""
    for count in range(2, 101):
        # A lineage's own luck on the items is counted twice, as `pooled` counts it.
        between, by_item = (
            2 * (spread**2 + item_variance / items) / count,
            2 * item_variance / items / count,
        )
        freedom = 2 * (count - 1) * (1 + by_item / between) ** 2
        reach = special.stdtrit(freedom, 1 - TAIL) * math.sqrt(between + by_item)
        if gap >= reach + special.ndtri(paired_test.POWER) * math.sqrt(between):
            return count
    return None
