"""What holds for every learner, and then what is particular to each."""

from pathlib import Path

import pytest

from plasticity import inventory
from plasticity.api.report import report
from plasticity.core.errors import BadInput, Fault
from plasticity.core.terms import Checkpoint, Split
from plasticity.inventory import solved_cases
from plasticity.report.text import summary
from plasticity.scripted import learner
from plasticity.scripted.cases import ANSWER_ONLY
from plasticity.scripted.messages import Say
from tests.support.provider import Raw
from tests.support.studies import query, raises, run_loop, tickets, value

LESSONS = f"{Path(__file__).parents[2]}/examples/learner/lessons.py:Lessons"
every_learner = pytest.mark.parametrize("kind", ["reflector", "history", "none", LESSONS])
START = Checkpoint("cases_main_1", 0)


def respond(prompt):
    return learner.respond(prompt) if prompt.system else Say("Take care.")


@pytest.fixture
def run(open_study, provider, tmp_path):
    provider.script = respond

    def run(kind, tools=False, **changes):
        cases = tickets(tmp_path / "c.csv", marked=True) | {"train": 6, "id": 9, "final": 3}
        learner = {"kind": kind} | changes.pop("learner", {})
        runtime = open_study(environment=cases, learner=learner, actor={"tools": tools}, **changes)
        run_loop(runtime)
        return runtime

    return run


def own_learner(tmp_path, body):
    (tmp_path / "own.py").write_text(f"import plasticity\nclass Own(plasticity.Learner):\n{body}")
    return f"{tmp_path}/own.py:Own"


@every_learner
def test_it_sees_no_held_out_case_and_every_call_is_in_the_ledger(kind, run, provider):
    runtime = run(kind, checkpoints=2)
    pools, out = runtime.environment.pools(1), runtime.folder.root
    marks = [case.data["input"].split()[1] for case in pools[Split.ID] + pools[Split.FINAL]]
    # The actor's last message is the case that it answers. Nothing else may hold a held-out one.
    seen = [
        p.said[:-1] if ANSWER_ONLY in p.system and not p.tools else p.said for p in provider.prompts
    ]
    seen = str([seen, [p.system for p in provider.prompts], query(out, "FROM inventories")])
    assert not any(mark in seen for mark in marks)
    assert value(out, "SELECT list(cost_usd ORDER BY sent_at) FROM calls") == pytest.approx(
        provider.charges
    )
    assert value(out, "SELECT list(reflection_accepted) FROM checkpoints") == [True, True, None]
    assert value(out, "SELECT learner FROM runs") == Path(kind).name
    assert "examples" not in value(out, "SELECT settings FROM runs").replace("max_examples", "")


@pytest.mark.parametrize("kind", ["reflector", LESSONS])
def test_a_resume_in_mid_update_pays_for_nothing_twice(kind, run, provider, tmp_path):
    def outage(prompt):
        is_second_learner_call = len(provider.charges) == 6 + 9 + 1
        return Raw(500, {"error": "down"}) if is_second_learner_call else respond(prompt)

    provider.script = outage
    with pytest.raises(Fault):
        run(kind, model={"retries": 0})
    provider.script = respond
    runtime = run(kind)
    notes = inventory.texts(runtime.folder.inventory(START.next))["instructions.md"]
    assert notes.count("Take care" if kind == LESSONS else "atlas") == (4 if kind == LESSONS else 1)
    # Two checkpoints of 15 cases, and four lessons or the reflector's two turns.
    assert len(provider.charges) == 2 * 15 + (4 if kind == LESSONS else 2)


@pytest.mark.parametrize("tools", [False, True])
def test_history_learns_with_no_call_of_its_own(run, tools):
    out = run("history", tools).folder.root
    assert value(out, "SELECT list(id_wins) FROM checkpoints") == [3, 9]
    assert value(out, "SELECT list(DISTINCT phase ORDER BY phase) FROM calls") == ["eval", "train"]


def test_history_keeps_the_latest_cases_and_a_control_keeps_none(run):
    control = {"control": {"reflection": {"feedback": "none"}}}
    runtime = run("history", learner={"max_examples": 8}, checkpoints=2, conditions=control)
    trained = [item.data for t in (0, 1) for item in runtime.draws.items(Split.TRAIN, t)]
    kept = solved_cases.read(runtime.folder.inventory(START.at(2)))
    assert [(case.input, case.answer) for case in kept] == [
        (d["input"], d["label"]) for d in trained[-8:]
    ]
    assert not inventory.texts(runtime.folder.inventory(Checkpoint("cases_control_1", 2)))


def test_free_learning_gives_a_verdict_with_no_price_per_point(run):
    runtime = run("history", model={"price": {"input": 0, "output": 0}}, budget_usd=0)
    found = report([runtime.folder.root]).results
    [result] = (lineage.result for lineage in found.lineages)
    assert (result.verdict, result.learning_cost_usd, result.points_per_dollar) == (
        "learned",
        0,
        None,
    )
    assert "points per dollar (" not in "".join(summary.paragraphs(found))


def test_state_is_kept_and_evaluate_and_recall_reach_the_actor(run, provider, tmp_path):
    body = """
    def update(self, step):
        before = step.evaluate(step.inventory, 3)
        (step.inventory / "word").write_text("atlas")
        after = step.evaluate(step.inventory, 3)
        with (step.state / "log").open("a") as log:
            log.write(f"{sum(e.score for e in before):g}{sum(e.score for e in after):g} ")
        (step.inventory / "log").write_text((step.state / "log").read_text())

    def recall(self, inventory, observation):
        if (inventory / "word").exists() and "atlas" in observation:
            return 'If it mentions "atlas", answer Partners.'
"""
    runtime = run(own_learner(tmp_path, body), checkpoints=2)
    out = runtime.folder.root
    assert inventory.texts(runtime.folder.inventory(START.at(2)))["log"] == "12 22 "
    assert value(out, "SELECT list(id_wins) FROM checkpoints") == [3, 6, 6]
    # In the second round the inventory has not changed, so its episodes are not played again.
    trials = "SELECT (count(*), count_if(learning_cost_usd > 0)) FROM calls WHERE phase = 'trial'"
    assert value(out, trials) == (9, 9)


def test_an_error_in_a_learner_names_its_line(run, tmp_path):
    with raises("learner_failed", BadInput) as raised:
        run(own_learner(tmp_path, "    def update(self, step):\n        1 / 0\n"))
    assert "own.py, line 4: ZeroDivisionError" in str(raised.value)


@pytest.mark.parametrize(
    ("kind", "named"),
    [
        ("histry", "history"),
        ("gone.py:Own", "gone.py"),
        ("{}/own.py:Other", "Other"),
        ("{}/own.py:Own", "update"),
    ],
)
def test_a_learner_that_cannot_be_loaded_is_refused_before_any_call(
    run, provider, tmp_path, kind, named
):
    own_learner(tmp_path, "    pass\n")
    with pytest.raises(BadInput, match=named):
        run(kind.format(tmp_path))
    assert not provider.bodies and not (tmp_path / "out").exists()


def test_the_manual_shows_the_example_learner(request):
    source = Path(LESSONS.rpartition(":")[0]).read_text()
    assert source in (request.config.rootpath / "docs/learners.md").read_text()
