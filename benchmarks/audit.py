"""How often an audit is right, and what it saves: python -m benchmarks.audit [AUDITS]"""

import sys
from functools import cache

import numpy as np

from plasticity.analysis import audit_design

RULES, ITEMS, REPEATS = 40, 200, 2
# Each planted rule decides this share of the items. Any answer is flipped by luck this often.
REACH, NOISE = 0.2, 0.05


def planted(seed):
    """Three rules help and one harms, each on items of its own."""
    rng = np.random.default_rng(seed)
    chosen = rng.choice(RULES, 4, replace=False).tolist()
    truth = dict(zip(chosen, ["helps", "helps", "helps", "harms"], strict=True))
    deciders = rng.choice([*chosen, -1], ITEMS, p=[REACH] * 4 + [1 - 4 * REACH])

    @cache
    def score(trial):
        rule = deciders[trial.item]
        right = (
            trial.item % 2 == 0 if rule < 0 else (rule in trial.removed) == (truth[rule] == "harms")
        )
        return float(right != (rng.random() < NOISE))

    return truth, score, lambda trials: {trial: score(trial) for trial in trials}


def simulate(audits, screening):
    """Shares of planted rules found, and of audits with a false flag; and mean episodes."""
    outcomes = []
    for seed in range(audits):
        truth, score, play = planted(seed)
        used, spare = audit_design.halves(ITEMS)
        audit_design.noise_floor(play, used, REPEATS)
        effects = audit_design.effects(play, RULES, used, REPEATS, screening)
        if screening:
            audit_design.confirm(
                play, audit_design.prune(play, effects, used, REPEATS), spare, REPEATS
            )
        flags = {n: e.verdict for n, e in enumerate(effects) if e.verdict != "no_reliable_effect"}
        outcomes.append(
            (
                len(flags.items() & truth.items()) / 4,
                bool(flags.items() - truth.items()),
                score.cache_info().currsize,
            )
        )
    return np.mean(outcomes, axis=0)


if __name__ == "__main__":
    for name, screening in (("The audit, with pruning", True), ("Each rule alone", False)):
        found, false, episodes = simulate(int(sys.argv[1]) if sys.argv[1:] else 100, screening)
        print(
            f"{name}: finds {found:.1%}, flags a useless rule in {false:.0%}, {episodes:,.0f}"
            " episodes",
            flush=True,
        )
