"""Limit the episodes that play at once, and let the most urgent go first."""

import heapq
import itertools
import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from plasticity.core.records import Account
from plasticity.core.terms import Purpose
from plasticity.util import locks
from plasticity.util.stop_signal import StopSignal

# Training and reflection hold up the next checkpoint. Held-out play does not.
URGENCY = {Purpose.TRAIN: 0, Purpose.REFLECT: 1, Purpose.REVIEW: 1, Purpose.TRIAL: 1}


class ConcurrencyLimit:
    def __init__(self, count: int, stop: StopSignal, shared: Sequence[Path] = ()) -> None:
        """Allow `count` at once. If other processes share them, `shared` has a lock for each."""
        self._free, self._stop, self._shared = count, stop, shared
        self._seeking = threading.Lock()
        self._lock = threading.Lock()
        self._arrivals = itertools.count()
        self._waiting: list[tuple[int, int, int, threading.Event]] = []

    @contextmanager
    def held_by(self, account: Account) -> Iterator[None]:
        """Wait for a slot. Earlier checkpoints go first, so that a stop leaves whole ones."""
        turn = threading.Event()
        with self._lock:
            rank = (account.checkpoint, URGENCY.get(account.purpose, 2), next(self._arrivals))
            heapq.heappush(self._waiting, (*rank, turn))
            self._admit()
        turn.wait()
        slot = None
        try:
            if self._shared:
                # One thread polls for its whole process.
                with self._seeking:
                    slot = locks.take_any(
                        random.sample(self._shared, len(self._shared)), self._stop
                    )
            self._stop.check()
            yield
        finally:
            if slot:
                slot.close()
            with self._lock:
                self._free += 1
                self._admit()

    def _admit(self) -> None:
        while self._free and self._waiting:
            self._free -= 1
            heapq.heappop(self._waiting)[-1].set()
