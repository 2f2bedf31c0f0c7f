"""The executor that shows each section as a Prefect flow, and each step as a task."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import flow, tags
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.exceptions import Pause
from prefect.runtime import flow_run
from prefect.task_runners import ThreadPoolTaskRunner

from plasticity.core.errors import Fault, Interrupted, PlasticityError
from plasticity.flows import cluster, work_pool
from plasticity.flows.approval import approval_flow
from plasticity.flows.supervising import PAUSED, supervised
from plasticity.learning import loop
from plasticity.play.player import Player
from plasticity.runtime.context import Runtime
from plasticity.runtime.executor import Step, T, Wait, Work, batched, stop_unless_fault
from plasticity.tasks.steps import task_for
from plasticity.tasks.stops import reason_in, state_for
from plasticity.tasks.workers import study_at
from plasticity.util.stop_signal import StopSignal

# A task costs Prefect more than a short episode costs to play, so many episodes share one.
MOST_SINGLE_TASKS, BATCH = 40, 100
# What this thread last waited for. The UI draws an arrow from there to the thread's next step.
_upstream: ContextVar[Sequence[Any]] = ContextVar("upstream", default=())
# Dask sends a task's flow to the workers too, so the flow must not hold the open study.
_section: ContextVar[Work] = ContextVar("section")


def run_section() -> Any:
    return _section.get()()


class PrefectExecutor:
    overlaps = can_ask = True

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._study, self._root = runtime, runtime.study, str(runtime.folder.root)
        self._deploying = threading.Lock()
        self._deployment: UUID | None = None

    def start(self, steps: Sequence[Step[object]]) -> Wait:
        has_short_steps = self._study.environment.traits.has_plain_answers
        if has_short_steps or (len(steps) > MOST_SINGLE_TASKS and not self._study.dask):
            steps = batched(steps, max(BATCH, self._study.concurrency))
        futures = [task_for(s.kind, s.tag).submit(self._root, s.title, s.work) for s in steps]

        def wait() -> list[BaseException]:
            errors = []
            for future in futures:
                if self._study.dask:
                    cluster.wait(future, self._runtime.stop)
                future.wait()
                outcome = reason_in(future.state) or future.result(raise_on_failure=False)
                if isinstance(outcome, BaseException):
                    stop_unless_fault(self._runtime.stop, outcome)
                    errors.append(outcome)
            _upstream.set([future for future in futures if future.state.is_completed()])
            return errors

        return wait

    def run(self, step: Step[T]) -> T:
        task: Any = task_for(step.kind, step.tag)
        state = task(self._root, step.title, step.work, wait_for=_upstream.get(), return_state=True)
        result: T = outcome_of(state, self._runtime.stop)
        _upstream.set([state])
        return result

    def section(self, kind: str, title: str, work: Work, tag: str | None = None) -> None:
        dask, threads = self._study.dask, self._study.concurrency
        runner = cluster.runner(dask) if dask else ThreadPoolTaskRunner[Any](threads)

        stop, is_top = self._runtime.stop, not flow_run.id

        def guarded() -> None:
            with stop.on_error():
                work()

        def in_flow() -> Any:
            _upstream.set(())
            with tags(*filter(None, [tag])):
                return (
                    supervised(self._runtime, guarded) if is_top else ending_in_a_state(stop, work)
                )

        _section.set(in_flow)
        as_flow = flow(name=kind, flow_run_name=title, task_runner=runner, persist_result=False)
        with tags(self._study.slug), suppress(Pause):
            outcome_of(as_flow(run_section)(return_state=True), stop)
            return
        stop.set(Interrupted(PAUSED))
        stop.check()

    def lineage(self, run_id: str, work: Work) -> None:
        given = {"folder": self._root, "run_id": run_id, "lease": self._runtime.lease.token}
        if pool := self._study.work_pool:
            with self._deploying:
                self._deployment = self._deployment or work_pool.deploy(lineage_flow, pool)
            work_pool.run(self._deployment, run_id, given, self._runtime.stop)
        else:
            outcome_of(lineage_flow(**given, return_state=True), self._runtime.stop)

    def approves(self, title: str, question: Path) -> bool:
        state = approval_flow(self._root, title, str(question), return_state=True)
        return bool(outcome_of(state, self._runtime.stop))

    def show(self, markdown: Callable[[], str]) -> None:
        create_markdown_artifact(markdown())


def outcome_of(state: State[Any], stop: StopSignal) -> Any:
    """Return the result of a flow or a task, or raise the error that its state stands for."""
    if reason := reason_in(state):
        stop.set(reason)
    if not state.is_completed() and not isinstance(state.data, Fault):
        stop.check()
    # Inside a running event loop, as in a notebook, Prefect would otherwise return a coroutine.
    return state.result(_sync=True)  # type: ignore[call-overload]


def ending_in_a_state(stop: StopSignal, work: Work) -> State[Any] | None:
    """Do a subflow's work. If that fails, stop the whole run."""
    try:
        with stop.on_error():
            work()
    except PlasticityError as error:
        return state_for(stop.reason or error)
    return None


@flow(name="lineage", flow_run_name="{run_id}", persist_result=False)
def lineage_flow(folder: str, run_id: str, lease: str) -> Any:
    """Run one lineage. A work pool may start this flow on another machine."""
    runtime = study_at(folder)
    if runtime.lease.token != lease:
        raise PlasticityError("The run that asked for this lineage has ended.")
    player = Player(runtime, PrefectExecutor(runtime))
    with tags(run_id):
        return ending_in_a_state(runtime.stop, partial(loop.run_lineage, player, run_id))
