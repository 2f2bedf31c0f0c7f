"""The reservation must cover the bill, and no two processes may make one at once."""

import fcntl
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from plasticity.config.prices import Price, Tariff
from plasticity.core.errors import Fault
from plasticity.core.records import Reply, Settlement, ToolResult, Usage
from plasticity.models import prices
from plasticity.models.client import most_input_tokens
from plasticity.scripted.messages import Say
from tests.support.provider import Raw, in_turn


def test_the_worst_prompt_is_all_written_to_the_cache():
    tariff = Tariff(price=Price(input=2, output=10), source="study")
    assert prices.worst_case_usd(tariff, 1_000_000, 100_000) == pytest.approx(2.5 + 1)


def test_a_long_tool_result_counts_towards_the_next_prompt():
    bill = Settlement(call_id="a", cost_usd=0, usage=Usage(input_tokens=500, output_tokens=100))
    messages = [Reply(bill=bill), ToolResult(tool_call_id="t", content="é" * 10_000)]
    assert most_input_tokens(messages, request_bytes=0) >= 600 + 20_000


@pytest.mark.parametrize(("status", "cost"), [(503, 0), (504, None)])
def test_a_gateway_that_gave_up_waiting_may_have_been_billed(connect, provider, status, cost):
    provider.script = in_turn(Raw(status, {"error": "no"}))
    with pytest.raises(Fault):
        (caller := connect(retries=0))()
    assert [bill.cost_usd for bill in caller.bills] == [cost]


def test_no_call_is_sent_while_another_process_holds_the_ledger(connect, provider):
    provider.script, caller = in_turn(Say("Hello")), connect()
    with ThreadPoolExecutor() as pool, caller.client.ledger.path.open("ab") as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        calling = pool.submit(caller)
        assert not wait([calling], timeout=1).done and not provider.bodies
    assert calling.result().content == "Hello"
