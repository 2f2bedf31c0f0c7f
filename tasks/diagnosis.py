from pathlib import Path

from prefect import task

from plasticity.experiments.diagnosis import judging
from plasticity.tasks.policy import POLICY
from plasticity.tasks.workers import study_at


@task(name="judge-decisions", tags=["diagnosis"], **POLICY)
def judge_decisions(folder: str, journal: str) -> None:
    judging.label(study_at(folder), Path(folder, journal))
