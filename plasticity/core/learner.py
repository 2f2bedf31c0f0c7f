"""The base class of a learning method, and how one is found by its name or file."""

import inspect
import runpy
import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Protocol

from plasticity.core.errors import BadInput, PlasticityError

ENTRY_POINT_GROUP = "plasticity.learners"

# One chat message, with the keys "role" and "content".
ChatMessage = Mapping[str, str]


@dataclass(frozen=True)
class TrainingEpisode:
    # The case's text, or the position at which the game began.
    input: str
    # The actor's last action. It is None if the actor played none.
    answer: str | None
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

    @property
    def episodes(self) -> list[TrainingEpisode]:
        """This round's training episodes."""

    def ask(self, messages: Sequence[ChatMessage]) -> str:
        """Call the model, within the budget, and return the text of its reply."""

    def evaluate(self, inventory: Path, n: int) -> list[TrainingEpisode]:
        """Have the actor play up to `n` training items with that inventory."""


class Learner(ABC):
    """A method that turns training episodes into the next inventory."""

    @abstractmethod
    def update(self, step: LearningStep) -> None:
        """Edit the files in `step.inventory`."""

    def recall(self, inventory: Path, observation: str) -> str | None:
        """Return any text that should be added to the actor's prompt for this item."""
        return None


def file_of(kind: str) -> Path | None:
    """Return the file, if `kind` has the form "file.py:Class"."""
    path = kind.rpartition(":")[0]
    return Path(path) if path else None


@cache
def learner_class(kind: str) -> type[Learner]:
    installed, name = entry_points(group=ENTRY_POINT_GROUP), kind.rpartition(":")[2]
    if path := file_of(kind):
        # It is the user's own code, so it runs with their rights.
        with blaming(kind):
            found = runpy.run_path(str(path)).get(name)
    elif kind in installed.names:
        found = installed[kind].load()
    else:
        raise BadInput(
            f"There is no learner {kind!r}. Set learner.kind to one of"
            f' {", ".join(sorted(installed.names))}, or to your own class, as "file.py:Class".'
        )
    if not (isinstance(found, type) and issubclass(found, Learner)) or inspect.isabstract(found):
        raise BadInput(
            f"{path or kind} must define {name} as a subclass of plasticity.Learner, with a method"
            " update(self, step)."
        )
    return found


@contextmanager
def blaming(kind: str) -> Iterator[None]:
    """Turn an error in the user's learner into a message that names its line."""
    try:
        yield
    except Exception as error:
        if isinstance(error, PlasticityError) or not (path := file_of(kind)):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise BadInput(
            f"The learner failed in {path}{''.join(lines[-1:])}: {type(error).__name__}: {error}",
            "learner_failed",
        ) from error
