"""study → lineage → checkpoint → episodes and reflection."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from prefect import flow, tags
from prefect.artifacts import create_markdown_artifact
from prefect.futures import PrefectFuture
from prefect.runtime import flow_run

from plasticity.config.loader import load_study
from plasticity.config.settings import Adviser, Study
from plasticity.core.errors import PlasticityError
from plasticity.core.records import Arm, Episode, Split
from plasticity.flows import work_pool
from plasticity.flows.approval import approval_flow
from plasticity.flows.controls import ablate_flow
from plasticity.flows.coordination import (
    coordinating,
    side_by_side,
    stopping_all,
    wait_through_faults,
    with_runner,
)
from plasticity.learning import checkpoint as checkpoints
from plasticity.learning import reflector
from plasticity.learning.selection import decision
from plasticity.runtime.context import Runtime, open_at, open_runtime, recording_stop
from plasticity.storage import rounds
from plasticity.tasks.episodes import PLAY, draw_items, play_trial
from plasticity.tasks.reflection import advise, check_goal, reflect, validate
from plasticity.tasks.workers import fetch_keys, study_at
from plasticity.util import locks

POLL_S = 0.05
# Held-out play may go on while the next checkpoint trains, but lags by no more than that.
CHECKPOINTS_AT_ONCE = 2
BEFORE_THE_EDIT: tuple[Adviser, ...] = ("analyst", "planner")


def study_run_name() -> str:
    return f"study {Path(flow_run.parameters['out']).name}"


@flow(name="study", flow_run_name=study_run_name, persist_result=False)
def study_flow(study: str, out: str, no_sandbox: bool = False) -> None:
    """Start or resume a study.

    Args:
        study: Path of the study's TOML file.
        out: The folder for its results. Running again continues there, within the budget.
        no_sandbox: Let the model's code run unconfined on a machine that has no sandbox.
    """
    # The command line opens the study first, to refuse bad input early. A deployment has not.
    with (
        nullcontext()
        if open_at(out)
        else open_runtime(Path(out), with_keys(Path(study)), no_sandbox),
        coordinating(out) as runtime,
        recording_stop(runtime),
        tags(runtime.environment.kind),
    ):
        run_ids = list(runtime.study.runs())
        for run_id in run_ids:
            reflector.begin_lineage(runtime, run_id)
            # The goal may have changed, so the rule is asked again.
            runtime.folder.goal_met(run_id).unlink(missing_ok=True)
        run_lineages(runtime, run_ids)
        if retested := winners(runtime):
            retest = with_runner(ablate_flow, runtime).with_options(flow_run_name="retest")
            retest(str(runtime.folder.root), retested, [Arm.WITH, Arm.EMPTY], 1)


def with_keys(study_file: Path) -> Study:
    fetch_keys(study := load_study(study_file))
    return study


def run_lineages(runtime: Runtime, run_ids: Sequence[str]) -> None:
    pool = runtime.study.work_pool
    deployment = work_pool.deploy(lineage_flow, pool) if pool else None
    with side_by_side(runtime, len(run_ids)) as start:
        for run_id in run_ids:
            given = {
                "folder": str(runtime.folder.root),
                "run_id": run_id,
                "shift": runtime.shift.token,
            }
            if deployment:
                start(work_pool.run, deployment, run_id, given, runtime.stop)
            else:
                start(lineage_flow, *given.values())


@flow(name="lineage", flow_run_name="{run_id}", persist_result=False)
def lineage_flow(folder: str, run_id: str, shift: str) -> None:
    runtime = study_at(folder)
    if runtime.shift.token != shift:
        raise PlasticityError("The run that asked for this lineage has ended.")
    with (
        locks.take_any([runtime.folder.lock(run_id)], runtime.stop),
        tags(run_id),
        side_by_side(runtime, CHECKPOINTS_AT_ONCE + 1) as start,
    ):
        for checkpoint in range(runtime.study.checkpoints + 1):
            if not checkpoints.is_done(runtime, run_id, checkpoint):
                # A flow takes seconds to start and to find its openings, so it starts one turn
                # early, unless the stopping rule may end the lineage before it.
                turn = checkpoint if runtime.study.goal.stop else max(checkpoint - 1, 0)
                wait_for_turn(runtime, turn)
                if not runtime.folder.inventory(run_id, turn).exists():
                    return
                start(with_runner(checkpoint_flow, runtime), folder, run_id, checkpoint)


def wait_for_turn(runtime: Runtime, checkpoint: int) -> None:
    """Lineages advance together, so that a budget that runs out leaves them comparable."""
    folder, lagging = runtime.folder, checkpoint - CHECKPOINTS_AT_ONCE

    def is_behind(run_id: str) -> bool:
        return not folder.goal_met(run_id).exists() and (
            not folder.inventory(run_id, checkpoint).exists()
            or (lagging >= 0 and not folder.closed(run_id, lagging).exists())
        )

    def is_queued(run_id: str) -> bool:
        """A pool may have no room for a lineage until another ends, so none waits for it."""
        return bool(runtime.study.work_pool) and not locks.is_held(folder.lock(run_id))

    for run_id in runtime.study.runs():
        while is_behind(run_id) and not is_queued(run_id):
            runtime.stop.sleep(POLL_S)


@flow(name="checkpoint", flow_run_name="{run_id} checkpoint {checkpoint}", persist_result=False)
def checkpoint_flow(folder: str, run_id: str, checkpoint: int) -> None:
    runtime = study_at(folder)

    @cache
    def episodes(split: Split) -> list[Episode]:
        return (
            draw_items(folder, run_id, checkpoint, split) if runtime.environment.size(split) else []
        )

    def play(split: Split) -> list[PrefectFuture[Any]]:
        return [PLAY[split].submit(folder, episode) for episode in episodes(split)]

    def close(futures: list[PrefectFuture[Any]], splits: Sequence[Split]) -> None:
        wait_through_faults(runtime, futures)
        for split in splits:
            checkpoints.refuse_outage(runtime, run_id, checkpoint, split)
        checkpoints.close(runtime, run_id, checkpoint)

    with stopping_all(runtime), tags(f"checkpoint-{checkpoint}"):
        for split in drawn_early(runtime.study):
            if not runtime.folder.inventory(run_id, checkpoint).exists():
                episodes(split)
        wait_for_turn(runtime, checkpoint)
        may_stop = runtime.study.goal.stop and not checkpoints.is_reflected(
            runtime, run_id, checkpoint
        )
        if may_stop:
            # Held-out play goes first, so that nothing is paid for after the rule says stop.
            close(play(Split.ID) + play(Split.OOD), checkpoints.SPLITS[1:])
            if check_goal(folder, run_id):
                return
        # Once reflection has begun, more training would cost money and teach nothing.
        first_attempt = runtime.folder.journal(reflector.account(run_id, checkpoint, 1))
        training = [] if first_attempt.exists() else play(Split.TRAIN)
        with side_by_side(runtime, 2) as start:
            start(learn, folder, run_id, checkpoint, training)
            held_out = [] if may_stop else play(Split.ID) + play(Split.OOD)
            close(held_out + training, checkpoints.SPLITS)
        create_markdown_artifact(checkpoints.summary(runtime, run_id, checkpoint))


def drawn_early(study: Study) -> Sequence[Split]:
    """Trials need training items that are new, so the next checkpoint must not take them first."""
    has_trials = any(each.selection.rule != "valid" for each in study.conditions.values())
    return checkpoints.SPLITS[1:] if has_trials else checkpoints.SPLITS


def learn(folder: str, run_id: str, checkpoint: int, training: list[PrefectFuture[Any]]) -> None:
    runtime = study_at(folder)
    if checkpoints.is_reflected(runtime, run_id, checkpoint):
        return
    wait_through_faults(runtime, training)
    checkpoints.refuse_outage(runtime, run_id, checkpoint, Split.TRAIN)
    upstream: list[Any] = [future for future in training if future.state.is_completed()]
    condition = runtime.study.condition_of(run_id)
    for role in filter(condition.selection.has, BEFORE_THE_EDIT):
        advised = advise(folder, run_id, checkpoint, role, wait_for=upstream, return_state=True)
        advised.result()
        upstream = [advised]
    for attempt in range(1, condition.reflection.max_attempts + 1):
        step = (folder, run_id, checkpoint, attempt)
        reflected = reflect(*step, wait_for=upstream, return_state=True)
        reflected.result()
        validated = validate(*step, wait_for=[reflected], return_state=True)
        if validated.result():
            break
        upstream = [validated]
    if not checkpoints.is_reflected(runtime, run_id, checkpoint):
        decide(runtime, run_id, checkpoint)


def decide(runtime: Runtime, run_id: str, checkpoint: int) -> None:
    folder, root = runtime.folder, str(runtime.folder.root)

    def play_all(trials: Sequence[Episode]) -> None:
        wait_through_faults(runtime, [play_trial.submit(root, trial) for trial in trials])

    if not (decided := rounds.read(folder, run_id, checkpoint)):
        decided = decision.decide(runtime, run_id, checkpoint, play_all)
        if decided.kept and runtime.study.condition_of(run_id).reflection.approve:
            kept = approval_flow(root, run_id, checkpoint)
            reason = f"{decided.reason} A person {'accepted' if kept else 'rejected'} it."
            decided = decided.model_copy(update={"kept": kept, "reason": reason})
        rounds.save(folder, decided)
    reflector.advance(runtime, run_id, checkpoint, decided.kept)


def winners(runtime: Runtime) -> dict[str, int]:
    """The last checkpoint of each lineage in which a selection rule kept something."""
    last = {
        run_id: max(runtime.folder.completed(run_id), default=0) for run_id in runtime.study.runs()
    }
    return {
        run_id: checkpoint
        for run_id, checkpoint in last.items()
        if any(
            each.kept and each.trials for each in rounds.before(runtime.folder, run_id, checkpoint)
        )
    }
