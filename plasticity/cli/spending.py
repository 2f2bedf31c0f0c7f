"""What every command that spends money does around its flow."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from plasticity.cli.output import say, typed
from plasticity.cli.progress import showing_progress
from plasticity.config.settings import Study
from plasticity.core.errors import BudgetStop, Interrupted, PlasticityError
from plasticity.flows import server
from plasticity.learning import checkpoint
from plasticity.runtime.context import Runtime, as_stop_reason, open_runtime
from plasticity.storage import start_files

AGAIN = "Everything finished is kept. Run the same command again to continue."
MORE_MONEY = (
    "Everything finished is kept, and nothing unfinished is scored. To continue, raise budget_usd "
    "in the study file (or add credit) and run: plasticity run STUDY --out {folder}"
)


@contextmanager
def spending(
    folder: Path,
    study: Study | None,
    no_sandbox: bool,
    runs_code: bool = True,
    allow_new_version: bool = False,
) -> Iterator[Runtime]:
    """Open the study and reach Prefect. Flows must be imported inside this block."""
    with (
        open_runtime(folder, study, no_sandbox, runs_code, allow_new_version) as runtime,
        running_flows(runtime, study),
    ):
        yield runtime


@contextmanager
def running_flows(runtime: Runtime, study: Study | None = None) -> Iterator[None]:
    """`study` is given when it is the study itself that runs."""
    if not runtime.manifest.sandboxed:
        say("Notice: there is no sandbox here, so the agent's code runs with your own rights.")
    for warning in study.environment.review(study.seed) if study else ():
        say(f"Warning: {warning}")
    if study and study.start_from and start_files.has_changed(study.start_from, runtime.folder):
        say(
            "Notice: what start_from names has been edited. This study keeps the copy it began"
            " with."
        )
    if study and any(each.reflection.approve for each in study.conditions.values()):
        say("Each edit waits for you. In the Prefect UI, resume the paused run called approve.")
    local = server.launch()
    if study:
        # The first openings are made while the server starts.
        threading.Thread(target=draw_ahead, args=[runtime], daemon=True).start()
    say(server.notice(local))
    server.silence_logs()
    try:
        with interruptible(runtime), showing_progress(runtime, bars=study is not None):
            yield
    except Exception as error:
        reason = runtime.stop.reason or as_stop_reason(error)
        advice = (
            MORE_MONEY.format(folder=typed(runtime.folder.root))
            if isinstance(reason, BudgetStop)
            else AGAIN
        )
        advice = AGAIN if runtime.ledger.is_limited else advice
        stopped = PlasticityError(f"Stopped. {reason}\n{advice}")
        stopped.exit_status = reason.exit_status
        raise stopped from None


def draw_ahead(runtime: Runtime) -> None:
    # The flow draws the same items again, and reports any error then.
    with suppress(Exception):
        for split in checkpoint.SPLITS:
            runtime.draws.episodes("", 0, split)


@contextmanager
def interruptible(runtime: Runtime) -> Iterator[None]:
    """The first Ctrl-C lets calls in flight come back. The second leaves at once."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, lambda *_: os._exit(1))
        os.write(2, b"\nStopping. Press Ctrl-C again to leave at once.\n")
        runtime.stop.set(Interrupted("The run was interrupted."))

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
