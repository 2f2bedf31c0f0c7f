"""What every task shares."""

from typing import Any

from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State

from plasticity.core.errors import Fault


def is_passing_fault(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, Fault) and state.data.retry


# The journal is what makes a task resumable. A Prefect cache would also merge repeats.
POLICY: dict[str, Any] = {
    "cache_policy": NO_CACHE,
    "persist_result": False,
    "retries": 2,
    "retry_delay_seconds": [1, 4],
    "retry_jitter_factor": 0.5,
    "retry_condition_fn": is_passing_fault,
}
