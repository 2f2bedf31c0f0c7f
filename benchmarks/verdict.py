"""How often the verdicts are right, on simulated agents: python -m benchmarks.verdict [RUNS]

The tables are those of docs/benchmarks.md: the paired test, races, lineages and windows.
"""

import sys
from dataclasses import replace

import numpy as np
from scipy import special

from plasticity.analysis import categories, paired_test, pooling, racing, windows
from plasticity.analysis.curve import Curve, floats
from plasticity.analysis.paired_test import CASES, GAMES

T = np.arange(21.0)


def hill(start, rise=0.0, half=1.0):
    return start + rise * T**2 / (half**2 + T**2)


def wins(rng, rates, items, difficulty):
    """A row of wins for each rate. `difficulty` is the share of an item's luck that rows share."""
    shared, own = rng.standard_normal(items), rng.standard_normal((len(rates), items))
    luck = difficulty**0.5 * shared + (1 - difficulty) ** 0.5 * own
    return floats(luck < special.ndtri(rates)[:, None])


def games(start, end):
    return paired_test.GAMES, end - start, lambda rng: wins(rng, [start, end], 128, 0.3)


def cases(start, end, count=300):
    design = replace(CASES, max_pairs=count)
    return design, end - start, lambda rng: wins(rng, [start, end], count, 0.9)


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
    "Cases: +18 points": cases(0.7, 0.88),
    "Cases: +45 points": cases(0.2, 0.65),
    # Of 400 cases a fifth are sealed. Long tuning sees half of the rest, and leaves 160 blind.
    "Only blind cases are left: flat": cases(0.7, 0.7, 160),
    "Only blind cases are left: +10 points": cases(0.7, 0.8, 160),
    "Partial credit: +8 points, sd 15": (CASES, 0.08, partial_credit),
}


def to_the_end(design, a, b):
    for pairs in design.looks():
        if (look := paired_test.look(design, a[:pairs], b[:pairs])).is_last:
            return look, pairs
    raise AssertionError("The last look always ends the test.")


def simulate_paired(agent, runs, confidence=90):
    """Return how often B is called better, how often the interval covers, and the mean episodes."""
    rng, outcomes, (design, true, draw) = np.random.default_rng(3), [], PAIRED[agent]
    for _ in range(runs):
        look, pairs = to_the_end(replace(design, confidence=confidence), *draw(rng))
        covers = look.estimate.low <= true <= look.estimate.high
        outcomes.append((look.verdict == "better", covers, 2 * pairs))
    return np.mean(outcomes, axis=0)


def one_race(baseline, candidates):
    """Return whether any is called better, the one that is chosen if any, and the episodes."""
    design = replace(CASES, max_pairs=len(baseline), candidates=len(candidates))
    playing, played, last = list(range(len(candidates))), {}, {}
    for pairs in design.looks():
        looks = {
            n: paired_test.look(design, baseline[:pairs], candidates[n][:pairs]) for n in playing
        }
        played, last = played | dict.fromkeys([*playing, "baseline"], pairs), last | looks
        if not (playing := racing.going_on(design, pairs, looks, None)):
            break
    is_won = any(look.verdict == "better" for look in last.values())
    return is_won, racing.leader(last) if is_won else None, sum(played.values())


def unlike(rng):
    """Each candidate differs from the baseline on items of its own, so they share no luck."""
    [baseline] = wins(rng, [0.5], 300, 0)
    return [baseline, *np.where(rng.random((8, 300)) < 0.15, 1 - baseline, baseline)]


def eight(gains):
    return lambda rng: wins(rng, 0.7 + np.array([0, *gains]), 300, 0.9)


OTHERS = [0.03, 0, 0, 0, 0, -0.03, -0.05]
RACES = {
    "Eight useless candidates": eight([0] * 8),
    "Eight useless candidates that share no luck": unlike,
    "The best of eight gains 10 points": eight([0.10, *OTHERS]),
    "The best of eight gains 7 points": eight([0.07, *OTHERS]),
}


def simulate_race(name, runs):
    """Return how often any is called better, how often the first is chosen, and the episodes."""
    rng, outcomes = np.random.default_rng(3), []
    for _ in range(runs):
        baseline, *candidates = RACES[name](rng)
        is_won, chosen, episodes = one_race(baseline, candidates)
        outcomes.append((is_won, chosen == 0, episodes))
    return np.mean(outcomes, axis=0)


def simulate_lineages(count, gain, spread, runs):
    """Return how often these lineages are said to have improved, and how often the method is."""
    rng, outcomes = np.random.default_rng(3), []
    design = replace(GAMES, earliest=0.5 if count > 1 else 0)
    for _ in range(runs):
        ends = np.clip(rng.normal(0.45 + gain, spread, count), 0.01, 0.99)
        scores = wins(rng, [0.45, *ends], 128, 0.3)
        look, pairs = to_the_end(design, scores[0], scores[1:].mean(axis=0))
        method = (
            count > 1 and pooling.pooled_gain(scores[0, :pairs], scores[1:, :pairs], design).low > 0
        )
        outcomes.append((look.verdict == "better", method))
    return np.mean(outcomes, axis=0)


CURVES = {
    **{f"No change at {rate}": hill(rate) for rate in (0.3, 0.5, 0.8)},
    "Slow learner": hill(0.3, 0.35, 8),
    "Fast learner": hill(0.4, 0.35, 1),
}


def simulate_windows(name, runs):
    """Twelve new games at each checkpoint. The truth is the difference between the two windows."""
    rng, outcomes, true = np.random.default_rng(2), [], CURVES[name]
    for _ in range(runs):
        found = windows.compared(Curve(T, T, floats(rng.binomial(12, true)), np.full(len(T), 12.0)))
        gain, (low, high) = 100 * (true[found.late[0] :].mean() - true[0]), found.gain_interval
        outcomes.append((low > 0, low <= gain <= high))
    return np.mean(outcomes, axis=0)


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
    print("| Agent | Called better | Interval covers | Mean episodes |")
    for name in PAIRED:
        print("| {} | {:.1%} | {:.0%} | {:.0f} |".format(name, *simulate_paired(name, RUNS)))
    for level in (80, 95, 99):
        print(
            f"At {level}%, no change is called better:"
            f" {simulate_paired('Cases: flat', RUNS, level)[0]:.1%}"
        )
    print("\n| Race | Any is called better | The first is chosen | Mean episodes |")
    for name in RACES:
        print("| {} | {:.1%} | {:.1%} | {:.0f} |".format(name, *simulate_race(name, RUNS)))
    print("\n| Lineages, mean gain, spread | These improved | The method improves |")
    for row in ((1, 0.14, 0), (2, 0.14, 0), (3, 0.14, 0), (3, 0, 0), (3, 0, 0.1), (3, 0.3, 0.1)):
        print("| {} | {:.1%} | {:.1%} |".format(row, *simulate_lineages(*row, RUNS)))
    print("\n| Curve | Called learned by its windows | Interval covers |")
    for name in CURVES:
        print("| {} | {:.1%} | {:.0%} |".format(name, *simulate_windows(name, RUNS)))
    print(f"\nA cost 20% higher is found in 30 pairs: {cost_found(RUNS):.0%}")
    print(f"False category warnings: {false_category_warnings(RUNS):.1%}")
