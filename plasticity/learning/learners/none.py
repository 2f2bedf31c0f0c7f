"""A control that learns nothing."""

from plasticity.core.learner import Learner, LearningStep


class NoLearning(Learner):
    def update(self, step: LearningStep) -> None:
        pass
