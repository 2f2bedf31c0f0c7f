"""Work out from a journal which inventory files were read or run before each move."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from plasticity.core.records import Acted, Event, Reply, Started, ToolResult, UserMessage

# A shorter line could turn up in other output by chance.
DISTINCTIVE_LENGTH = 20
RUNNERS = r"(?:^|[;&|(\n])\s*(?:timeout \S+ )?(?:(?:python[\d.]*|bash|sh|node|source)(?: -\w+)* )?"


@dataclass(frozen=True)
class Use:
    # Text stays in the conversation once it is read. Code counts for the move that it ran for.
    read: list[str]
    ran: list[str]
    functions: list[str]
    # Put in the prompt without being asked for.
    loaded: list[str]


def distinctive_lines(text: str) -> set[str]:
    lines = {line.strip() for line in text.splitlines()} - {""}
    return {line for line in lines if len(line) >= DISTINCTIVE_LENGTH} or (
        {max(lines, key=len)} if lines else set()
    )


def shows(output: str, lines: set[str]) -> bool:
    return any(line in output for line in lines)


def commands(reply: Reply) -> str:
    return "\n".join(str(value) for call in reply.tool_calls for value in call.args.values())


def uses(events: Sequence[Event], texts: Mapping[str, str]) -> Iterator[Use]:
    """Yield what was used before each accepted move. Listing a file does not count as reading."""
    lines = {
        path: distinctive_lines(text)
        for path, text in texts.items()
        if not path.startswith("tracking/")
    }
    read, loaded, ran, asked = set[str](), set[str](), set[str](), ""
    running: set[str] = set()
    for event in events:
        match event:
            case Started() | UserMessage():
                given = event.system if isinstance(event, Started) else event.content
                if isinstance(event, UserMessage) and event.new_conversation:
                    read = set()
                loaded |= {p for p in lines if lines[p] and all(line in given for line in lines[p])}
            case Reply():
                asked = commands(event)
                running = {
                    p for p in lines if re.search(rf"{RUNNERS}[^\s;&|]*{re.escape(p)}", asked)
                }
                ran |= running
            case ToolResult():
                seen = {path for path in lines if shows(event.content, lines[path])}
                # A line that several files share counts for the one that was named.
                named = {path for path in seen if path.rpartition("/")[2] in asked}
                read |= named | {
                    p for p in seen if all(shows(event.content, lines[p] - lines[n]) for n in named)
                }
                running = set()
            case Acted() if event.move:
                functions = [name for name in event.used if name.rpartition(":")[0] in lines]
                ran |= running | {name.rpartition(":")[0] for name in functions}
                read |= lines.keys() & set(event.used) - ran
                yield Use(sorted(read), sorted(ran), functions, sorted(loaded))
                ran = set()
