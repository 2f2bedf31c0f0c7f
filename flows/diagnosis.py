"""The judge's part of a diagnosis, and the audit. Both are billed and resumable."""

from collections.abc import Sequence

from prefect import flow

from plasticity.core.records import Episode
from plasticity.experiments import audit as auditing
from plasticity.experiments.audit import Audit
from plasticity.experiments.diagnosis import decisions
from plasticity.flows.coordination import coordinating, finish, wait_through_faults
from plasticity.tasks.diagnosis import judge_decisions
from plasticity.tasks.episodes import play_audit


@flow(name="diagnose", flow_run_name="diagnose", persist_result=False)
def diagnose_flow(folder: str, checkpoints: dict[str, list[int]]) -> None:
    with coordinating(folder) as runtime:
        journals = [
            str(path.relative_to(folder))
            for run_id, numbers in checkpoints.items()
            for path in decisions.journals(runtime.folder, run_id, numbers)
        ]
        finish(runtime, [judge_decisions.submit(folder, journal) for journal in journals])


@flow(name="audit", flow_run_name="audit {audit.run_id} {audit.checkpoint}", persist_result=False)
def audit_flow(folder: str, audit: Audit) -> None:
    with coordinating(folder) as runtime:

        def play_all(episodes: Sequence[Episode]) -> None:
            wait_through_faults(runtime, [play_audit.submit(folder, each) for each in episodes])

        auditing.conduct(runtime, audit, play_all)
