"""Production is tested as it is, and is shipped to where the live agent reads it."""

import pytest

import plasticity
from plasticity.runtime.executor import InlineExecutor
from tests.support.paired import ATLAS, VOUCHER, reported, ticket_study
from tests.support.studies import files_in


@pytest.fixture
def run(tmp_path, provider, monkeypatch):
    def with_answer(answer, live, **changes):
        files_in(tmp_path, live)
        monkeypatch.setattr(InlineExecutor, "can_ask", True)
        monkeypatch.setattr(InlineExecutor, "approves", lambda _, title, form: answer(form))
        keys = {"measure": "ends", "production": "live"} | changes
        study = ticket_study(tmp_path, provider.url, 60, {"train": 9}, **keys)
        plasticity.run(study, tmp_path / "out")
        return reported(tmp_path / "out")["production_tests"]

    return with_answer


def test_a_live_prompt_that_is_as_good_is_not_replaced(run):
    [test] = run(pytest.fail, {"live/prompt.md": ATLAS + VOUCHER, "live/README.md": "Ours."})
    assert test["a_score"] == 100 and test["verdict"] != "better"


def test_keep_writes_the_tested_text_to_the_live_prompt(run, tmp_path, provider):
    run(lambda form: True, {"live/prompt.md": "Guess."}, learner={"kind": "playbook"})
    shipped = (tmp_path / "live/prompt.md").read_text()
    assert (
        "atlas" in shipped
        and shipped.strip() in provider.prompts[-1].system + provider.prompts[-2].system
    )
    assert {path.name for path in (tmp_path / "live").iterdir()} == {
        "prompt.md",
        "plasticity-export",
    }


def test_keep_says_so_if_the_live_prompt_changed_meanwhile(run, tmp_path):
    with pytest.raises(plasticity.PlasticityError, match="Nothing was put into production"):
        run(
            lambda form: (tmp_path / "live/prompt.md").write_text("Edited."),
            {"live/prompt.md": "Guess."},
            learner={"kind": "playbook"},
        )
    assert (tmp_path / "live/prompt.md").read_text() == "Edited."


def test_unclear_or_unseen_prompts_are_refused_before_any_call(run, provider):
    with pytest.raises(plasticity.BadInput, match=r"any of a\.md, b\.md"):
        run(pytest.fail, {"live/a.md": "One.", "live/b.md": "Two."})
    with pytest.raises(plasticity.BadInput, match="would see none of the files"):
        run(pytest.fail, {"agent/prompt.md": "One."}, start_from="agent", production="new")
    assert not provider.bodies
