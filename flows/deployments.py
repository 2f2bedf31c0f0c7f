"""The deployment behind `plasticity serve`."""

from pathlib import Path

import prefect
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.types.entrypoint import EntrypointType

from plasticity.config.settings import Study
from plasticity.flows.study import study_flow
from plasticity.runtime.options import RunOptions

POLL_S = 3


def for_study(
    study: Study, path: Path, out: Path, cron: str | None, options: RunOptions
) -> RunnerDeployment:
    return RunnerDeployment.from_flow(
        study_flow,
        name=study.slug,
        cron=cron,
        parameters={"study": str(path), "out": str(out), "no_sandbox": options.no_sandbox},
        tags=["plasticity", study.environment.kind],
        # A scheduled run has nothing to add while another is working in the folder.
        concurrency_limit=ConcurrencyLimitConfig(
            limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
        ),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def serve(deployment: RunnerDeployment) -> None:
    prefect.serve(deployment, print_starting_message=False, query_seconds=POLL_S)
