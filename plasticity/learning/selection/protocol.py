"""What a selection rule must provide, and the rules that exist."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from plasticity.config.learning import SelectionSettings
from plasticity.core.records import Round
from plasticity.learning.selection.measured import MeasuredRule
from plasticity.learning.selection.published import PublishedRule
from plasticity.learning.selection.trials import Trials


class SelectionRule(Protocol):
    def format_errors(
        self, edited: Path, written: dict[str, str], changed: list[str]
    ) -> Iterable[str]:
        """Return what the rule refuses in an edit's files, before any trial is paid for."""

    def decide(self, proposed: Round, trials: Trials, settings: SelectionSettings) -> Round:
        """Play trials as needed, and return the round with its decision filled in."""

    def usual_trials(self, settings: SelectionSettings) -> int:
        """Return the number of trials that a round takes on average, for `plan`."""

    def most_trials(self, settings: SelectionSettings) -> int: ...


class ValidRule:
    """Keep every valid edit."""

    def format_errors(self, edited: Path, written: dict[str, str], changed: list[str]) -> list[str]:
        return []

    def decide(self, proposed: Round, trials: Trials, settings: SelectionSettings) -> Round:
        return proposed.decided(True, "It is valid.")

    def usual_trials(self, settings: SelectionSettings) -> int:
        return 0

    most_trials = usual_trials


RULES: dict[str, SelectionRule] = {
    "valid": ValidRule(),
    "published": PublishedRule(),
    "measured": MeasuredRule(),
}
