"""The parts of a plain chat request. Playing and exporting both build it from these."""

from collections.abc import Sequence
from pathlib import Path

from plasticity import inventory
from plasticity.core.agent import ChatMessage
from plasticity.core.environment import ChatPrompt, Environment
from plasticity.core.records import Message, Reply, UserMessage
from plasticity.inventory.solved_cases import SolvedCase


def prompt(environment: Environment, root: Path) -> ChatPrompt:
    """Return the prompt for the inventory at `root`, with its placeholders still to be filled."""
    return environment.chat_prompt(list(inventory.instructions(root).values()))


def solved_messages(solved: Sequence[SolvedCase]) -> list[ChatMessage]:
    return [
        {"role": role, "content": text}
        for case in solved
        for role, text in (("user", case.input), ("assistant", case.answer))
    ]


def system_messages(messages: Sequence[ChatMessage]) -> list[str]:
    return [each["content"] for each in messages if each["role"] == "system"]


def turns(messages: Sequence[ChatMessage]) -> list[Message]:
    return [
        (Reply if each["role"] == "assistant" else UserMessage)(content=each["content"])
        for each in messages
        if each["role"] != "system"
    ]
