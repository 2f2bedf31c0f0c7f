import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import plasticity
from plasticity.core.records import Started
from plasticity.storage import journal
from tests.support.studies import table, tickets


@pytest.mark.slow
@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    checkpoints=st.integers(0, 2),
    measure=st.sampled_from(["ends", "every"]),
    lineages=st.integers(1, 2),
    learners=st.lists(st.sampled_from(["none", "history", "auto", "playbook"]), max_size=3),
    rule=st.sampled_from(["valid", "valid", "measured"]),
)
@example(checkpoints=0, measure="ends", lineages=1, learners=["history"] * 8, rule="valid")
def test_the_plan_bounds_the_episodes_of_the_run(checkpoints, measure, lineages, learners, rule):
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        conditions = {
            f"c{n}": {"learner": {"kind": kind}, "model": {"temperature": n / 10}}
            for n, kind in enumerate(learners)
        }
        study = table(
            environment=tickets(home / "c.csv", 30) | {"train": 4},
            actor={"tools": False},
            learner={"kind": "auto"},
            selection={"rule": rule, "max_trials": 12},
            **{"checkpoints": checkpoints, "measure": measure, "lineages": lineages},
            conditions=conditions,
        )
        plan = plasticity.plan(study)
        plasticity.run(study, home / "out")
        firsts = map(journal.first_event, home.glob("out/lineages/*/journals/*.jsonl"))
        played = sum(bool(isinstance(first, Started) and first.item) for first in firsts)
        assert played <= plan.episodes and (plan.billed_usd > 0) == (plan.episodes > 0)
