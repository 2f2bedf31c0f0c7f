"""An agent that tires of waiting and sends its request again pays once."""

import threading
from contextlib import suppress

import httpx
import pytest

import plasticity
from plasticity.harnesses import gateway_http
from plasticity.scripted.messages import Say
from tests.support.provider import Answer, Raw, in_turn
from tests.support.studies import table, tickets


@pytest.mark.parametrize(
    "first",
    [Raw(429, {"error": "Slow down."}, {"Retry-After": 1}), Answer(Say("Billing"), delay_s=1)],
)
def test_only_one_copy_is_paid_for(first, tmp_path, provider, monkeypatch):
    def agent(task):
        body = {"model": task.model, "messages": [{"role": "user", "content": task.input}]}
        with httpx.Client(headers={"x-api-key": task.api_key}, verify=False) as http:
            if not provider.bodies:
                with suppress(httpx.ReadTimeout):
                    http.post(f"{task.base_url}/chat/completions", json=body, timeout=0.3)
            reply = http.post(f"{task.base_url}/chat/completions", json=body, timeout=30)
        return reply.json()["choices"][0]["message"]["content"]

    monkeypatch.setattr(gateway_http, "LEAST_PATIENCE_S", 0)
    provider.script = in_turn(first, Say("Billing"))
    cases = tickets(tmp_path / "c.csv", 15) | {"train": 1, "id": 1}
    study = table(provider.url, environment=cases, checkpoints=0, concurrency=1)
    study["model"]["outage_wait_s"] = 60
    plasticity.run(study, tmp_path / "out", agent=agent)
    assert len(provider.charges) == 2


def test_the_gateway_closes_where_a_shutdown_wakes_nobody(monkeypatch):
    monkeypatch.setattr(gateway_http.socket.socket, "shutdown", lambda *_: None)
    before = set(threading.enumerate())
    with gateway_http.serving_on_host(lambda exchange: None, "key"):
        [accepting] = set(threading.enumerate()) - before
    assert not accepting.is_alive()
