"""What every flow that spends money shares: where its tasks run, and one way to stop."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, ParamSpec

from prefect import Flow, tags
from prefect.futures import PrefectFuture
from prefect.runtime import flow_run
from prefect.task_runners import ThreadPoolTaskRunner

from plasticity.core.errors import Fault, Interrupted, PlasticityError
from plasticity.flows import abandoned, cluster
from plasticity.runtime.context import Runtime, as_stop_reason
from plasticity.tasks.workers import study_at

P = ParamSpec("P")


def with_runner(flow: Flow[P, None], runtime: Runtime) -> Flow[P, None]:
    """The flow's tasks run on the study's Dask cluster, or else in threads."""
    if runtime.study.dask:
        return flow.with_options(task_runner=cluster.runner(runtime.study.dask))
    return flow.with_options(task_runner=ThreadPoolTaskRunner[Any](runtime.study.concurrency))


@contextmanager
def stopping_all(runtime: Runtime) -> Iterator[None]:
    """An error here stops every other thread too, so that nothing goes on spending."""
    try:
        yield
    except Exception as error:
        runtime.stop.set(as_stop_reason(error))
        raise
    except BaseException:
        runtime.stop.set(Interrupted("The run was cancelled."))
        raise


@contextmanager
def coordinating(folder: str) -> Iterator[Runtime]:
    """What a command's flow does first, in a folder that this process has opened."""
    runtime = study_at(folder)
    with stopping_all(runtime), tags(runtime.study.slug):
        if not flow_run.parent_flow_run_id:
            abandoned.take_over(runtime.folder)
        yield runtime


@contextmanager
def side_by_side(runtime: Runtime, most: int) -> Iterator[Callable[..., None]]:
    """Yields a function that starts a subflow in a thread. Leaving waits for all of them."""

    def run(subflow: Callable[..., object], *arguments: object) -> None:
        with stopping_all(runtime):
            subflow(*arguments)

    started = []
    with ThreadPoolExecutor(most) as pool, stopping_all(runtime):
        # The copied context is what makes Prefect show the subflow under its parent.
        yield lambda *call: started.append(pool.submit(copy_context().run, run, *call))
        for future in started:
            future.exception()
    if any(future.exception() for future in started):
        runtime.stop.check()


def wait_through_faults(runtime: Runtime, futures: Sequence[PrefectFuture[Any]]) -> None:
    """A fault leaves its episode unscored. Any other error stops the run."""
    for future in futures:
        if runtime.study.dask:
            cluster.wait(future, runtime.stop)
        outcome = future.result(raise_on_failure=False)
        if isinstance(outcome, BaseException) and not isinstance(outcome, Fault):
            runtime.stop.set(as_stop_reason(outcome))


def finish(runtime: Runtime, futures: list[PrefectFuture[Any]]) -> None:
    wait_through_faults(runtime, futures)
    failed = [future for future in futures if not future.state.is_completed()]
    if failed:
        runtime.stop.check()
        fault = failed[-1].result(raise_on_failure=False)
        raise PlasticityError(f"{len(failed)} of {len(futures)} tasks ended in a fault: {fault}")
