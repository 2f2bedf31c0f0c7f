"""Keep the most recent training cases with their right answers. This needs no model call."""

from dataclasses import dataclass

from plasticity.core.learner import Learner, LearningStep
from plasticity.inventory import solved_cases
from plasticity.inventory.solved_cases import SolvedCase

# About 10,000 tokens. Every answer pays for them.
MAX_CHARACTERS = 40_000


@dataclass(frozen=True)
class History(Learner):
    max_examples: int = 24

    def update(self, step: LearningStep) -> None:
        new = [
            SolvedCase(input=e.input, answer=e.right_answer)
            for e in step.episodes
            if e.right_answer
        ]
        kept: dict[str, SolvedCase] = {}
        room = MAX_CHARACTERS
        for case in reversed([*solved_cases.read(step.inventory), *new]):
            size = len(case.input) + len(case.answer)
            if case.input not in kept and len(kept) < self.max_examples and size <= room:
                kept[case.input], room = case, room - size
        if kept:
            solved_cases.write(step.inventory, reversed(kept.values()))
