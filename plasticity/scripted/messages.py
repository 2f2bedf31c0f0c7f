"""What a scripted model hears and says."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(__file__).parent / "tools"


@dataclass(frozen=True)
class Prompt:
    system: str
    tools: list[str]
    # What the user and the tools said before each reply so far, and before the one now due.
    said: list[str]
    # The text of each of those replies.
    replies: Sequence[str] = ()


@dataclass(frozen=True)
class Say:
    text: str = ""
    calls: tuple[tuple[str, str], ...] = ()
    thinking: str = ""


def call(tool: str, text: str = "", **arguments: str) -> Say:
    return Say(text, ((tool, json.dumps(arguments)),))


def heredoc(command: str, text: str) -> str:
    return f"{command} <<'END_OF_FILE'\n{text.rstrip()}\nEND_OF_FILE"


def run_tool(name: str, text: str) -> Say:
    """Run one of the files in tools/, in the sandbox."""
    return call(
        "bash", text, command=heredoc("python3 -", (TOOLS / name).read_text(encoding="utf-8"))
    )
