from prefect import task

from plasticity.config.settings import Adviser, Effort
from plasticity.experiments import replay
from plasticity.learning import advisers, reflector
from plasticity.tasks.policy import POLICY
from plasticity.tasks.workers import study_at


@task(task_run_name="{role} {checkpoint}", tags=["reflection"], **POLICY)
def advise(folder: str, run_id: str, checkpoint: int, role: Adviser) -> None:
    advisers.consult(study_at(folder), run_id, checkpoint, role)


@task(task_run_name="reflect {checkpoint} attempt {attempt}", tags=["reflection"], **POLICY)
def reflect(folder: str, run_id: str, checkpoint: int, attempt: int) -> None:
    reflector.reflect(study_at(folder), run_id, checkpoint, attempt)


@task(task_run_name="validate {checkpoint} attempt {attempt}", tags=["reflection"], **POLICY)
def validate(folder: str, run_id: str, checkpoint: int, attempt: int) -> bool:
    return reflector.validate(study_at(folder), run_id, checkpoint, attempt)


@task(task_run_name="replay {checkpoint} attempt {attempt}", tags=["replay"], **POLICY)
def replay_thinking(
    folder: str, run_id: str, checkpoint: int, attempt: int, effort: Effort
) -> None:
    replay.replay(study_at(folder), run_id, checkpoint, attempt, effort)


@task(name="check-goal", task_run_name="check the goal", **POLICY)
def check_goal(folder: str, run_id: str) -> bool:
    # SciPy is slow to import, and most studies have no stopping rule.
    from plasticity.results import stopping

    return stopping.stop_if_advised(study_at(folder).folder, run_id)
