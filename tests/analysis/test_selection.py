from fractions import Fraction
from itertools import product

import pytest
from scipy import integrate, stats

from benchmarks import selection
from plasticity.analysis import rsi_lab_rule, sequential
from plasticity.analysis.rsi_lab_rule import Measured
from plasticity.analysis.sequential import Pair


def six(passes, lines=10, tokens=1000):
    return Measured(passes, 6, lines, tokens)


def test_the_published_rounds():
    """Round 2 failed its gate. The edits grew, and used the published millions of tokens."""
    first, third, fourth, fifth = (
        six(1, 40, 0.90),
        six(3, 90, 0.93),
        six(4, 99, 1.11),
        six(2, 150, 1.48),
    )
    assert rsi_lab_rule.decide(first, [])[0] and rsi_lab_rule.decide(third, [first])[0]
    assert not any(rsi_lab_rule.decide(each, [first, third])[0] for each in (fourth, fifth))
    pairs = [(third, first), (fourth, third), (fifth, third)]
    assert [rsi_lab_rule.probability_better(*pair) for pair in pairs] == [
        Fraction(124, 143),
        Fraction(302, 429),
        Fraction(127, 429),
    ]


def test_the_probability_agrees_with_integration():
    exact = integrate.quad(lambda x: stats.beta.pdf(x, 8, 3) * stats.beta.cdf(x, 3, 5), 0, 1)[0]
    assert rsi_lab_rule.probability_better(Measured(7, 9, 0, 0), six(2)) == pytest.approx(exact)


@pytest.mark.parametrize(
    ("rate", "lines", "published"),
    [(1 / 2, 10, 0.194), (1 / 3, 10, 0.178), (1 / 2, 9, 0.73), (1 / 6, 9, 0.88)],
)
def test_the_published_rule_is_fooled_as_often_as_its_review_found(rate, lines, published):
    kept = sum(
        stats.binom.pmf([screen, rest, parent], [2, 4, 6], rate).prod()
        for screen, rest, parent in product(range(3), range(5), range(7))
        if not rsi_lab_rule.screened_out(screen, [six(parent)])
        and rsi_lab_rule.decide(six(screen + rest, lines), [six(parent)])[0]
    )
    assert kept == pytest.approx(published, abs=0.005)


def test_the_noise_band_and_the_cost_clause():
    assert rsi_lab_rule.decide(six(2, tokens=850), [six(3)])[0]
    assert not rsi_lab_rule.decide(six(2, tokens=851), [six(3)])[0]
    assert not rsi_lab_rule.decide(six(3, lines=11, tokens=100), [six(3)])[0]
    assert not rsi_lab_rule.decide(six(2, lines=1), [six(4), six(3)])[0]


@pytest.mark.slow
def test_the_measured_rule_meets_its_targets():
    found = {
        edit: selection.simulate(selection.measured, edit, 1000)[0] for edit in selection.EDITS
    }
    assert found["equally good"] <= 0.05 and found["shorter, 10 points worse"] <= 0.05
    assert found["20 points better"] >= 0.8


def test_cheaper_wins_only_once_it_is_shown_to_be_nearly_as_good():
    # 1.04 ** 77 is the first power above 20.
    def decide(count, tokens, longer=False):
        return sequential.decide([Pair(0, tokens, 100)] * count, False, longer, last=False)

    assert decide(76, 80) is None and decide(77, 80).kept
    assert not decide(77, 90).kept and not decide(77, 80, longer=True).kept
