"""A killed process cannot tell Prefect, which would show its runs as running for ever."""

import json
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import TERMINAL_STATES, StateType
from prefect.runtime import flow_run
from prefect.states import Crashed

from plasticity.storage.layout import Folder
from plasticity.util import files

UNFINISHED = {"state": {"type": {"any_": list(set(StateType) - TERMINAL_STATES)}}}
MESSAGE = "Its process ended without a word. A later run of the same folder took over."


def take_over(folder: Folder) -> None:
    """The caller coordinates the folder, so whatever its last flow left unfinished is dead."""
    record = folder.flow_run_file
    if record.exists():
        last = json.loads(record.read_bytes())
        # A copy of a folder names the original's run, which may be alive.
        if last["folder"] == str(folder.root):
            crash(UUID(last["id"]))
    files.write_whole(record, json.dumps({"id": flow_run.id, "folder": str(folder.root)}))


def crash(run: UUID) -> None:
    running = {"id": {"any_": [run]}, "state": {"type": {"any_": [StateType.RUNNING]}}}
    with get_client(sync_client=True) as client:
        crash_within(client, run)
        # A retry from the UI is the same run again. It may be this one, or waiting for its turn.
        if str(run) != flow_run.id and client.read_flow_runs(
            flow_run_filter=FlowRunFilter.model_validate(running)
        ):
            client.set_flow_run_state(run, Crashed(message=MESSAGE), force=True)


def crash_within(client: SyncPrefectClient, run: UUID) -> None:
    """From the leaves up, so that another kill leaves the rest within reach."""
    subflows = FlowRunFilter.model_validate(UNFINISHED | {"parent_flow_run_id": {"any_": [run]}})
    while found := client.read_flow_runs(flow_run_filter=subflows):
        for subflow in found:
            crash_within(client, subflow.id)
            client.set_flow_run_state(subflow.id, Crashed(message=MESSAGE), force=True)
    tasks = TaskRunFilter.model_validate(UNFINISHED | {"flow_run_id": {"any_": [run]}})
    while left := client.read_task_runs(task_run_filter=tasks):
        for task in left:
            client.set_task_run_state(task.id, Crashed(message=MESSAGE), force=True)
