"""An edit to the user's code is loaded, and is never given an old verdict."""

from functools import partial

import pytest

import plasticity
from plasticity.util import fingerprints
from tests.support.studies import files_in, table, tickets, value

AGENT = "from words import TEAM\ndef answer(task):\n    return TEAM\n"


def study_in(home, environment=None, **changes):
    cases = tickets(home / "c.csv", 15) | {"train": 3, "id": 3} | (environment or {})
    return table(environment=cases, checkpoints=0, learner={"kind": "none"}, **changes)


def answers(study, out, **objects):
    plasticity.run(study, out, **objects)
    return value(out, "SELECT list(DISTINCT answer) FROM cases")


def with_agent(home, team):
    home.mkdir(exist_ok=True)
    files_in(home, {"agent.py": AGENT, "words.py": f"TEAM = {team!r}"})
    return study_in(home, harness={"kind": "python", "function": f"{home}/agent.py:answer"})


@pytest.mark.slow
def test_a_helper_is_loaded_again_and_belongs_to_its_project(tmp_path):
    assert answers(with_agent(tmp_path / "one", "aaa"), tmp_path / "1") == ["aaa"]
    edited = with_agent(tmp_path / "one", "bbb")
    with pytest.raises(plasticity.BadInput, match="The agent has changed"):
        plasticity.run(edited, tmp_path / "1")
    assert answers(edited, tmp_path / "2") == ["bbb"]
    assert answers(with_agent(tmp_path / "two", "ccc"), tmp_path / "3") == ["ccc"]


def test_an_edited_helper_of_a_scorer_changes_the_stored_scores(tmp_path):
    scorer = "import marks\ndef score(answer, label, input):\n    return marks.MARK\n"
    study = study_in(tmp_path, {"scorer": "function", "function": str(tmp_path / "s.py")})
    for mark in (0.2, 0.7):
        files_in(tmp_path, {"s.py": scorer, "marks.py": f"MARK = {mark}"})
        plasticity.run(study, tmp_path / "out", agent=lambda task: "Billing")
        assert value(tmp_path / "out", "SELECT list(DISTINCT score) FROM cases") == [mark]


def says(team, task):
    return team


def closure(team):
    settings = {"team": team}
    return lambda task: settings["team"]


class Says:
    def __init__(self, team):
        self.team = team

    def __call__(self, task):
        return self.team


@pytest.mark.parametrize(
    "make",
    [closure, Says, lambda team: partial(says, team), lambda team: lambda task, t=team: t],
)
def test_an_agent_with_other_values_is_another_agent(make):
    assert fingerprints.of(make("a")) == fingerprints.of(make("a")) != fingerprints.of(make("b"))


def test_an_agent_may_count_its_calls_and_is_told_of_a_saved_result(tmp_path, capsys):
    study, calls, settings = study_in(tmp_path), [], {"team": "Billing"}

    def agent(task):
        calls.append(task.input)
        return settings["team"]

    plasticity.run(study, tmp_path / "out", agent=agent)
    assert "saved result" not in capsys.readouterr().err
    plasticity.run(study, tmp_path / "out", agent=agent)
    assert len(calls) == 6 and "This is a saved result, made on 20" in capsys.readouterr().err
    settings["team"] = "Fraud"
    with pytest.raises(plasticity.BadInput, match="The agent has changed"):
        plasticity.run(study, tmp_path / "out", agent=agent)


class Writes(plasticity.Learner):
    def __init__(self, text):
        self.text = text

    def update(self, step):
        (step.inventory / "learned.md").write_text(self.text)


def test_a_learner_with_other_arguments_does_not_get_the_old_verdict(tmp_path):
    study = study_in(tmp_path, {"id": 6}) | {"checkpoints": 1}
    run = partial(plasticity.run, out=tmp_path / "out", agent=lambda task: "Billing")
    run(study, learner=Writes("one"))
    run(study, learner=Writes("one"))
    with pytest.raises(plasticity.BadInput, match="The learner has changed"):
        run(study, learner=Writes("two"))
