"""The one agent loop. Its whole state is the journal, so starting and resuming are the same."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from plasticity.config.roles import RoleSettings
from plasticity.core.errors import ContextOverflow
from plasticity.core.records import (
    Acted,
    Event,
    Faulted,
    Message,
    Reply,
    Resumed,
    Started,
    ToolCall,
    ToolResult,
    UserMessage,
)
from plasticity.core.terms import EndReason
from plasticity.models.api import Request, Tool
from plasticity.models.client import Client
from plasticity.sandbox.runner import Output
from plasticity.storage.journal import Journal

CUT_OFF = "Your reply was cut off at the token limit, so nothing in it was run. Reply more briefly."
NEW_CONVERSATION = (
    "The conversation could not go on, and has started again. Your files and the task are as they"
    " were. Keep tool output short."
)


@dataclass
class Turn:
    """A model reply and what came of it."""

    reply: Reply
    results: list[ToolResult] = field(default_factory=list)
    moves: int = 0

    @property
    def unanswered(self) -> list[ToolCall]:
        return self.reply.tool_calls[len(self.results) :]

    @property
    def idle(self) -> bool:
        return self.reply.truncated or not self.reply.tool_calls

    @property
    def timed_out(self) -> bool:
        return any(result.timed_out for result in self.results)


class Role(Protocol):
    tools: Sequence[Tool]
    settings: RoleSettings

    def briefing(self) -> str:
        """Return the first message of a conversation: the task as it stands now."""

    def run(self, tool: str, argument: str) -> Output: ...

    def ending(self) -> EndReason | None:
        """Return the reason that the conversation is over, or None."""

    def notice(self) -> str:
        """Return what the model is told before its next call."""


class AgentLoop:
    def __init__(self, journal: Journal, started: Started, client: Client) -> None:
        self.journal, self.client = journal, client
        self.turns: list[Turn] = []
        self.messages: list[Message] = []
        # Turns that belong to the item, and are sent before the first message.
        self.earlier: list[Message] = []
        self.extra_calls = 0
        # Whether one call usually ends it, so that only its system prompt is worth caching.
        self.one_shot = False
        self.moves_in_open_call = 0
        for event in journal.events:
            self._apply(event)
        self._refused = any(isinstance(e, Faulted) and e.lasting for e in journal.events[-1:])
        if not journal.events:
            journal.append(started)
        assert isinstance(journal.events[0], Started)
        self.started = journal.events[0]

    def record(self, event: Event) -> None:
        self.journal.append(event)
        self._apply(event)

    def calls_left(self, role: Role) -> int:
        return role.settings.max_calls + self.extra_calls - len(self.turns)

    def run(self, role: Role) -> EndReason:
        if not self.messages:
            self.record(UserMessage(content=role.briefing()))
        if self._refused and self._replies():
            self._start_again(role)
        while True:
            while self.turns and self.turns[-1].unanswered:
                self.client.stop.check_in_flight()
                self.record(self._answer(role, self.turns[-1].unanswered[0]))
            if ending := role.ending():
                return ending
            notice = role.notice()
            # After a resume, the notice for this call may have been given already.
            if (
                not isinstance(self.messages[-1], UserMessage)
                or self.messages[-1].content != notice
            ):
                self.record(UserMessage(content=notice))
            self._ask(role)

    def _answer(self, role: Role, call: ToolCall) -> ToolResult:
        tool = next((tool for tool in role.tools if tool.name == call.name), None)
        if self.turns[-1].reply.truncated:
            output = Output(CUT_OFF, failed=True)
        elif tool is None:
            names = ", ".join(tool.name for tool in role.tools)
            output = Output(f"There is no tool {call.name[:80]!r}. Use one of: {names}.", True)
        elif not isinstance(argument := call.args.get(tool.parameter), str):
            shape = f'{{"{tool.parameter}": "..."}}'
            output = Output(
                f"Nothing was run: the arguments must be JSON of the form {shape}.", True
            )
        else:
            output = role.run(tool.name, argument)
        return ToolResult(
            tool_call_id=call.id,
            content=output.text or "(no output)",
            is_error=output.failed,
            timed_out=output.timed_out,
        )

    def _ask(self, role: Role) -> None:
        started, one_shot = self.started, self.one_shot and not self.turns
        key = (
            f"{started.run_id}-{started.checkpoint}"
            if one_shot
            else f"{started.episode}-{started.at:.3f}"
        )
        request = Request(
            system=started.system,
            tools=role.tools,
            messages=joined([*self.earlier, *self.messages]),
            effort=role.settings.effort,
            cache_key=key[-64:],
            one_shot=one_shot,
        )
        try:
            self._refuse_full_context()
            self.client.call(started, request, keep=self.record)
        except ContextOverflow:
            # If one turn overflows even a new conversation, the model would pay for calls whose
            # results it never reads, and the forfeit would not be its own.
            started_again = len(self.turns) > self._replies()
            if self._replies() <= started_again:
                raise
            self._start_again(role)

    def _replies(self) -> int:
        return sum(isinstance(message, Reply) for message in self.messages)

    def _start_again(self, role: Role) -> None:
        content = f"{role.briefing()}\n\n{NEW_CONVERSATION}"
        self.record(UserMessage(content=content, new_conversation=True))

    def _refuse_full_context(self) -> None:
        """Raise an error if the prompt is too long, as some servers would silently cut it."""
        model = self.client.model
        used = 0
        for message in self.messages:
            bill = (message.stored or message).bill if isinstance(message, Reply) else None
            if bill and bill.usage:
                used = bill.usage.input_tokens + bill.usage.output_tokens
            else:
                used += len(message.content) // 2
        if model.context_tokens and used + model.max_output_tokens > model.context_tokens:
            raise ContextOverflow("the prompt and max_output_tokens exceed model.context_tokens")

    def _apply(self, event: Event) -> None:
        match event:
            case Resumed():
                self.extra_calls += event.extra_calls
            case UserMessage() if event.new_conversation:
                self.messages = []
            case Reply():
                self.turns.append(Turn(event))
            case ToolResult():
                self.turns[-1].results.append(event)
                self.moves_in_open_call = 0
            case Acted() if event.move:
                self.turns[-1].moves += 1
                self.moves_in_open_call += 1
        if isinstance(event, Message):
            self.messages.append(event)


def joined(messages: Sequence[Message]) -> list[Message]:
    """Join each notice to the message before it.

    Some servers refuse two user turns in a row, and others drop the model's thinking when a
    user turn comes between a tool result and the next call.
    """
    result: list[Message] = []
    for message in messages:
        if isinstance(message, UserMessage) and result and not isinstance(result[-1], Reply):
            content = f"{result[-1].content}\n\n{message.content}"
            result[-1] = result[-1].model_copy(update={"content": content})
        else:
            result.append(message)
    return result
