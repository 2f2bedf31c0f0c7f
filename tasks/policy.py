"""What every task shares."""

from typing import Any

from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State

from plasticity.runtime.executor import RETRY_DELAYS_S, is_passing_fault


def should_retry(task: Any, task_run: Any, state: State[Any]) -> bool:
    return is_passing_fault(state.data)


# The journal is what makes a task resumable. A Prefect cache would also merge repeats.
POLICY: dict[str, Any] = {
    "cache_policy": NO_CACHE,
    "persist_result": False,
    "retries": len(RETRY_DELAYS_S),
    "retry_delay_seconds": list(RETRY_DELAYS_S),
    "retry_jitter_factor": 0.5,
    "retry_condition_fn": should_retry,
}
