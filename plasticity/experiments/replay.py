"""Send a reflection's turns again with thinking on. Nothing in the new replies is run."""

from collections.abc import Iterator

from plasticity.config.settings import Effort
from plasticity.core.errors import BadInput
from plasticity.core.records import Ended, Event, Message, Purpose, Reply, Started, UserMessage
from plasticity.learning import builtin_editor, reflector
from plasticity.models.api import Request
from plasticity.play.agent_loop import joined
from plasticity.runtime.context import Runtime
from plasticity.storage import journal


def replay(runtime: Runtime, run_id: str, checkpoint: int, attempt: int, effort: Effort) -> None:
    original = reflector.account(run_id, checkpoint, attempt)
    first, *events = journal.read(runtime.folder.journal(original))
    assert isinstance(first, Started)
    client = runtime.client(run_id)
    for turn, context in enumerate(contexts(events), 1):
        started = Started(
            run_id=run_id,
            checkpoint=checkpoint,
            purpose=Purpose.REPLAY,
            episode=f"replay_{original.episode}_turn_{turn}",
            system=first.system,
            attempt=attempt,
            repeat=turn,
            replay_effort=effort,
        )
        with runtime.journal(started) as log:
            if not log.events:
                log.append(started)
            if isinstance(earlier := log.events[0], Started) and earlier.replay_effort != effort:
                raise BadInput(
                    f"{original.episode} was replayed with --effort {earlier.replay_effort}, and a"
                    " turn is replayed only once."
                )
            if isinstance(log.events[-1], Started):
                request = Request(
                    first.system, builtin_editor.TOOLS, context, effort, original.episode
                )
                with runtime.slots.held_by(started):
                    client.call(started, request, keep=log.append)
            if isinstance(log.events[-1], Reply):
                log.append(Ended())


def contexts(events: list[Event]) -> Iterator[list[Message]]:
    """What the model had been sent before each of its replies."""
    messages: list[Message] = []
    for event in events:
        if isinstance(event, Reply):
            yield joined(messages)
        if isinstance(event, UserMessage) and event.new_conversation:
            messages = []
        if isinstance(event, Message):
            messages.append(event)
