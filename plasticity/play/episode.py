"""Play one episode: a frozen inventory, an item and a fresh context."""

import math
from contextlib import closing
from typing import Protocol

from plasticity import inventory
from plasticity.config.settings import Condition
from plasticity.core.errors import BadInput
from plasticity.core.learner import blaming
from plasticity.core.records import Ended, Episode, Outcome
from plasticity.core.terms import LEARNING_PURPOSES, EndReason
from plasticity.play import builtin_actor, chat_actor, external_actor
from plasticity.play.episode_state import EpisodeState
from plasticity.play.grading import EpisodeHost
from plasticity.runtime.context import Agent, Runtime
from plasticity.storage.journal import Journal
from plasticity.util import files


class Actor(Protocol):
    def play(self, agent: Agent, state: EpisodeState) -> EndReason:
        """Act through `state.submit` until the episode is over, going on from its journal."""


def actor_for(condition: Condition) -> Actor:
    if not condition.actor.tools:
        return chat_actor
    return external_actor if condition.harness.runs("actor") else builtin_actor


def play_episode(runtime: Runtime, episode: Episode) -> Ended:
    """Play the episode, or the rest of it. One that has ended already costs nothing."""
    with runtime.journal(episode) as log:
        if not (ended := log.ended):
            with runtime.slots.held_by(episode), log.recording_faults():
                log.append(ended := play_and_grade(runtime, episode, log))
        files.remove_tree(runtime.folder.work(episode))
    return ended


def play_and_grade(runtime: Runtime, episode: Episode, log: Journal) -> Ended:
    agent, item = runtime.agent(episode.variant.condition), runtime.draws.item(episode.item)
    with closing(runtime.environment.start(item)) as game:
        state = EpisodeState(episode, item, runtime.environment, game, runtime.folder, log)
        with blaming((learner := agent.condition.learner).kind):
            state.recalled = learner.create().recall(state.inventory, game.observation())
        end_reason = actor_for(agent.condition).play(agent, state)
        outcome = game.grade(EpisodeHost(runtime, episode)) or Outcome(score=0)
    if not (math.isfinite(outcome.score) if runtime.environment.scale else 0 <= outcome.score <= 1):
        runtime.stop.set(
            BadInput(
                f"The environment {runtime.environment.kind} gave the score {outcome.score:g}, and "
                "scores must lie from 0 to 1. For another range, set `scale = (low, high)` on its "
                "class, with the scores that count as 0 and 100 points.",
                "score_out_of_range",
            )
        )
        runtime.stop.check()
    is_shown = episode.purpose in LEARNING_PURPOSES
    return Ended(
        **outcome.model_dump(),
        end_reason=end_reason,
        scratch=inventory.scratch_texts(state.work / "scratch") if is_shown else {},
    )
