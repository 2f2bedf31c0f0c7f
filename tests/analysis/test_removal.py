import pytest

from benchmarks.audit import ITEMS, REPEATS, RULES, simulate
from plasticity.analysis import audit_design


@pytest.mark.slow
def test_planted_rules_are_found_for_half_the_episodes():
    found, false, episodes = simulate(3, screening=True)
    assert found >= 0.9 and false == 0
    assert episodes <= (RULES + 1) * len(audit_design.halves(ITEMS)[0]) * REPEATS / 2


def test_twins_hide_each_other_and_pruning_keeps_one():
    def play(trials):
        return {t: float(t.item % 3 > 0 or not {2, 5} <= t.removed) for t in trials}

    used, spare = audit_design.halves(200)
    effects = audit_design.effects(play, 8, used, 1)
    assert {effect.verdict for effect in effects} == {"no_reliable_effect"}
    dropped = audit_design.prune(play, effects, used, 1)
    assert set(range(8)) - dropped == {2}
    assert audit_design.confirm(play, dropped, spare, 1).low > -audit_design.MARGIN
    assert audit_design.confirm(play, dropped | {2}, spare, 1).high < 0
