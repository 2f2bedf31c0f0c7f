"""What holds for every harness. The coding agents are the real programs."""

import pytest

from plasticity.core.errors import BudgetStop, Fault
from plasticity.core.records import Reply, ToolResult
from plasticity.core.terms import EndReason, Split
from plasticity.play.episode import play_episode
from plasticity.storage import journal
from tests.support.harnesses import KINDS, PLAY_OUT, commands, harness, heard, shell
from tests.support.provider import Answer, Raw
from tests.support.studies import episodes, query, run_loop, tickets, value

pytestmark = pytest.mark.parametrize("kind", KINDS)
FIRST_MOVE = "game python 'submit_action(get_legal_actions()[0])'"


def first(runtime):
    return episodes(runtime, Split.ID)[0]


def test_a_game_is_played_recorded_and_billed(kind, open_study, provider):
    provider.script = commands(["game view", PLAY_OUT])
    runtime = open_study(harness=harness(kind))
    assert play_episode(runtime, first(runtime)).end_reason is EndReason.FINISHED
    events = journal.read(runtime.folder.journal(first(runtime)))
    replies = [event for event in events if isinstance(event, Reply)]
    results = [event for event in events if isinstance(event, ToolResult)]
    assert [r.tool_calls[0].id for r in replies] == [result.tool_call_id for result in results]
    assert "Legal actions:" in results[0].content
    assert len(provider.charges) == 2
    assert runtime.ledger.totals().billed_usd == pytest.approx(sum(provider.charges))


def test_only_the_gateway_has_the_key_and_nothing_else_leaks_in(
    kind, open_study, provider, monkeypatch, tmp_path
):
    monkeypatch.setenv("MADE_UP_KEY", "sk-made-up-0123456789")
    monkeypatch.setenv("HOME", str(tmp_path))
    for path in (".claude/CLAUDE.md", ".codex/AGENTS.md", "CLAUDE.md"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text("THE USER'S OWN RULE")
    port = provider.url.split(":")[2].split("/")[0]
    look = (
        "env; ls ~/left $SCRATCH/left; touch ~/left $SCRATCH/left $INVENTORY/new; bash -c ':"
        f" </dev/tcp/127.0.0.1/{port}'"
    )
    provider.script = commands([look, PLAY_OUT])
    runtime = open_study(harness=harness(kind), model={"api_key_env": "MADE_UP_KEY"})
    for episode in episodes(runtime, Split.ID):
        play_episode(runtime, episode)
    last = heard(provider.prompts[-1])
    assert last.count("No such file") == 2
    assert "Read-only file system" in last and "Connection refused" in last
    assert "sk-made-up" not in last and "OWN RULE" not in last
    assert all("sk-made-up" in str(headers) for headers in provider.headers)


def test_the_call_limit_is_a_forfeit(kind, open_study, provider):
    provider.script = lambda prompt: shell(prompt, "game view")
    runtime = open_study(harness=harness(kind), actor={"max_calls": 3})
    ended = play_episode(runtime, first(runtime))
    assert (ended.end_reason, ended.score, len(provider.charges)) == (EndReason.BUDGET, 0, 3)


def test_giving_up_twice_is_a_forfeit(kind, open_study, provider):
    provider.script = commands([])
    runtime = open_study(harness=harness(kind))
    assert play_episode(runtime, first(runtime)).end_reason is EndReason.NO_ACTION
    assert len(provider.charges) == 2


def test_the_cap_stops_it_unscored(kind, open_study, provider):
    runtime = open_study(harness=harness(kind), budget_usd=0.01)
    with pytest.raises(BudgetStop):
        play_episode(runtime, first(runtime))
    assert not provider.bodies and not journal.ending(runtime.folder.journal(first(runtime)))


def test_an_outage_is_a_fault_and_a_resume_keeps_moves_and_money(kind, open_study, provider):
    provider.script = lambda p: Raw(500, {"error": "down"}) if p.said[1:] else shell(p, FIRST_MOVE)
    runtime = open_study(harness=harness(kind), model={"retries": 0})
    with pytest.raises(Fault, match="down"):
        play_episode(runtime, first(runtime))
    [before] = [
        e.move for e in journal.read(runtime.folder.journal(first(runtime))) if e.type == "acted"
    ]
    provider.script = lambda prompt: shell(prompt, PLAY_OUT)
    runtime = open_study(harness=harness(kind), model={"retries": 0})
    assert play_episode(runtime, first(runtime)).end_reason is EndReason.FINISHED
    [game] = query(runtime.folder.root, "SELECT moves FROM games")
    assert game["moves"][0]["action"] == before.action != game["moves"][1]["action"]
    assert value(runtime.folder.root, "SELECT sum(cost_usd) FROM calls") == pytest.approx(
        sum(provider.charges)
    )


def test_a_broken_stream_is_asked_for_again(kind, open_study, provider):
    breaks = ["drop" if kind == "command" else "cut"]
    provider.script = lambda p: Answer(shell(p, PLAY_OUT), breaks=breaks.pop() if breaks else None)
    runtime = open_study(harness=harness(kind))
    assert play_episode(runtime, first(runtime)).end_reason is EndReason.FINISHED
    assert runtime.ledger.totals().unanswered_usd >= provider.charges[0]


def test_a_rule_from_reflection_reaches_the_next_prompt(kind, open_study, provider, tmp_path):
    rule = "Tickets about atlas belong to the Partners team."
    learn = (
        f"grep -q 'right answer' $EVIDENCE/summary.md && echo {rule} > $INVENTORY/instructions.md"
    )
    provider.script = commands(["game submit_action No such team"], [f"{learn}; validate"])
    cases = tickets(tmp_path / "c.csv") | {"train": 1, "id": 1}
    runtime = open_study(harness=harness(kind), environment=cases)
    run_loop(runtime)
    assert rule not in heard(provider.prompts[0]) and rule in heard(provider.prompts[-1])
    assert any("The inventory is valid." in prompt.said[-1] for prompt in provider.prompts)
    assert value(runtime.folder.root, "SELECT list(DISTINCT answer) FROM cases") == ["No such team"]
    assert value(runtime.folder.root, "SELECT harness FROM runs") == kind
