"""Pause in Prefect until a person accepts or rejects an edit."""

import textwrap
import threading
from concurrent.futures import Future
from contextvars import copy_context

from prefect import flow, pause_flow_run
from prefect.artifacts import create_markdown_artifact
from prefect.input import RunInput

from plasticity.core.terms import Checkpoint
from plasticity.storage import rounds
from plasticity.tasks.workers import study_at

PATIENCE_S = 30 * 86_400
POLL_S = 1


class Approval(RunInput):
    accept: bool = False


@flow(name="approve", flow_run_name="approve {run_id} edit {checkpoint}", persist_result=False)
def approval_flow(folder: str, run_id: str, checkpoint: int) -> bool:
    runtime = study_at(folder)
    diff = rounds.diff(runtime.folder, Checkpoint(run_id, checkpoint))
    # Indented, the agent's text is a code block that nothing in it can end.
    change = textwrap.indent(diff, "    ", bool)
    description = f"Keep this edit? It has not been tried on held-out work yet.\n\n{change}"
    create_markdown_artifact(description)
    form = Approval.with_initial_data(description=description)
    answer: Future[Approval] = Future()

    def pause() -> None:
        try:
            answer.set_result(pause_flow_run(form, timeout=PATIENCE_S, poll_interval=POLL_S))
        except Exception as error:
            answer.set_exception(error)

    # Prefect's wait cannot be interrupted, so it gets a thread that can be left behind.
    threading.Thread(target=copy_context().run, args=[pause], daemon=True).start()
    while not answer.done():
        runtime.stop.sleep(0.1)
    return answer.result().accept
