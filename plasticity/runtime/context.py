"""A study folder that is open for spending: its settings, ledger, models and sandbox."""

import errno
import resource
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from plasticity.config.settings import JUDGE, Study
from plasticity.core.errors import BadInput, BudgetStop, Interrupted, PlasticityError
from plasticity.core.records import Account, Reply
from plasticity.models.client import Client
from plasticity.runtime import lease
from plasticity.runtime.concurrency import ConcurrencyLimit
from plasticity.runtime.lease import RunLease
from plasticity.runtime.preflight import preflight, sandbox_policy
from plasticity.scripted import server
from plasticity.storage import start_files
from plasticity.storage.draws import Draws
from plasticity.storage.journal import Journal
from plasticity.storage.layout import Folder
from plasticity.storage.ledger import Ledger
from plasticity.storage.manifest import Manifest, freeze, read_manifest, refuse_changes
from plasticity.util import files, locks
from plasticity.util.stop_signal import StopSignal

# Tasks carry only the folder's path, and find the open study here.
_open: dict[Path, "Runtime"] = {}


class Runtime:
    def __init__(
        self, folder: Folder, manifest: Manifest, turn: RunLease, cleanup: ExitStack
    ) -> None:
        self.folder, self.manifest, self.study = folder, manifest, manifest.study
        self.environment, self.shift = self.study.environment, turn
        allow_descriptors(self.study.concurrency)
        self.stop = StopSignal(self._tell_stop if self.study.has_workers else None)
        shared = range(self.study.concurrency if self.study.has_workers else 0)
        self.slots = ConcurrencyLimit(
            self.study.concurrency, self.stop, [folder.lock(f"slot-{n}") for n in shared]
        )
        self.draws = Draws(folder, self.study)
        self.ledger = Ledger(folder.ledger, self.study.budget_usd, turn.limit_usd)
        cleanup.callback(self.ledger.close)
        self.policy = sandbox_policy(self.study, manifest.sandboxed)
        self._cleanup = cleanup
        self._clients: dict[str, Client] = {}
        self._lock = threading.Lock()

    @contextmanager
    def journal(self, account: Account) -> Iterator[Journal]:
        """Become the journal's one owner. A cluster may hand the same task to two workers."""
        lock = self.folder.lock(f"{account.run_id} {account.episode}")
        with locks.take_any([lock], self.stop):
            log = Journal(self.folder.journal(account))
            # A kill can fall between journalling a reply and settling it.
            for event in () if log.ended else log.events:
                if isinstance(event, Reply) and event.bill:
                    self.ledger.settle(event.bill)
            yield log
            if log.ended:
                # Nothing follows an ending, so a second owner could do no harm.
                lock.unlink(missing_ok=True)

    def limit_to(self, usd: float | None) -> float:
        """Spend no more than that from now on, workers included. Returns what may be spent."""
        left = self.ledger.limit_to(usd)
        if self.ledger.is_limited:
            self.shift = self.shift.model_copy(update={"limit_usd": self.ledger.budget_usd})
            lease.announce(self.folder, self.shift)
        return left

    def _tell_stop(self, reason: PlasticityError) -> None:
        # On a full disk, the others meet the same fault by themselves.
        with suppress(OSError):
            lease.tell_stop(self.folder, self.shift, reason)

    def client(self, run_id: str) -> Client:
        return self._client(self.study.runs()[run_id])

    def judge(self) -> Client:
        """All lineages have one judge: the study's own, or else its first condition's model."""
        return self._client(JUDGE if self.study.judge else next(iter(self.study.conditions)))

    def _client(self, name: str) -> Client:
        with self._lock:
            if name not in self._clients:
                model = self.study.models()[name]
                if model.simulated:
                    url = self._cleanup.enter_context(server.serving())
                    model = model.model_copy(update={"base_url": url})
                client = Client(model, self.manifest.tariffs[name], self.ledger, self.stop)
                self._cleanup.callback(client.close)
                self._clients[name] = client
            return self._clients[name]


def allow_descriptors(concurrency: int) -> None:
    """Each episode holds a dozen, and the usual soft limit is 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(soft, 256 + 16 * concurrency)
    with suppress(ValueError):
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard)
        )


def open_at(path: str | Path) -> Runtime | None:
    """The study, if this process is its coordinator."""
    return _open.get(Path(path).resolve())


@contextmanager
def open_runtime(
    path: Path,
    study: Study | None = None,
    no_sandbox: bool = False,
    runs_code: bool = True,
    allow_new_version: bool = False,
) -> Iterator[Runtime]:
    """Become the folder's one coordinator. Without `study`, its frozen settings apply."""
    folder = Folder(path.resolve())
    manifest = preflight(
        study or read_manifest(folder).study, folder, no_sandbox, runs_code, allow_new_version
    )
    with ExitStack() as cleanup:
        try:
            folder.root.mkdir(parents=True, exist_ok=True)
            cleanup.enter_context(folder.coordinated())
        except OSError as error:
            raise BadInput(f"Cannot write to {folder.root}: {error.strerror}.") from None
        if folder.manifest_file.exists():
            # Another run may have come and gone since the first look.
            refuse_changes(read_manifest(folder).study, manifest.study, folder)
        is_new = not folder.manifest_file.exists()
        if is_new and manifest.study.start_from:
            start_files.keep(manifest.study.start_from, folder)
        freeze(folder, manifest)
        for run_id in manifest.study.runs():
            # Files that an agent wrote may have any mode, so other users are kept out of here.
            (folder.lineage(run_id) / "work").mkdir(mode=0o700, parents=True, exist_ok=True)
        _open[folder.root] = runtime = Runtime(
            folder, manifest, RunLease(runs_code=runs_code), cleanup
        )
        cleanup.callback(_open.pop, folder.root)
        lease.announce(folder, runtime.shift)
        cleanup.callback(folder.shift_file.unlink, missing_ok=True)
        if manifest.study.has_workers:
            cleanup.enter_context(lease.listening(folder, runtime.shift, runtime.stop))
        yield runtime


def as_stop_reason(error: BaseException) -> PlasticityError:
    """Any error, as the reason that a run stopped."""
    if isinstance(error, PlasticityError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return PlasticityError("The disk is full. All that was written is kept: free some space.")
    return PlasticityError(f"{type(error).__name__}: {error}")


@contextmanager
def recording_stop(runtime: Runtime) -> Iterator[None]:
    """Keep the reason for an early stop, for `status` and the view `runs`."""
    runtime.folder.stop_file.unlink(missing_ok=True)
    try:
        yield
    except BaseException as error:
        reason = runtime.stop.reason or as_stop_reason(error)
        label = {BudgetStop: "budget", Interrupted: "interrupted"}.get(type(reason), "error")
        with suppress(OSError):
            files.write_whole(runtime.folder.stop_file, f"{label}: {reason}")
        raise
