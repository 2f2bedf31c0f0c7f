"""The base class of a learning method, and how one is found by its name or file."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Protocol

from plasticity.core import user_code
from plasticity.core.agent import ChatMessage
from plasticity.core.errors import BadInput

ENTRY_POINT_GROUP = "plasticity.learners"


@dataclass(frozen=True)
class TrainingEpisode:
    """One finished attempt at a training item."""

    # It names the item, so that `evaluate` can play it again.
    item: str
    # The case's text, or the position at which the game began.
    input: str
    # The answer that was graded, or the actor's last action. It is None if there was none.
    answer: str | None
    actions: list[str]
    # From 0 to 1.
    score: float
    feedback: str | None
    messages: list[ChatMessage]
    # It is None unless the item has one right answer and that is known.
    right_answer: str | None


class LearningStep(Protocol):
    """What a learner is given in one round. It never includes a held-out item."""

    # A copy of the inventory. What the learner leaves here becomes the next checkpoint.
    inventory: Path
    # A folder that is kept between rounds, and that the actor never sees.
    state: Path
    # What the actor is told about the environment, such as the labels or the rules of the game.
    rules: str

    @property
    def episodes(self) -> list[TrainingEpisode]:
        """This round's training episodes."""

    @property
    def earlier_rounds(self) -> list[list[TrainingEpisode]]:
        """The training episodes of each earlier round, the oldest first."""

    def ask(self, messages: Sequence[ChatMessage]) -> str:
        """Call the model, within the budget, and return the text of its reply."""

    def evaluate(
        self, inventory: Path, n: int | Sequence[TrainingEpisode]
    ) -> list[TrainingEpisode]:
        """Play up to `n` training items with that inventory, or the items of those episodes."""


class Learner(ABC):
    """A method that turns training episodes into the next inventory."""

    @abstractmethod
    def update(self, step: LearningStep) -> str | None:
        """Edit the files in `step.inventory`. Any text that is returned is shown in the report."""

    def recall(self, inventory: Path, observation: str) -> str | None:
        """Return any text that should be added to the actor's prompt for this item."""
        return None


def learner_class(kind: str) -> type[Learner]:
    found = user_code.load(kind, "learner") if ":" in kind else installed_learner(kind)
    if not (isinstance(found, type) and issubclass(found, Learner)) or inspect.isabstract(found):
        raise BadInput(
            f"{kind} must be a subclass of plasticity.Learner, with a method update(self, step)."
        )
    return found


@cache
def installed_learner(name: str) -> object:
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        raise BadInput(
            f"There is no learner {name!r}. Set learner.kind to one of"
            f' {", ".join(sorted(installed.names))}, or to your own class, as "file.py:Class".'
        )
    return installed[name].load()
