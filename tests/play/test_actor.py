import itertools
import re

import pytest

from plasticity.core.errors import ContextOverflow, Fault
from plasticity.core.records import Acted
from plasticity.core.terms import Split
from plasticity.play.episode import play_episode
from plasticity.scripted.learner import UNAIDED
from plasticity.scripted.messages import Say, call
from plasticity.storage import journal
from tests.support.caching import input_cost_of_a_game
from tests.support.provider import Answer, Raw, in_turn
from tests.support.studies import episodes, query, value

WHOLE_GAME = call("python", code=UNAIDED)
DOWN = Raw(500, {"error": "down"})
OVERFLOW = Raw(400, {"error": {"code": "context_length_exceeded"}})


def first_legal(prompt):
    return call(
        "submit_action", action=re.findall(r"Legal actions: (\w+)", "".join(prompt.said))[-1]
    )


def then(*answers):
    pending = list(answers)
    return lambda prompt: pending.pop(0) if pending else first_legal(prompt)


def episode(runtime):
    return episodes(runtime, Split.TRAIN)[0]


def play(runtime):
    return play_episode(runtime, episode(runtime))


@pytest.mark.parametrize("api", ["chat", "anthropic", "responses"])
def test_a_game_move_by_move_in_a_conversation_that_only_grows(open_study, provider, api):
    provider.script = first_legal
    assert play(open_study(model={"api": api})).end_reason == "finished"
    histories = [body.get("messages") or body["input"] for body in provider.bodies]
    assert all(b[: len(a)] == a for a, b in itertools.pairwise(histories))
    assert len({str(body["tools"]) for body in provider.bodies}) == 1
    assert "Model calls left: 31." in provider.prompts[1].said[-1]


def test_mistakes_go_back_as_errors_and_play_continues(open_study, provider):
    broken = [
        Say("", (("bash", text),)) for text in ('{"path": "a', "[1]", "null", '{"command": 3}')
    ]
    illegal = [call("submit_action", action="z9"), call("python", code="submit_action('')")]
    provider.script = then(*broken, call("nonsense", x="1"), *illegal, WHOLE_GAME)
    runtime = open_study()
    assert play(runtime).end_reason == "finished"
    [game] = query(runtime.folder.root, "FROM games")
    assert [m["is_error"] for m in game["messages"] if m["role"] == "tool"] == [True] * 7 + [False]
    assert (game["invalid_submissions"], game["model_calls"]) == (2, 8)
    assert game["moves"][1]["before"][:-2] == game["opening"]


def test_the_analysis_board_never_touches_the_game(open_study, provider):
    code = (
        "n = len(get_legal_actions()); me = current_player()\n"
        "apply_action(get_legal_actions()[0])\n"
        "print(n - len(game_api['get_legal_actions']()), current_player() != me)\n"
        "undo_action(); undo_action()"
    )
    provider.script = then(call("python", code=code), WHOLE_GAME)
    play(open_study())
    assert re.match(r"1 True\n.*Real moves are final", provider.prompts[1].said[-1], re.DOTALL)


@pytest.mark.parametrize(("strict", "calls"), [(False, 2), (True, 1)])
def test_a_reply_without_a_tool_call_gets_one_reminder(open_study, provider, strict, calls):
    provider.script = in_turn(Say("I would play c3."))
    ended = play(open_study(actor={"strict": strict}))
    assert (ended.end_reason, ended.score, ended.winner, len(provider.bodies)) == (
        "no_action",
        0,
        None,
        calls,
    )


def test_nothing_in_a_cut_off_reply_is_run(open_study, provider):
    provider.script = in_turn(Answer(WHOLE_GAME, truncated=True))
    runtime = open_study()
    assert play(runtime).end_reason == "no_action"
    assert query(runtime.folder.root, "SELECT moves, truncated_replies n FROM games") == [
        {"moves": [], "n": 2}
    ]


def test_running_out_of_calls(open_study, provider):
    provider.script = in_turn(call("bash", command="true"))
    assert play(open_study(actor={"max_calls": 3})).end_reason == "budget"
    assert len(provider.bodies) == 3


@pytest.mark.parametrize(
    ("after", "reason"), [("recover", "finished"), ("ignore", "timeout"), ("again", "timeout")]
)
def test_timeout_recovery(open_study, provider, after, reason):
    hang = call("python", code="while True: pass")

    def script(prompt):
        turn = len(prompt.said)
        if turn == 1 or (turn == 3 and after == "again"):
            return hang
        return WHOLE_GAME if after == "ignore" else first_legal(prompt)

    provider.script = script
    assert play(open_study(actor={"tool_timeout_s": 0.3})).end_reason == reason
    assert "must play a legal action with submit_action" in provider.prompts[1].said[-1]


def test_an_overflow_goes_on_in_a_new_conversation(open_study, provider):
    provider.script = then(call("bash", command="echo long"), OVERFLOW, WHOLE_GAME)
    assert play(open_study()).end_reason == "finished"
    [fresh] = provider.prompts[2].said
    assert "started again" in fresh and "Legal actions:" in fresh


def test_an_overflow_that_nothing_can_shorten_is_a_fault(open_study, provider):
    provider.script = in_turn(OVERFLOW)
    runtime = open_study()
    with pytest.raises(ContextOverflow, match="context overflow"):
        play(runtime)
    assert len(provider.bodies) == 1 and not query(runtime.folder.root, "FROM games")


def test_a_resume_repeats_no_paid_call_and_says_that_state_was_lost(open_study, provider):
    provider.script = then(
        call("python", code="x = submit_action(get_legal_actions()[0])"), DOWN, WHOLE_GAME
    )
    with pytest.raises(Fault):
        play(open_study(model={"retries": 0}))
    runtime = open_study(model={"retries": 0})
    assert play(runtime).end_reason == "finished"
    assert "state was lost" in provider.prompts[-1].said[-1]
    assert len(provider.charges) == value(runtime.folder.root, "SELECT model_calls FROM games") == 2
    play(runtime)
    assert len(provider.bodies) == 3


def test_a_kill_after_any_journal_line_gives_the_same_game(open_study, provider):
    loop = "while get_legal_actions(): submit_action(get_legal_actions()[-1])"
    provider.script = lambda p: first_legal(p) if len(p.said) < 3 else call("python", code=loop)
    runtime = open_study()
    play(runtime)
    path = runtime.folder.journal(episode(runtime))
    lines = path.read_bytes().splitlines(keepends=True)
    moves = [event.move for event in journal.read(path) if isinstance(event, Acted)]
    for kept in range(len(lines)):
        path.write_bytes(b"".join(lines[:kept]) + lines[kept][:20])
        play(runtime)
        assert [event.move for event in journal.read(path) if isinstance(event, Acted)] == moves


def test_a_reply_that_was_journalled_but_not_settled_is_settled_on_resume(open_study, provider):
    provider.script = in_turn(WHOLE_GAME)
    runtime = open_study()
    play(runtime)
    for path, kept in ((runtime.folder.journal(episode(runtime)), 4), (runtime.folder.ledger, 1)):
        path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:kept]))
    runtime = open_study()
    play(runtime)
    assert [row["cost_usd"] for row in query(runtime.folder.root, "FROM calls")] == pytest.approx(
        provider.charges
    )


def test_repeats_are_asked_anew(open_study, provider):
    provider.script = lambda prompt: call("python", f"reply {len(provider.bodies)}", code=UNAIDED)
    runtime = open_study(environment={"id": 1, "held_out": "fixed", "baseline_multiple": 5})
    for repeat in episodes(runtime, Split.ID):
        play_episode(runtime, repeat)
    counts = "SELECT count(DISTINCT item_id) items, count(DISTINCT messages[3].content) replies"
    assert query(runtime.folder.root, f"{counts} FROM games") == [{"items": 1, "replies": 5}]


def test_an_outage_gives_calls_back_once(open_study, provider):
    provider.script = then(call("python", code="x = 1"), DOWN, DOWN, DOWN, WHOLE_GAME)
    runtime = open_study(model={"retries": 0})
    for _ in range(3):
        with pytest.raises(Fault):
            play(runtime)
    play(runtime)
    assert provider.prompts[-1].said[-1].endswith("Model calls left: 33.")


def test_a_turn_that_overflows_twice_is_a_fault_and_not_a_forfeit(open_study, provider):
    provider.script = lambda p: OVERFLOW if len(p.said) > 1 else call("bash", command="echo long")
    with pytest.raises(ContextOverflow):
        play(open_study())
    assert len(provider.charges) == 2


def test_a_conversation_that_was_turned_down_is_not_sent_again(open_study, provider):
    provider.script = then(call("bash", command="true"), Raw(403, {"error": "flagged"}), WHOLE_GAME)
    runtime = open_study()
    with pytest.raises(Fault):
        play(runtime)
    assert play(runtime).end_reason == "finished" and len(provider.prompts[-1].said) == 1


def test_a_long_game_reads_most_of_its_input_from_the_cache(open_study, provider):
    runtime = open_study(model={"api": "anthropic"}, actor={"max_calls": 30})
    billed = input_cost_of_a_game(runtime, provider)
    assert billed <= 0.25 * value(runtime.folder.root, "SELECT sum(learning_cost_usd) FROM calls")
