"""Join, from another process, the run that a coordinator has opened."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from plasticity.config.settings import Study
from plasticity.core import user_code
from plasticity.core.errors import PlasticityError
from plasticity.runtime import lease
from plasticity.runtime.context import Runtime
from plasticity.runtime.options import RunOptions
from plasticity.runtime.preflight import preflight
from plasticity.storage.layout import Folder
from plasticity.storage.manifest import read_manifest

_joined: dict[Folder, Runtime] = {}
_joining = threading.Lock()


def join(path: str, fetch_keys: Callable[[Study], None] | None = None) -> Runtime:
    folder = Folder(Path(path).resolve())
    with _joining:
        held = lease.joinable(folder)
        if folder not in _joined or _joined[folder].lease != held:
            user_code.forget_loaded_files()
            manifest, cleanup = read_manifest(folder), ExitStack()
            if fetch_keys:
                fetch_keys(manifest.study)
            preflight(
                manifest.study,
                folder,
                RunOptions(
                    not manifest.sandboxed, held.runs_code, compares=bool(manifest.compared)
                ),
                reads_file=False,
            )
            _joined[folder] = runtime = Runtime(folder, manifest, held, cleanup)
            threading.Thread(target=close_after_lease, args=[runtime, cleanup], daemon=True).start()
        return _joined[folder]


def close_after_lease(runtime: Runtime, cleanup: ExitStack) -> None:
    """Once the coordinator is gone, stop sending, wait for calls in flight, and close."""
    with cleanup, lease.listening(runtime.folder, runtime.lease, runtime.stop):
        while is_on(runtime):
            time.sleep(lease.WATCH_S)
        runtime.stop.set(PlasticityError("The process that started this run has ended."))
        with suppress(OSError):
            while runtime.ledger.has_calls_in_flight():
                time.sleep(lease.WATCH_S)


def is_on(runtime: Runtime) -> bool:
    try:
        return lease.current(runtime.folder) == runtime.lease
    except OSError:
        # A folder that cannot be read takes no reservations either, so nothing is spent.
        return True
