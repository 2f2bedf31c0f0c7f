"""Wait for a provider that is down, without paying for a full call to learn that it still is."""

import random
import threading
import time
from collections.abc import Callable

from plasticity.core.errors import Fault, PlasticityError
from plasticity.models.failures import Unreachable
from plasticity.storage.ledger import OUTAGE_FAILURES
from plasticity.util.stop_signal import StopSignal

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 60
# A server that has never been reached gets this long to start.
FIRST_CONTACT_S = 10


def pause_s(failures: int) -> float:
    """Return a pause that doubles with each failure. It is random, so that callers spread out."""
    return random.uniform(0.2, 1) * min(
        FIRST_PAUSE_S * 2.0 ** min(failures - 1, 20), LONGEST_PAUSE_S
    )


class OutageGuard:
    """After a few failures in a row, all of one client's calls wait while one thread probes."""

    def __init__(self, patience_s: float, stop: StopSignal) -> None:
        self._patience_s, self._stop = patience_s, stop
        self._probing = threading.Lock()
        self._failures = 0
        self._has_answered = False
        self._unreachable_since: float | None = None

    def note_success(self) -> None:
        self._failures, self._has_answered = 0, True

    def note_failure(self, fault: Fault) -> None:
        # A server that has never been reached is more likely a wrong address than an outage.
        if self._has_answered or not isinstance(fault, Unreachable):
            self._failures += 1
            return
        self._unreachable_since = self._unreachable_since or time.monotonic()
        if time.monotonic() - self._unreachable_since > FIRST_CONTACT_S:
            self.stop_if_never_reached(fault)

    def stop_if_never_reached(self, fault: Fault) -> None:
        if isinstance(fault, Unreachable) and not (self._has_answered or self._failures):
            advice = "Check model.base_url, and that the server is running."
            self._stop.set(PlasticityError(f"No call has got through: {fault}. {advice}", "outage"))

    def wait(self, probe: Callable[[], object]) -> None:
        """Return once the provider is believed to be up. `probe` makes a very small call."""
        with self._probing:
            began, probes = time.monotonic(), 0
            while self._patience_s and self._failures >= OUTAGE_FAILURES:
                try:
                    probe()
                    self.note_success()
                except Fault as fault:
                    if fault.retry:
                        self.pause(fault, began, probes := probes + 1)
                    else:
                        # It turned the probe down, so it is up.
                        self.note_success()

    def pause(self, fault: Fault, began: float, failures: int) -> None:
        """Sleep before the next try, or stop the study if the trouble has lasted too long."""
        if time.monotonic() - began > self._patience_s:
            self._stop.set(
                PlasticityError(
                    "The provider has been failing for over model.outage_wait_s ="
                    f" {self._patience_s:g} seconds. The last error was: {fault}",
                    "outage",
                )
            )
        self._stop.sleep(pause_s(failures))
