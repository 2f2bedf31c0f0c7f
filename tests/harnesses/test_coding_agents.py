"""The real Claude Code and Codex, through the real command, against a scripted model."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest
from matplotlib.figure import Figure

from plasticity.config.harness import CODING_AGENTS, HarnessSettings
from plasticity.core.errors import Fault
from plasticity.core.records import Reply
from plasticity.core.terms import Split
from plasticity.harnesses.session import HARNESSES
from plasticity.play.episode import play_episode
from plasticity.scripted.messages import Say, call
from plasticity.storage import journal
from tests.support.harnesses import CODING, PLAY_OUT, ROOT, harness, heard, is_reflecting, shell
from tests.support.provider import Answer, in_turn
from tests.support.studies import cli, cli_here, episodes, query, table, value, write

RULE = "Add a line to CHANGELOG.md, and the new name to __all__."
HOOK = "test -e ~/asked || { touch ~/asked; cat $INVENTORY/question >&2; exit 2; }"
SERVER = """
import json, sys, time
time.sleep(2)
for line in sys.stdin:
    asked = json.loads(line)
    tool = {"name": "house_style", "description": "The style.", "inputSchema": {"type": "object"}}
    hello = {"capabilities": {"tools": {}}, "protocolVersion": "2025-06-18"}
    hello["serverInfo"] = {"name": "house", "version": "1"}
    result = {"initialize": hello, "tools/list": {"tools": [tool]}}.get(asked["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""
LESSONS = {
    "CLAUDE.md": RULE,
    ".claude/skills/release/SKILL.md": (
        "---\nname: release\ndescription: SKILL for releases\n---\nGo."
    ),
    ".claude/settings.json": json.dumps(
        {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": HOOK}]}]}}
    ),
    ".mcp.json": json.dumps(
        {"mcpServers": {"house": {"command": "python3", "args": ["$INVENTORY/server"]}}}
    ),
    "server": SERVER,
    "question": "HOOK: is it exported?",
    "memory/MEMORY.md": "- MEMORY of the shop",
}
EXAMPLE = ROOT / "examples/coding"


def developer(prompt):
    """It can write each function, and keeps the house rules only once it has been told them."""
    if prompt.said[1:]:
        return Say("Done.")
    if is_reflecting(prompt):
        saves = [
            f"install -D <(echo {shlex.quote(text)}) $INVENTORY/{p}" for p, text in LESSONS.items()
        ]
        return shell(prompt, "; ".join(saves))
    [task] = [t for t in (EXAMPLE / "tasks").iterdir() if f"`{t.name}(" in heard(prompt)]
    solution = (task / "solution/solve.sh").read_text()
    return shell(
        prompt, solution if RULE in heard(prompt) else solution.partition("# The house")[0]
    )


@pytest.mark.parametrize("kind", CODING)
def test_a_study_of_two_checkpoints(kind, provider, tmp_path):
    provider.script = developer
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    tasks = {"kind": "tasks", "folder": "tasks", "repository": "shop", "train": 1, "id": 2}
    study = table(provider.url, environment=tasks, harness=harness(kind), checkpoints=2)
    cli("run", write(tmp_path / "study.toml", study), "--out", out := tmp_path / "out")

    assert value(out, "SELECT list(id_wins ORDER BY checkpoint) FROM checkpoints") == [0, 2, 2]
    assert value(out, "SELECT billed_usd FROM runs") == pytest.approx(sum(provider.charges))
    assert value(out, "SELECT count(*) FROM calls") == len(provider.charges)
    last, offered = heard(provider.prompts[-1]), json.dumps(provider.bodies[-1])
    assert (
        RULE in last
        and re.search(r"- release: (SKILL for|.file: r)", last)
        and "MEMORY of the shop" in last
    )
    assert "HOOK: is it exported?" in last and "house" in offered.replace("The house", "")
    # The reflector is shown the rule as a file to edit, and does not also load it as its own.
    assert all(
        (p.system + p.said[0]).count(RULE) <= 1 for p in provider.prompts if is_reflecting(p)
    )
    assert {"claude-code": "2.1.358", "codex": "0.177.3"}[kind] in value(
        out, "SELECT harness_version FROM runs"
    )

    cli_here("diagnose", out)
    cli_here("report", out)
    cli_here("publish", out, "owner/name", "--dry-run", tmp_path / "hub", "--include-cases")
    assert "toolCall" in next((tmp_path / "hub").rglob("*_id_g01_*.jsonl")).read_text()
    assert "built-in reflector" in cli("replay", out, status=2).stderr
    cli_here("export", out, "--to", tmp_path / "mine")
    skills = CODING_AGENTS[kind].skills_folder
    assert (tmp_path / "mine" / skills / "release/SKILL.md").exists()
    assert query(out, "FROM decisions WHERE list_contains(loaded, 'CLAUDE.md')")
    assert not (tmp_path / "mine/memory").exists()
    if kind == "claude-code":
        told = run_on_the_export(kind, tmp_path / "mine", provider)
        assert RULE in told and "MEMORY of the shop" in told and "HOOK: is it exported?" in told


def run_on_the_export(kind, project, provider):
    """Run the agent in the exported folder as its owner would, with no part of Plasticity."""
    subprocess.run(["git", "init", "--quiet", project], check=True)
    (home := project.with_name("home")).mkdir()
    variables = {"PATH": os.environ["PATH"], "HOME": str(home), "ANTHROPIC_API_KEY": "made-up"}
    variables["ANTHROPIC_BASE_URL"] = provider.url.removesuffix("/v1")
    variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    provider.script = lambda prompt: Say("Done.")
    provider.prompts.clear()
    program = HARNESSES[kind].locate(HarnessSettings(kind=kind))
    words = [program, "--print", "Say hello.", "--model", "acme/fake"]
    subprocess.run(words, cwd=project, env=variables, input=b"", check=True, timeout=120)
    return heard(provider.prompts[-1])


@pytest.mark.slow
@pytest.mark.parametrize("alias", ["haiku", "fable"])
def test_a_sub_agent_is_metered_too(open_study, provider, alias):
    def script(prompt):
        if "SUBTASK" in prompt.said[0]:
            return shell(prompt, PLAY_OUT)
        return (
            Say("Waiting.")
            if prompt.said[1:]
            else call("Agent", description="Play", prompt="SUBTASK", model=alias)
        )

    provider.script = script
    runtime = open_study(harness=harness("claude-code"))
    episode = episodes(runtime, Split.ID)[0]
    assert play_episode(runtime, episode).end_reason == "finished"
    replies = [e for e in journal.read(runtime.folder.journal(episode)) if isinstance(e, Reply)]
    assert {c.name for reply in replies for c in reply.tool_calls} == {"Agent", "Bash"}
    assert sum(reply.bill.cost_usd for reply in replies) == pytest.approx(sum(provider.charges))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "name", "effort", "thinking"),
    [
        ("claude-code", "claude-sonnet-5-5", "none", {"type": "disabled"}),
        ("claude-code", "claude-sonnet-5-5", "low", {"type": "adaptive", "display": "summarized"}),
        ("codex", "gpt-5.5", "low", None),
    ],
)
def test_the_agents_under_real_model_names(open_study, provider, kind, name, effort, thinking):
    provider.script = lambda prompt: shell(prompt, PLAY_OUT)
    runtime = open_study(harness=harness(kind), model={"name": name}, actor={"effort": effort})
    assert play_episode(runtime, episodes(runtime, Split.ID)[0]).end_reason == "finished"
    assert (provider.bodies[0]["model"], provider.bodies[0].get("thinking")) == (name, thinking)


@pytest.mark.slow
def test_codex_on_a_newer_model_keeps_its_header_and_a_cut_reply_is_explained(open_study, provider):
    provider.script = lambda prompt: Answer(Say("I was about to"), truncated=True)
    runtime = open_study(harness=harness("codex"), model={"name": "gpt-6-sol"})
    with pytest.raises(Fault, match=r"cut off at model\.max_output_tokens = 4000"):
        play_episode(runtime, episodes(runtime, Split.ID)[0])
    assert provider.headers[0]["x-openai-internal-codex-responses-lite"] == "true"
    assert provider.bodies[0]["input"][0]["type"] == "additional_tools"


@pytest.mark.slow
def test_claude_code_can_read_a_pdf(open_study, provider, tmp_path):
    Figure().savefig(tmp_path / "page.pdf")
    steps = [call("Read", file_path="/inventory/page.pdf"), call("Bash", command=PLAY_OUT)]
    provider.script = in_turn(*steps, Say("Done."))
    runtime = open_study(harness=harness("claude-code"), start_from=[str(tmp_path / "page.pdf")])
    assert play_episode(runtime, episodes(runtime, Split.ID)[0]).end_reason == "finished"
    assert "application/pdf" in json.dumps(provider.bodies[1])
