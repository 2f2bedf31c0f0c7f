"""Each lineage's settings, progress and bill."""

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class RunProgress:
    run_id: str
    condition: str
    model: str
    simulated: bool
    rounds: int
    checkpoints_completed: int
    stopped: str | None
    score_scale: list[float] | None
    billed_usd: float
    possibly_billed_usd: float
    learning_cost_usd: float
    # "every", "ends", or "compare" for a side of a comparison.
    measure: str
    awaits_test: bool
    # Episodes of the user's own agent whose cost is unknown. An imported study may not say.
    unmetered_episodes: int | None

    @property
    def has_met_goal(self) -> bool:
        return (self.stopped or "").startswith("goal")

    @property
    def is_finished(self) -> bool:
        has_learned = self.checkpoints_completed > self.rounds or self.has_met_goal
        return (has_learned or self.measure == "compare") and not self.awaits_test


@dataclass(frozen=True)
class Run(RunProgress):
    """A row of the view `runs`."""

    study: str
    game: str
    # The game with its board size. An older import has none.
    environment: str | None
    harness: str | None
    learner_model: str | None
    toolchain: str | None
    # Where its first inventory was learned, if that was in another study.
    learned_on: str | None
    learned_by: str | None
    inherited_cost_usd: float | None
    effort: str
    reflect_effort: str
    reflection_feedback: str
    # Whether it is meant to learn nothing from its episodes.
    is_control: bool
    learner: str | None
    saw_inventory: bool | None
    own_cases: bool
    scored_split: str
    failure_guide: str
    note: str
    # JSON. Another program's dataset has none.
    settings: str | None

    def setting(self, *keys: str) -> Any:
        """Return a value of the frozen study file, or None. An import's may hold anything."""
        found = json.loads(self.settings or "{}")
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found

    @property
    def start(self) -> list[object]:
        """The settings that decide how the lineage plays at checkpoint 0."""
        keys = ("name", "model", "actor", "harness", "start_from", "task")
        return [self.setting(key) for key in keys]

    @property
    def confidence(self) -> float:
        given = self.setting("confidence")
        return given if isinstance(given, int | float) and 80 <= given <= 99 else 90

    @property
    def game_and_size(self) -> str:
        return self.environment or self.game

    @property
    def noun(self) -> str:
        """Return the word that this kind of study uses for one item."""
        return "task" if self.game == "tasks" else "case" if self.own_cases else "game"


@dataclass(frozen=True)
class CheckpointScores:
    """A row of the view `checkpoints`."""

    run_id: str
    checkpoint: int
    learning_cost_usd: float
    train_wins: float
    id_wins: float
    ood_wins: float
    train_games: int
    id_games: int
    ood_games: int
    unfinished_games: int
    reflection_accepted: bool | None
    faulted_games: int
    learning_tokens: int

    def on(self, split: str) -> tuple[float, int]:
        """Return the sum of the scores on a split, and the number of episodes."""
        return getattr(self, f"{split}_wins"), getattr(self, f"{split}_games")


@dataclass(frozen=True)
class Money:
    budget_usd: float | None
    billed_usd: float | None
    possibly_billed_usd: float
    learning_cost_usd: float
    simulated_usd: float | None
    simulated: bool
    unmetered_episodes: int

    @property
    def known_usd(self) -> float | None:
        """Return the bill, or None if all that is known is that some cost could not be seen."""
        return self.billed_usd or (None if self.unmetered_episodes else self.billed_usd)


@dataclass(frozen=True)
class Spend:
    """What the calls of one purpose cost."""

    phase: str
    calls: int
    billed_usd: float
    learning_cost_usd: float
    cached_share: float | None
