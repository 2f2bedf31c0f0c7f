import numpy as np
import pytest
from scipy import stats

from benchmarks.stopping import stops
from plasticity.analysis import paired
from plasticity.analysis.advice import advise
from plasticity.config.settings import Goal


def plays(*right):
    return {str(item): {t: float(item < n) for t, n in enumerate(right)} for item in range(200)}


def test_bounds_on_wins_and_losses_are_clopper_and_pearson_s():
    exact = stats.binomtest(70, 100).proportion_ci(0.9)
    found = paired.mean_bounds(np.array([1.0] * 70 + [0.0] * 30), 0.05, 0, 1)
    assert found == pytest.approx(tuple(exact), abs=0.005)


@pytest.mark.parametrize(
    ("right", "goal", "action"),
    [
        ((100, 190), Goal(target=85), "stop"),
        ((100, 172), Goal(target=85), "too early to tell"),
        ((100, 140), Goal(target=85), "continue"),
        ((100, 140, 140), Goal(least_points_per_dollar=0.5), "stop"),
        ((100, 140, 140), Goal(least_points_per_dollar=0.1), "too early to tell"),
        ((100, 140, 90), Goal(), "stop"),
        ((100,), Goal(), "too early to tell"),
    ],
)
def test_advice(right, goal, action):
    costs = {t: 10 * t for t in range(len(right))}
    assert advise(plays(*right), costs, goal, 5).action == action


@pytest.mark.slow
def test_looking_at_every_checkpoint_stays_calibrated():
    assert stops("just short of the target", runs=100) <= 0.05
