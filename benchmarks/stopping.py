"""How often the stopping rule ends a study of 10 checkpoints: python -m benchmarks.stopping"""

import numpy as np

from plasticity.analysis.advice import advise
from plasticity.config.settings import Goal

CASES, CHECKPOINTS, USD = 200, 10, 10
T = np.arange(CHECKPOINTS + 1)
# True scores, the goal, and the share of cases whose luck each edit draws anew.
AGENTS = {
    "just short of the target": (np.full(len(T), 0.799), Goal(target=80), 1),
    "gains just enough": (0.5 + 0.0101 * T, Goal(least_points_per_dollar=0.1), 0),
    "gains just enough, noisily": (0.5 + 0.0101 * T, Goal(least_points_per_dollar=0.1), 0.3),
    "10 points past the target": (np.full(len(T), 0.9), Goal(target=80), 0.3),
    "flat, and should gain 3 a round": (
        np.full(len(T), 0.7),
        Goal(least_points_per_dollar=0.3),
        0.1,
    ),
}


def stops(agent, runs):
    (true, goal, redrawn), rng, stopped = AGENTS[agent], np.random.default_rng(1), 0
    for _ in range(runs):
        luck, plays = rng.random(CASES), {str(case): {} for case in range(CASES)}
        for t in T:
            luck = np.where(rng.random(CASES) < redrawn, rng.random(CASES), luck)
            for scores, right in zip(plays.values(), luck < true[t], strict=True):
                scores[t] = float(right)
            if (
                advise(plays, {n: USD * n for n in range(t + 1)}, goal, CHECKPOINTS).action
                == "stop"
            ):
                stopped += 1
                break
    return stopped / runs


if __name__ == "__main__":
    for name in AGENTS:
        print(f"{name}: stopped in {stops(name, 500):.1%}", flush=True)
