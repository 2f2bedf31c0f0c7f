"""An actor with no tools: one chat request for each case, whose reply is the answer."""

from contextlib import suppress
from functools import partial

from plasticity import inventory
from plasticity.core.errors import IllegalAction
from plasticity.core.records import Message, Reply, Started, UserMessage
from plasticity.core.terms import EndReason
from plasticity.models.api import Request
from plasticity.play.episode_state import EpisodeState
from plasticity.runtime.context import Agent


def play(agent: Agent, state: EpisodeState) -> EndReason:
    log = state.journal
    if not log.events:
        loaded = inventory.instructions(state.inventory).values()
        parts = [state.environment.chat_instructions(), *loaded, state.recalled]
        log.append(state.started(system="\n\n".join(part.strip() for part in parts if part)))
    if not any(isinstance(event, Reply) for event in log.events):
        ask(agent, state)
    reply = next(event for event in log.events if isinstance(event, Reply))
    if not (reply.truncated or state.game.outcome()):
        with suppress(IllegalAction):
            state.submit(reply.content)
    return EndReason.FINISHED if state.game.outcome() else EndReason.NO_ACTION


def ask(agent: Agent, state: EpisodeState) -> None:
    """Send the inventory's solved cases as earlier turns, and then this case."""
    started, solved = state.journal.events[0], state.solved_cases()
    assert isinstance(started, Started)
    turns: list[Message] = []
    for case in solved:
        turns += [UserMessage(content=case.input), Reply(content=case.answer)]
    question = UserMessage(content=state.game.observation())
    request = Request(
        system=started.system,
        tools=(),
        messages=[*turns, question],
        effort=agent.condition.actor.effort,
        cache_key=state.episode.variant.inventory,
        one_shot=True,
        shared_messages=len(turns),
    )
    # Journalled as replies, the solved cases would count as model calls.
    shown = [UserMessage(content=case.model_dump_json(), system=True) for case in solved]
    agent.client.call(started, request, keep=partial(state.journal.append, *shown, question))
