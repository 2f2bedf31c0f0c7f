"""Test that a folder gives workers what the budget and the journals rely on."""

import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from plasticity.core.errors import BadInput
from plasticity.runtime import lease
from plasticity.util import files, locks

APPENDS = 20
PATIENCE_S = 2


def verify(folder: Path, probe_on_workers: Callable[[str], int]) -> None:
    """Test the folder. `probe_on_workers` has workers call `probe`, and returns how many did."""
    nearest = next(path for path in (folder, *folder.parents) if path.is_dir())
    with tempfile.TemporaryDirectory(prefix=".plasticity-", dir=nearest) as name:
        root, over = Path(name), threading.Event()
        (root / "version").write_text(lease.own_version())
        (answering := threading.Thread(target=answer, args=[root, over])).start()
        try:
            with locks.exclusive(root / "held"):
                workers = probe_on_workers(name)
        finally:
            over.set()
            answering.join()
        if not workers:
            raise BadInput("the cluster has no worker to test it with.")
        counts = [int(line.split()[0]) for line in files.whole_lines(root / "lines")]
        if counts != list(range(workers * APPENDS)):
            raise BadInput("lines that workers appended under a lock were lost or came late.")


def answer(root: Path, over: threading.Event) -> None:
    while not over.wait(0.02):
        for asker in {line.split()[1].decode() for line in files.whole_lines(root / "lines")}:
            if not (root / asker).exists():
                files.write_whole(root / asker, asker)


def probe(folder: str) -> None:
    """Run a worker's half of the test."""
    root, me, host = Path(folder), uuid.uuid4().hex, socket.gethostname()
    if not (root / "held").exists():
        raise BadInput(f"{host} does not see {root.parent}. Mount it there at the same path.")
    lease.refuse_other_version((root / "version").read_text())
    if not locks.is_held(root / "held"):
        raise BadInput(f"{host} does not see this machine's locks. On NFS, use local_lock=none.")
    # Looking first shows up a mount that remembers that a file was missing.
    (root / me).exists()
    for _ in range(APPENDS):
        with locks.exclusive(root / "lines") as file:
            file.seek(0)
            count = len(file.readlines())
            files.append_line(root / "lines", f"{count} {me}")
    deadline = time.monotonic() + PATIENCE_S
    while not (root / me).exists():
        if time.monotonic() > deadline:
            raise BadInput(
                f"{host} sees new files late. On NFS, use actimeo=0,lookupcache=positive."
            )
        time.sleep(0.02)
