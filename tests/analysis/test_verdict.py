import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks import verdict as simulation
from plasticity.analysis import paired, pooling, verdict, windows
from plasticity.analysis.curve import Curve, floats
from plasticity.core.errors import BadInput


def curve(wins, games=12, cost=1.0, **more):
    steps = floats(range(len(wins)))
    return Curve(steps, steps * cost, floats(wins), np.full(len(wins), float(games)), **more)


def test_the_control_with_the_record_p_sat_did_not_learn():
    result = verdict.judge("r", curve([8, 9, 9, 8, 7, 9, 8, 7]))
    assert (
        result.verdict == "no_reliable_change"
        and result.gain_interval[0] < 0 < result.gain_interval[1]
    )


def test_large_samples_agree_with_the_textbook_interval():
    result = verdict.judge("r", curve([7000, 8000], games=10_000, cost=50))
    reach = 169.5 * np.sqrt((0.7 * 0.3 + 0.8 * 0.2) / 10_000)
    assert result.gain_interval == pytest.approx((10 - reach, 10 + reach), abs=0.1)
    assert result.points_per_dollar == pytest.approx(0.2, abs=0.002)


def test_a_gain_is_one_window_minus_the_other():
    points = curve([300, 700, 800, 800, 800, 300], games=1000)
    result = verdict.judge("r", points)
    assert (result.windows.early, result.windows.late) == ((0, 0), (4, 5))
    assert result.gain_points == pytest.approx(55 - 30) and result.collapses == (5,)
    chosen = windows.Chosen(windows.span("0-1", "--early"), windows.span(5, "--late"))
    assert verdict.judge("r", points, chosen=chosen).gain_points == pytest.approx(30 - 50)
    for early, late in (((0, 3), (3, 5)), ((0, 0), (9, 9))):
        with pytest.raises(BadInput):
            windows.compared(points, chosen=windows.Chosen(early, late))


def test_the_sign_test_by_opening_agrees_with_scipy():
    plays = {str(n): {0: float(n < 2), 1: float(2 <= n < 11)} for n in range(12)}
    signs = windows.compared(curve([2, 9]), plays).sign_test
    exact = stats.binomtest(9, 11, alternative="greater").pvalue
    assert (signs.rose, signs.fell, signs.p_value) == (9, 2, pytest.approx(exact))


def test_a_collapse_is_flagged_once_and_noise_is_not():
    assert verdict.collapses(curve([9, 10, 9, 0, 0, 1])) == (3,)
    assert verdict.collapses(curve([8, 6, 8, 8, 8, 7, 8, 6, 7, 7, 9])) == ()


def test_a_free_model_gets_a_verdict_and_a_figure_per_token():
    result = verdict.judge("r", curve([1, 8, 11, 11], cost=0, tokens=2e6))
    assert (result.verdict, result.points_per_dollar, result.p_sat) == ("learned", None, None)
    assert result.points_per_million_tokens == pytest.approx(result.gain_points / 2)


def test_one_checkpoint_gives_no_gain():
    assert verdict.judge("r", curve([5])).gain_interval is None


@given(st.lists(st.integers(0, 24), min_size=2, max_size=8))
def test_verdict_interval_and_p_value_agree(half_wins):
    estimate = windows.compared(curve(floats(half_wins) / 2)).estimate
    assert -1 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert (estimate.p_value < 0.05) == (verdict.verdict_of(estimate) != "no_reliable_change")
    mirrored = windows.compared(curve(12 - floats(half_wins) / 2)).estimate
    assert mirrored.value == pytest.approx(-estimate.value, abs=0.01)


def test_replayed_games_are_not_new_evidence():
    def judged(flipped):
        plays = {
            str(i): {t: float(i < 2 or (i < 2 + flipped and t > 3)) for t in range(21)}
            for i in range(12)
        }
        wins = [sum(scores[t] for scores in plays.values()) for t in range(21)]
        return verdict.judge("r", curve(wins)).verdict, verdict.judge(
            "r", curve(wins), plays
        ).verdict

    assert judged(3)[1] == "no_reliable_change"
    assert judged(7) == ("learned", "learned")


@pytest.mark.parametrize(("up", "down"), [(4, 0), (5, 0), (9, 2), (7, 4), (0, 6)])
def test_the_paired_test_is_the_sign_test_on_wins_and_losses(up, down):
    estimate = paired.mean_difference(floats([1] * up + [-1] * down + [0] * 5))
    exact = stats.binomtest(max(up, down), up + down, alternative="greater").pvalue
    assert estimate.p_value == pytest.approx(exact, abs=0.015)
    assert (estimate.low > 0 or estimate.high < 0) == (exact < 0.05)


def test_variation_between_lineages_is_counted():
    def lineages(*wins):
        return [np.array([floats(np.arange(10_000) < 100 * each) for each in wins])]

    assert pooling.pooled(lineages(70), lineages(50)).low > 0
    # With so many items, only the variation between lineages is left, as in Welch's test.
    spread = pooling.pooled(lineages(95, 45), lineages(60, 40))
    welch = stats.ttest_ind([95, 45], [60, 40], equal_var=False)
    assert spread.p_value == pytest.approx(welch.pvalue / 2, abs=0.001)
    assert spread.low < 0


@pytest.mark.slow
def test_a_short_simulation():
    assert simulation.simulate_windows("No change at 0.5", 500)[0] <= 0.065
    assert simulation.simulate_windows("Slow learner", 500)[1] >= 0.88
