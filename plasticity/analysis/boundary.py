"""The boundary of a test that looks at its data several times (Wang and Tsiatis, 1987).

A boundary of height h lies h standard errors from zero at the last look, and further out earlier.
"""

from functools import cache

import numpy as np
from scipy import special

from plasticity.analysis.curve import Floats, floats

# The shares of the most pairs after which the data are looked at.
LOOKS = (1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4, 1)
HEIGHTS = floats(np.linspace(0, 5, 41))
GRID = 160


def at(height: float, share: float) -> float:
    """Return the boundary, in standard errors, after that share of the pairs."""
    return float(height / share**0.25)


def height_for(chance: float) -> float:
    """Return the height that luck alone crosses, at some look, with that chance."""
    return float(np.interp(-special.ndtri(chance), rarities(), HEIGHTS))


def chance_of(height: float) -> float:
    return float(special.ndtr(-np.interp(height, HEIGHTS, rarities())))


@cache
def rarities() -> Floats:
    """Give each height's chance as a normal deviate, which is nearly linear in the height."""
    return floats([-special.ndtri(crossing(height)) for height in HEIGHTS])


def crossing(height: float) -> float:
    """Follow the running sum from look to look, and add up what crosses (Armitage et al., 1969)."""
    sums, mass, total = np.zeros(1), np.ones(1), 0.0
    for share, step in zip(LOOKS, np.sqrt(np.diff(LOOKS, prepend=0)), strict=True):
        limit = at(height, share) * share**0.5
        total += float(mass @ special.ndtr((sums - limit) / step))
        edges = np.linspace(-5 * share**0.5, limit, GRID + 1)
        mass = mass @ np.diff(special.ndtr((edges - sums[:, None]) / step))
        sums = (edges[1:] + edges[:-1]) / 2
    return total
