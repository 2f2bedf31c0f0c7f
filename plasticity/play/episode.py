"""The one way to play: a frozen inventory, an item and a fresh context."""

from contextlib import closing

from plasticity import inventory
from plasticity.core.errors import Fault
from plasticity.core.records import Ended, Episode, Faulted, Outcome
from plasticity.play import builtin_actor, external_actor
from plasticity.play.episode_state import EpisodeState
from plasticity.play.grading import EpisodeHost
from plasticity.runtime.context import Runtime
from plasticity.storage.journal import Journal
from plasticity.util import files


def play(runtime: Runtime, episode: Episode) -> Ended:
    with runtime.journal(episode) as journal:
        if not (ended := journal.ended):
            with runtime.slots.held_by(episode):
                runtime.stop.check()
                try:
                    journal.append(ended := play_on(runtime, episode, journal))
                except Fault as fault:
                    journal.append(Faulted(error=str(fault), lasting=not fault.retry))
                    raise
        files.remove_tree(runtime.folder.work(episode))
    return ended


def play_on(runtime: Runtime, episode: Episode, journal: Journal) -> Ended:
    harness = runtime.study.condition_of(episode.run_id).harness
    play_out = external_actor.play if harness.runs("actor") else builtin_actor.play
    with closing(runtime.environment.start(runtime.draws.item(episode))) as game:
        state = EpisodeState(runtime, episode, game, journal.events, journal.append)
        end_reason = play_out(runtime, episode, state, journal)
        outcome = game.grade(EpisodeHost(runtime, episode)) or Outcome(score=0)
    is_shown = episode.purpose.is_learning
    return Ended(
        end_reason=end_reason,
        score=outcome.score,
        winner=outcome.winner,
        feedback=outcome.feedback,
        scratch=inventory.scratch_texts(state.work / "scratch") if is_shown else {},
    )
