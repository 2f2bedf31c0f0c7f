"""git:REF is the variant as that commit's study file describes it."""

import pytest

from plasticity.util import git
from tests.support.paired import ATLAS, VOUCHER, compared, ticket_study
from tests.support.provider import PRICE
from tests.support.studies import files_in, need


@pytest.fixture
def commit(tmp_path, provider):
    need("git", "git")
    git.plain(tmp_path, "init", "-b", "main")
    (tmp_path / ".gitignore").write_text("ab*\n.plasticity\nlocal.txt\n")

    def save(files, **changes):
        files_in(tmp_path, files)
        study = ticket_study(tmp_path, provider.url, 45, **changes)
        git.plain(tmp_path, "add", "--all")
        git.plain(tmp_path, "-c", "user.name=x", "-c", "user.email=x@example.com", "commit", "-mx")
        return study

    return save


def test_a_prompt_that_was_moved_is_still_the_baseline(commit, tmp_path, monkeypatch):
    commit({"prompts/old.md": ATLAS + VOUCHER}, start_from="prompts/old.md")
    (tmp_path / "prompts/old.md").unlink()
    study = commit({"prompts/new.md": "Guess."}, start_from="prompts/new.md")
    monkeypatch.setenv("GIT_DIR", ".git")
    result = compared(study, "git:HEAD~1", "git:HEAD", "--fail-on", "worse", status=4)
    assert result["a_score"] == 100


@pytest.mark.slow
def test_a_commit_brings_its_model_its_settings_and_its_task(commit, provider):
    commit({"p.md": ATLAS}, start_from="p.md", environment={"task": "Old task."})
    model = {"name": "acme/new", "price": PRICE, "temperature": 0.5}
    study = commit({}, start_from="p.md", model=model, environment={"task": "New task."})
    assert not compared(study, "git:HEAD~1", "git:HEAD", "--max-pairs", 6)["identical"]
    sent = {
        (body["model"], body.get("temperature"), body["messages"][0]["content"][:9])
        for body in provider.bodies
    }
    assert sent == {("acme/fake", None, "Old task."), ("acme/new", 0.5, "New task.")}
    assert compared(study, "git:HEAD", "p.md", out="ab2")["identical"]


@pytest.mark.slow
def test_a_commit_brings_its_agent_and_that_agents_helpers(commit):
    agent = (
        "import pathlib, words\n"
        "def answer(task):\n"
        "    pathlib.Path(__file__).with_name('local.txt').read_text()\n"
        "    return words.TEAM\n"
    )
    harness = {"kind": "python", "function": "agent.py:answer"}
    commit({"agent.py": agent, "words.py": "TEAM = 'Billing'", "local.txt": "."}, harness=harness)
    study = commit({"words.py": "TEAM = 'Nobody!'"}, harness=harness)
    result = compared(study, "git:HEAD~1", "git:HEAD")
    assert result["a_score"] > 0 == result["b_score"] and not result["a_failures"]


def test_a_commit_with_no_study_file_or_no_prompt_is_refused(commit, tmp_path, provider):
    identity = ["-c", "user.name=x", "-c", "user.email=x@example.com"]
    git.plain(tmp_path, *identity, "commit", "--allow-empty", "-mx")
    commit({}, start_from="p.md")
    study = commit({"p.md": ATLAS}, start_from="p.md")
    assert "has no study.toml" in compared(study, "git:HEAD~2", "p.md", status=2)
    assert "p.md, which start_from names" in compared(study, "git:HEAD~1", "p.md", status=2)
    assert not provider.bodies
