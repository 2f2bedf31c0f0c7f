"""An actor with no tools: one chat request for each case, whose reply is the answer."""

from contextlib import suppress
from functools import partial

from plasticity.core.errors import IllegalAction
from plasticity.core.records import Reply, Started, UserMessage
from plasticity.core.terms import EndReason
from plasticity.models.api import Request
from plasticity.play import chat_prompt
from plasticity.play.episode_state import EpisodeState
from plasticity.runtime.context import Agent


def play(agent: Agent, state: EpisodeState) -> EndReason:
    log = state.journal
    if not log.events:
        own = chat_prompt.system_messages(state.game.conversation())
        system = state.game.filled(chat_prompt.prompt(state.environment, state.inventory).system)
        parts = [system, (state.recalled or "").strip(), *own]
        log.append(state.started("\n\n".join(filter(None, parts))))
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
    turns = chat_prompt.turns(chat_prompt.solved_messages(solved))
    template = chat_prompt.prompt(state.environment, state.inventory).question
    question = UserMessage(
        content=state.game.filled(template) if template else state.game.observation()
    )
    asked = [question] if template else chat_prompt.turns(state.game.conversation())
    request = Request(
        system=started.system,
        tools=(),
        messages=[*turns, *asked],
        effort=agent.condition.actor.effort,
        cache_key=state.episode.variant.inventory,
        one_shot=True,
        shared_messages=len(turns),
    )
    # Journalled as replies, the solved cases would count as model calls.
    shown = [UserMessage(content=case.model_dump_json(), system=True) for case in solved]
    agent.client.call(started, request, keep=partial(state.journal.append, *shown, question))
