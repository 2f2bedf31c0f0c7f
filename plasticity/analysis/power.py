"""The smallest gain that a study of a given size would detect four times in five."""

import math

import numpy as np
from scipy import special

from plasticity.analysis.curve import floats
from plasticity.analysis.paired import TAIL
from plasticity.analysis.paired_test import POWER

# The assumed curve reaches half of its rise a fifth of the way through the study.
HALF_WAY = 0.2
# The verdict does not know the curve's shape. benchmarks/verdict.py checks this allowance.
UNKNOWN_SHAPE = 1.1


def shape(checkpoints: int) -> np.ndarray:
    passed = np.linspace(0, 1, checkpoints)
    return (1 + HALF_WAY**2) * passed**2 / (HALF_WAY**2 + passed**2)


def detectable_points(games: list[int], variance: float) -> float | None:
    """Return the gain for a curve with that many new items at each checkpoint, if any is found."""
    if len(games) < 2:
        return None
    weights, curve = floats(games), shape(len(games))
    centred = curve - np.average(curve, weights=weights)
    error = UNKNOWN_SHAPE * math.sqrt(variance / (weights @ centred**2))
    points = float(100 * (special.ndtri(1 - TAIL) + special.ndtri(POWER)) * error)
    return points if points <= 100 else None
