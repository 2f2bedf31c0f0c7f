"""The episodes of the test or audit that is under way, so that its progress can be shown."""

import time
from collections.abc import Iterable
from pathlib import Path

from plasticity.storage import journal


class Workload:
    def __init__(self) -> None:
        self.begin(0)

    def begin(self, expected: int, bound: str = "up to") -> None:
        """Start counting. `bound` says how `expected` is meant: "up to" or "about"."""
        self.expected, self.bound = expected, bound
        self.began = time.monotonic()
        self._journals: set[Path] = set()
        self._ended: set[Path] = set()

    def add(self, journals: Iterable[Path]) -> None:
        if self.expected:
            self._journals = self._journals.union(journals)

    def ended(self) -> int:
        self._ended.update(filter(journal.ending, self._journals - self._ended))
        return len(self._ended)
