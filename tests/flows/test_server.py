from concurrent.futures import ThreadPoolExecutor

import pytest

from plasticity.flows import server
from tests.support.studies import cli


@pytest.mark.slow
def test_tasks_that_start_while_the_server_writes_are_not_turned_away():
    cli("ui")

    def ask(number):
        if number % 2:
            return client.post("/flows/", json={"name": f"busy-{number}"})
        tags = {"names": ["tag:hex"], "slots": 1}
        return client.post("/v2/concurrency_limits/increment-with-lease", json=tags)

    with (
        server.client(server.recorded()) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        assert {reply.status_code for reply in pool.map(ask, range(100))} == {200, 201}
