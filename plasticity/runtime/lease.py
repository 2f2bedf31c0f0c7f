"""The lease that tells workers which run owns the folder, and how they tell it to stop."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from pydantic import Field

from plasticity.core.errors import BadInput, BudgetStop, Interrupted, PlasticityError
from plasticity.core.records import Record
from plasticity.storage.layout import Folder
from plasticity.util import files
from plasticity.util.stop_signal import StopSignal

WATCH_S = 0.2
REASONS = (BadInput, BudgetStop, Interrupted, PlasticityError)


def own_version() -> str:
    return version("agent-plasticity")


class RunLease(Record):
    token: str = Field(default_factory=lambda: uuid.uuid4().hex)
    version: str = Field(default_factory=own_version)
    runs_code: bool = True
    # A cap below the study's budget, from `--budget`.
    limit_usd: float | None = None


def announce(folder: Folder, lease: RunLease) -> None:
    files.write_whole(folder.lease_file, lease.model_dump_json())


def current(folder: Folder) -> RunLease | None:
    if not (folder.lease_file.exists() and folder.is_coordinated()):
        return None
    return RunLease.model_validate_json(folder.lease_file.read_bytes())


def joinable(folder: Folder) -> RunLease:
    if not (lease := current(folder)):
        # A folder whose locks do not cross machines looks like this too, so nothing is spent there.
        raise BadInput(
            f"A worker found no run in {folder.root}. Either the run has ended, or that folder is "
            "not shared at the same path with working locks. To test it, run: "
            "plasticity doctor STUDY --out DIR"
        )
    refuse_other_version(lease.version)
    return lease


def refuse_other_version(wanted: str) -> None:
    if wanted != own_version():
        raise BadInput(
            f"A worker has Plasticity {own_version()}, and the run has {wanted}. "
            "Install the same version everywhere."
        )


def tell_stop(folder: Folder, lease: RunLease, reason: PlasticityError) -> None:
    kind = next(kind for kind in REASONS if isinstance(reason, kind))
    if current(folder) and not (path := stop_file(folder, lease, kind)).exists():
        files.write_whole(path, str(reason))


@contextmanager
def listening(folder: Folder, lease: RunLease, stop: StopSignal) -> Iterator[None]:
    """Stop this process when any other process of the run stops."""
    over = threading.Event()

    def listen() -> None:
        while not over.wait(WATCH_S):
            # A shared folder may fail for a moment.
            with suppress(OSError):
                for reason in stops(folder, lease):
                    stop.set(reason)

    (thread := threading.Thread(target=listen, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def stops(folder: Folder, lease: RunLease) -> list[PlasticityError]:
    """Return the reasons that other processes stopped, the earliest first."""
    paths = {kind: path for kind in REASONS if (path := stop_file(folder, lease, kind)).exists()}
    in_order = sorted(paths, key=lambda kind: paths[kind].stat().st_mtime_ns)
    return [kind(paths[kind].read_text(encoding="utf-8")) for kind in in_order]


def stop_file(folder: Folder, lease: RunLease, kind: type[PlasticityError]) -> Path:
    return folder.lease_file.with_name(f"{lease.token}.{kind.__name__}")
