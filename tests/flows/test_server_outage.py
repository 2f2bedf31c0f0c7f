"""The Prefect server is no single point of failure. Each test has a server of its own to kill."""

import os
import subprocess
import time

import pytest

from plasticity.flows import server
from plasticity.scripted import learner
from tests.support.paired import ticket_study
from tests.support.provider import Answer
from tests.support.studies import COMMAND, cli, until, value

pytestmark = pytest.mark.slow


def test_a_killed_server_is_started_again_and_the_study_goes_on(tmp_path, provider, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    provider.script = lambda prompt: Answer(learner.respond(prompt), delay_s=0.3)
    study = ticket_study(tmp_path, provider.url, 60, {"train": 6, "id": 12}, checkpoints=2)
    # Nothing listens at this proxy, so any request that went through it would fail.
    env = os.environ | {"HTTP_PROXY": "http://127.0.0.1:9", "no_proxy": "", "NO_PROXY": ""}
    with subprocess.Popen(
        [*COMMAND, "run", study, "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        env=env,
    ) as run:
        try:
            # The 18 calls of checkpoint 0 do not wait for the server.
            until(lambda: len(provider.charges) > 20, 200)
            server.recorded().process().kill()
            said = run.communicate(timeout=300)[1]
        finally:
            run.kill()
            pruned = cli("ui", "--prune").stdout
    assert run.returncode == 0, said
    assert said.count("The Prefect server is not answering") == 1 and len(said) < 2000, said
    assert value(tmp_path / "out", "SELECT count(*) FROM games") == len(provider.charges) == 54
    assert "frees" in pruned and not list(tmp_path.glob("prefect/plasticity/prefect.db*"))


def test_a_run_waits_for_the_users_own_server_to_come_back(tmp_path, provider, monkeypatch):
    # The run has another PREFECT_HOME, so to it this server is the user's own.
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "theirs"))
    url = server.launch().api_url
    provider.script = lambda prompt: Answer(learner.respond(prompt), delay_s=0.3)
    study = ticket_study(tmp_path, provider.url, 60, {"train": 6, "id": 12}, checkpoints=2)
    until(lambda: server.answers(url), 200)
    with subprocess.Popen(
        [*COMMAND, "run", study, "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        env=os.environ
        | {"PREFECT_HOME": str(tmp_path / "ours"), "PREFECT_API_URL": url}
        | {"PREFECT_API_AUTH_STRING": server.password()},
    ) as run:
        try:
            until(lambda: len(provider.charges) > 8, 200)
            server.recorded().process().kill()
            time.sleep(5)
            assert server.launch().api_url == url
            said = run.communicate(timeout=300)[1]
        finally:
            run.kill()
            server.stop()
    assert run.returncode == 0 and "Waiting for it." in said and len(said) < 2000, said
    assert value(tmp_path / "out", "SELECT count(*) FROM games") == len(provider.charges) == 54
