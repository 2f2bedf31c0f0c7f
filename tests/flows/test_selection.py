"""Five rounds on the real Suzuki data under each rule, with a kill in mid-round."""

import json
import re
import subprocess

import pytest

from plasticity.engines.campaign.environment import Campaigns
from plasticity.scripted import campaign
from plasticity.scripted.messages import TOOLS, Say, call, heredoc
from tests.support.harnesses import is_reflecting
from tests.support.studies import COMMAND, cli, cli_here, prefect, query, table, until, value, write

pytestmark = pytest.mark.slow
HOOK = {
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "python3 $INVENTORY/hooks/gone.py"}]}]
    }
}


def proposer(best):
    edits = [
        ("instructions.md", "Take care."),
        ("notes.md", f"The best is {', '.join(best.cells.values())}"),
        (".claude/settings.json", json.dumps(HOOK)),
        (campaign.CHEMIST, (TOOLS / "chemist.py").read_text()),
        ("notes.md", "Chemistry is hard."),
    ]

    def script(prompt):
        if prompt.system.startswith("You are the "):
            path, _ = edits[int(re.search(r"of round (\d)", prompt.said[0])[1]) - 1]
            return Say(f"<b>Sound.</b>\nFiles: {path}\nAPPROVED")
        if not is_reflecting(prompt):
            return campaign.respond(prompt)
        path, text = edits[int(re.search(r"checkpoint (\d)", prompt.said[0])[1])]
        saving = heredoc(f"install -D /dev/stdin {path}", text)
        return Say("Done.") if prompt.said[1:] else call("bash", command=saving)

    return script


@pytest.mark.parametrize("rule", ["published", "measured"])
def test_each_edit_meets_the_right_fate(rule, provider, tmp_path, browser):
    provider.script = proposer(
        max(Campaigns(kind="campaign").tables["suzuki"], key=lambda d: d.outcome)
    )
    sizes = {"kind": "campaign", "train": 1, "id": 2}
    selection = {"rule": rule, "max_trials": 20}
    study = table(provider.url, checkpoints=5, environment=sizes, selection=selection)
    arguments = ["run", write(tmp_path / "study.toml", study), "--out", out := tmp_path / "out"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.DEVNULL) as run:
        until(lambda: len(list(out.glob("lineages/*/journals/trial_003_*"))) > 2, seconds=400)
        run.kill()
    cli(*arguments)

    first, leak, hook, chemist, note = rounds = query(out, "FROM rounds")
    # The published rule keeps its first edit unseen.
    assert [each["kept"] for each in rounds] == [rule == "published", False, False, True, False]
    assert "leaks an answer" in leak["reviews"][0]["errors"][0] and len(leak["reviews"]) == 4
    assert "Stop hook" in hook["reviews"][0]["errors"][0] and not leak["trials"] + hook["trials"]
    assert first["trials"] and note["trials"] and chemist["parent_score"] == 0
    assert (chemist["plan"] is not None) == (rule == "published")
    answered = value(out, "SELECT count(*) FROM calls WHERE status = 'answered'")
    assert len(provider.charges) - 2 <= answered <= len(provider.charges)
    # A game takes one call, and a second if the kill cut its tool short.
    assert value(out, "SELECT max(model_calls) FROM games") <= 2
    until(lambda: prefect("task_runs", task_runs={"name": {"like_": "play-trial"}}))

    page = browser.new_page()
    page.goto((out / "report.html").as_uri())
    assert "tests the winner against checkpoint 0" in page.inner_text("main")
    shown = page.locator("section:has(h2:text('What each round changed')) details")
    assert shown.count() == 5 and not shown.locator("b").count()
    cli_here("publish", out, "owner/name", "--dry-run", tmp_path / "hub")
    cli_here("import", tmp_path / "hub", "--out", tmp_path / "again")
    assert query(tmp_path / "again", "FROM rounds ORDER BY checkpoint") == rounds
