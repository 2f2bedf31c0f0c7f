"""Decide which candidates go on playing, when several are tested against one baseline."""

import math
from collections.abc import Mapping

from plasticity.analysis.paired_test import Design, Look, PairedVerdict

# The share of the candidates that may go on after each look.
KEPT = (3 / 4, 1 / 2, 3 / 8, 1 / 4, 1 / 8, 1 / 8)
# On fewer items than this, a ranking is mostly luck.
LEAST_RANKED_PAIRS = 30
# A candidate is hopeless if, two standard errors higher, it would gain under this many margins.
WORTH = 1.4


def leader(looks: Mapping[int, Look]) -> int:
    """Return the candidate that is shown to be better and gains most, or else that gains most."""
    return max(
        looks, key=lambda n: (looks[n].verdict is PairedVerdict.BETTER, looks[n].estimate.value)
    )


def going_on(
    design: Design, pairs: int, looks: Mapping[int, Look], spared: int | None
) -> list[int]:
    """Return the candidates that play the next items. `spared` is not dropped for trailing."""
    best = leader(looks)
    if looks[best].is_last and looks[best].verdict is PairedVerdict.BETTER:
        return []
    step = sum(size < pairs for size in design.looks())
    # The runner-up stays for the first half, because a close second is often the true first.
    room = max(math.ceil(KEPT[step] * design.candidates), 2 if pairs <= design.max_pairs / 2 else 1)
    gains = sorted((look.estimate.value for look in looks.values()), reverse=True)

    def is_trailing(look: Look) -> bool:
        is_hopeless = look.estimate.value + 2 * look.error < WORTH * design.margin
        is_behind = len(gains) > room and look.estimate.value < gains[room - 1]
        return pairs >= LEAST_RANKED_PAIRS and (is_hopeless or is_behind)

    return [
        number
        for number, look in looks.items()
        if not look.is_last and (number in (best, spared) or not is_trailing(look))
    ]
