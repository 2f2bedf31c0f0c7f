"""How often the verdicts are right, on simulated agents: python -m benchmarks.verdict [RUNS]

The first table is the paired test, and the second is the verdict on a whole curve.
"""

import sys
import time
from dataclasses import dataclass

import numpy as np
from scipy import special

from plasticity.analysis import categories, paired_test, pooling, power, verdict
from plasticity.analysis.curve import Curve, floats
from plasticity.analysis.paired_test import CASES

T = np.arange(21.0)
GAMES = 12


def hill(start, rise=0.0, half=1.0, t=T):
    return start + rise * t**2 / (half**2 + t**2)


def independent(rates, games=GAMES):
    """New items at every checkpoint."""

    def draw(rng):
        true = rates(rng) if callable(rates) else rates
        counts, steps = np.broadcast_to(games, len(true)), floats(range(len(true)))
        return Curve(steps, steps, floats(rng.binomial(counts, true)), floats(counts)), None, true

    return draw


def repeated(true, redrawn):
    """The same items throughout. Each keeps its luck until an edit happens to redraw it."""

    def draw(rng):
        luck = [rng.random(GAMES)]
        for _ in T[1:]:
            luck.append(np.where(rng.random(GAMES) < redrawn, rng.random(GAMES), luck[-1]))
        won = floats(np.array(luck) < true[:, None])
        plays = {str(item): dict(enumerate(won[:, item])) for item in range(GAMES)}
        return Curve(T, T, won.sum(axis=1), np.full(len(T), float(GAMES))), plays, true

    return draw


def skewed(rng):
    """Ten unbounded scores a checkpoint, as in NetHack, and no learning."""
    scores = 0.2 * rng.lognormal(0, 1, (len(T), 10))
    curve = Curve(T, T, scores.sum(axis=1), np.full(len(T), 10.0), scores.var(axis=1, ddof=1))
    return curve, None, np.zeros(len(T))


def planned(sizes):
    """An agent that gains just what `plan` calls detectable."""
    gain = power.detectable_points(sizes, 0.25) / 100
    return independent(0.5 - gain / 2 + gain * power.shape(len(sizes)), sizes)


AGENTS = {
    **{f"flat {rate}": independent(hill(rate)) for rate in (0.3, 0.5, 0.8)},
    "slow": independent(hill(0.3, 0.35, 8)),
    "modest": independent(hill(0.55, 0.2, 4)),
    "fast": independent(hill(0.4, 0.35, 1)),
    "collapsed": independent(np.where(T > 18, 0.1, hill(0.3, 0.5, 3))),
    "wobbling": independent(lambda rng: 0.5 + rng.uniform(-0.1, 0.1, len(T))),
    "repeated items, drifting": repeated(hill(0.5), 0.1),
    "repeated items, noisy": repeated(hill(0.5), 1),
    "repeated items, slow": repeated(hill(0.3, 0.35, 8), 0.3),
    "unbounded, flat": skewed,
    "fast, 11 checkpoints": independent(hill(0.4, 0.35, 1, T[:11])),
    "the same, baseline tripled": independent(hill(0.4, 0.35, 1, T[:11]), [36] + [12] * 10),
    "plan, 11 checkpoints of 12": planned([12] * 11),
    "plan, 21 of 40, tripled": planned([120] + [40] * 20),
}


@dataclass
class Rates:
    learned: float
    covered: float
    width: float


def simulate(agent, runs):
    rng, outcomes = np.random.default_rng(2), []
    for _ in range(runs):
        curve, plays, true = AGENTS[agent](rng)
        gain = verdict.gain(curve, plays)
        outcomes.append(
            (gain.low > 0, gain.low <= true[-1] - true[0] <= gain.high, gain.high - gain.low)
        )
    return Rates(*np.mean(outcomes, axis=0))


def wins(rng, rates, items, difficulty):
    """A row of wins for each rate. `difficulty` is the share of an item's luck that rows share."""
    shared, own = rng.standard_normal(items), rng.standard_normal((len(rates), items))
    luck = difficulty**0.5 * shared + (1 - difficulty) ** 0.5 * own
    return floats(luck < special.ndtri(rates)[:, None])


def games(start, end):
    return paired_test.GAMES, end - start, lambda rng: wins(rng, [start, end], 128, 0.3)


def cases(start, end):
    return CASES, end - start, lambda rng: wins(rng, [start, end], 300, 0.9)


def losses_become_faults(rng):
    a, b = wins(rng, [0.5, 0.5], 128, 0.3)
    return a, np.where((b == 0) & (rng.random(128) < 0.3), np.nan, b)


def partial_credit(rng):
    return np.clip(rng.normal([[0.6], [0.68]], 0.15, (2, 300)), 0, 1)


# The paired test plays only the two ends, so what happens between them cannot mislead it.
UNDONE = np.append(hill(0.3, 0.5, 3)[:-1], 0.3)
PAIRED = {
    "Games: rises for 19 rounds, then the last edit undoes it all": games(UNDONE[0], UNDONE[-1]),
    "Games: flat": games(0.5, 0.5),
    "Games: flat, but 30% of later losses become faults": (
        paired_test.GAMES,
        0,
        losses_become_faults,
    ),
    "Games: slow learner": games(*hill(0.3, 0.35, 8)[[0, -1]]),
    "Games: modest learner": games(*hill(0.55, 0.2, 4)[[0, -1]]),
    "Games: fast learner": games(*hill(0.4, 0.35, 1)[[0, -1]]),
    "Cases: flat": cases(0.7, 0.7),
    "Cases: +5 points": cases(0.7, 0.75),
    "Cases: +10 points": cases(0.7, 0.8),
    "Partial credit: +8 points, sd 15": (CASES, 0.08, partial_credit),
}


def simulate_paired(agent, runs):
    """Return how often B is called better, how often the interval covers, and the mean episodes."""
    rng, outcomes, (design, true, draw) = np.random.default_rng(3), [], PAIRED[agent]
    for _ in range(runs):
        a, b = draw(rng)
        for pairs in design.looks():
            if (look := paired_test.look(design, a[:pairs], b[:pairs])).is_last:
                break
        outcomes.append(
            (look.verdict == "better", look.estimate.low <= true <= look.estimate.high, 2 * pairs)
        )
    return np.mean(outcomes, axis=0)


def pooled_found(gain, runs):
    """Three lineages whose true gains vary by 10 points, on 64 games."""
    rng, found = np.random.default_rng(3), 0
    for _ in range(runs):
        scores = wins(rng, [0.45, *np.clip(rng.normal(0.45 + gain, 0.1, 3), 0.01, 0.99)], 64, 0.3)
        found += pooling.pooled_gain(scores[0], scores[1:]).low > 0
    return found / runs


def cost_found(runs):
    rng = np.random.default_rng(3)
    draws = (rng.lognormal(np.log(1.2), 0.35, 30) for _ in range(runs))
    return np.mean([paired_test.ratio(np.ones(30), b).low > 1 for b in draws])


def false_category_warnings(runs):
    """Ten categories of 20 cases, each of which truly rises by 5 points."""
    rng = np.random.default_rng(3)

    def p_value():
        return categories.p_value_of_a_fall(
            *(dict(enumerate(row)) for row in wins(rng, [0.7, 0.75], 20, 0.5))
        )

    return np.mean(
        [bool(categories.reliable({n: p_value() for n in range(10)})) for _ in range(runs)]
    )


if __name__ == "__main__":
    RUNS = int(sys.argv[1]) if sys.argv[1:] else 4000
    print("| Agent | Called better | Interval covers | Mean episodes |\n|---|---|---|---|")
    for name in PAIRED:
        print(
            "| {} | {:.1%} | {:.0%} | {:.0f} |".format(name, *simulate_paired(name, RUNS)),
            flush=True,
        )
    for mean_gain in (0, 0.3):
        print(
            f"| Three lineages of sd 10, mean gain {100 * mean_gain:.0f} |"
            f" {pooled_found(mean_gain, RUNS):.1%} | | 256 |"
        )
    print(f"\nA cost 20% higher is found in 30 pairs: {cost_found(RUNS):.0%}")
    print(f"False category warnings: {false_category_warnings(RUNS):.1%}\n")
    print("| Agent | Called learned | Interval covers | Mean width |\n|---|---|---|---|")
    for name in AGENTS:
        rates = simulate(name, RUNS // 2)
        print(
            f"| {name} | {rates.learned:.1%} | {rates.covered:.1%} | {100 * rates.width:.0f} |",
            flush=True,
        )
    generator, began = np.random.default_rng(3), time.monotonic()
    for _ in range(200):
        verdict.judge("", AGENTS["modest"](generator)[0])
    print(f"All of fit's figures for 200 curves: {time.monotonic() - began:.0f} s")
