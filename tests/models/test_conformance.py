"""Every model API passes this suite."""

import json

import pytest

from plasticity.core.errors import BadInput, BudgetStop, ContextOverflow, Fault
from plasticity.core.records import ToolResult, Usage, UserMessage
from plasticity.scripted.messages import Say, call
from tests.support.provider import Answer, Raw, in_turn
from tests.support.wires import SIGNATURE, WIRES

GOOD = call("bash", "Hello", command="ls")


@pytest.fixture(params=WIRES)
def api(request):
    return request.param


def results(reply):
    return [ToolResult(tool_call_id=each.id, content="done") for each in reply.tool_calls]


@pytest.mark.parametrize("stream", [True, False])
def test_reply_and_one_price_class_for_each_token(connect, provider, api, stream):
    usage = Usage(
        input_tokens=10_000, cached_input_tokens=7000, cache_write_tokens=1000, output_tokens=500
    )
    say = Say("Hi 😀", (("bash", '{"command": "ls"}'), ("python", '{"code": "1"}')), "Hm")
    provider.script = in_turn(Answer(say, usage))
    reply = connect(api=api, stream=stream)()
    assert (reply.content, reply.thinking, reply.truncated) == ("Hi 😀", "Hm", False)
    assert [(c.name, c.args) for c in reply.tool_calls] == [
        ("bash", {"command": "ls"}),
        ("python", {"code": "1"}),
    ]
    assert reply.bill.usage == usage
    assert reply.bill.cost_usd == pytest.approx(0.004 + 0.0014 + 0.0025 + 0.004)
    assert reply.bill.undiscounted_usd == pytest.approx(0.02 + 0.004)
    assert reply.bill.model == "acme/fake"


@pytest.mark.parametrize("stream", [True, False])
def test_thinking_goes_back_intact_and_history_only_grows(connect, provider, api, stream):
    provider.script = in_turn(Say("", GOOD.calls, thinking="Private thoughts"))
    ask = connect(api=api, stream=stream)
    reply = ask(effort="high")
    ask(reply, *results(reply), effort="high")
    first, second = (body.get("messages") or body["input"] for body in provider.bodies)
    assert second[: len(first)] == first
    assert SIGNATURE in json.dumps(second) and "Private thoughts" in json.dumps(second)
    assert '"high"' in json.dumps(provider.bodies[0])


@pytest.mark.parametrize("arguments", ['{"path": "a', "[1]", "null", '{"a":' * 5000])
def test_malformed_arguments_never_go_back(connect, provider, api, arguments):
    provider.script = in_turn(Say("", (("bash", arguments),)), GOOD)
    ask = connect(api=api)
    reply = ask()
    assert reply.tool_calls[0].args == {}
    assert ask(reply, *results(reply)).content == "Hello"
    assert json.dumps(arguments) not in json.dumps(provider.bodies[1]).replace(
        '"content": null', ""
    )


def test_an_empty_reply_that_was_cut_off_is_charged_and_can_be_continued(connect, provider, api):
    provider.script = in_turn(Answer(Say(thinking="Long"), truncated=True), GOOD)
    ask = connect(api=api)
    reply = ask()
    assert reply.truncated and reply.bill.truncated and reply.bill.cost_usd > 0
    assert ask(reply, UserMessage(content="again")).content == "Hello"


@pytest.mark.parametrize("breaks", ["cut", "error", "drop"])
def test_a_broken_stream_is_retried_and_possibly_billed(connect, provider, api, breaks):
    provider.script = in_turn(Answer(GOOD, breaks=breaks), GOOD)
    ask = connect(api=api)
    assert ask().content == "Hello"
    assert [bill.cost_usd is None for bill in ask.bills] == [True, False]
    assert ask.client.ledger.totals().committed_usd >= sum(provider.charges)


def test_the_deadline_covers_the_whole_call(connect, provider, api):
    provider.script = in_turn(Answer(GOOD, drip_s=0.2))
    with pytest.raises(Fault, match="timeout_s"):
        connect(api=api, timeout_s=0.4, retries=0)()


def test_a_lone_surrogate_is_replaced_and_emoji_are_kept(connect, provider, api):
    provider.script = in_turn(Say("a\ud83d b 😀", (("bash", '{"command": "\\ud83d"}'),)))
    ask = connect(api=api)
    reply = ask()
    assert (reply.content, reply.tool_calls[0].args) == ("a\ufffd b 😀", {"command": "\ufffd"})
    reply.model_dump_json()
    ask(reply, *results(reply))


def test_a_bad_key_stops_everything_at_once_and_is_never_repeated(
    connect, provider, api, monkeypatch
):
    monkeypatch.setenv("FAKE_KEY", "canary-key-0000")
    provider.script = in_turn(Raw(401, {"error": {"message": "bad key canary-key-0000"}}))
    ask = connect(api=api, api_key_env="FAKE_KEY")
    for _ in range(2):
        with pytest.raises(BadInput, match="refused the API key") as error:
            ask()
    assert len(provider.bodies) == 1
    assert "canary-key-0000" in str(provider.headers[0])
    assert "canary" not in str(error.value) + ask.client.ledger.path.read_text()


@pytest.mark.parametrize(
    ("status", "error", "raised"),
    [
        (402, {"message": "Insufficient credits"}, BudgetStop),
        (429, {"code": "insufficient_quota", "message": "You exceeded your quota"}, BudgetStop),
        (400, {"message": "You have reached your specified API usage limits"}, BudgetStop),
        (400, {"message": "Your credit balance is too low"}, BudgetStop),
        (400, {"code": "context_length_exceeded", "message": "no"}, ContextOverflow),
        (400, {"message": "prompt is too long: 300000 tokens"}, ContextOverflow),
        (404, {"message": "no such model"}, BadInput),
        (403, {"message": "flagged by moderation"}, Fault),
    ],
)
def test_what_cannot_pass_is_not_sent_again(connect, provider, api, status, error, raised):
    provider.script = in_turn(Raw(status, {"error": error}))
    ask = connect(api=api)
    with pytest.raises(raised) as caught:
        ask()
    assert type(caught.value) is raised
    assert [bill.cost_usd for bill in ask.bills] == [0]
