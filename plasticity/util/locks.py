"""File locks, which the system releases when their process dies.

They use `flock` directly. The ledger must read the very file that it has locked, `is_held` needs
shared locks, and every model call takes two locks, so they must be cheap.
"""

import fcntl
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from plasticity.util.stop_signal import StopSignal

POLL_S = 0.05
CLAIM_ATTEMPTS = 6


def exclusive(path: Path) -> BinaryIO:
    """Open the file and lock it. Closing it releases the lock."""
    file = path.open("a+b")
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def attempt(path: Path, kind: int) -> BinaryIO | None:
    file = path.open("a+b")
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def is_held(path: Path) -> bool:
    """Return True if it is locked. Two such tests at once do not see each other."""
    if not path.exists():
        return False
    if file := attempt(path, fcntl.LOCK_SH):
        file.close()
    return file is None


def claim(path: Path) -> BinaryIO | None:
    """Lock the file, or return None if it stays locked for longer than a test takes."""
    for _ in range(CLAIM_ATTEMPTS):
        if file := attempt(path, fcntl.LOCK_EX):
            return file
        time.sleep(POLL_S)
    return None


def take_any(paths: Sequence[Path], stop: StopSignal) -> BinaryIO:
    """Wait for the first of them that is free. Closing it releases it."""
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    while True:
        for path in paths:
            if file := attempt(path, fcntl.LOCK_EX):
                return file
        stop.sleep(POLL_S)
