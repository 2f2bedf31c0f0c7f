"""One append-only file for each episode and each reflection attempt."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from plasticity.core.errors import Fault
from plasticity.core.records import (
    Acted,
    Ended,
    Event,
    Faulted,
    Item,
    Move,
    Started,
    ToolResult,
    UserMessage,
)
from plasticity.util import files

EVENT: TypeAdapter[Event] = TypeAdapter(Event)


def parse(path: Path, line: bytes) -> Event:
    try:
        return EVENT.validate_json(line)
    except ValidationError:
        raise files.damaged(
            path, "Restore it, or move it away to play that episode again."
        ) from None


def read(path: Path) -> list[Event]:
    return [parse(path, line) for line in files.whole_lines(path)]


def first_event(path: Path) -> Event | None:
    return next((parse(path, line) for line in files.whole_lines(path)), None)


def last_event(path: Path) -> Event | None:
    line = files.last_line(path) if path.exists() else b""
    return parse(path, line) if line else None


def ending(path: Path) -> Ended | None:
    last = last_event(path)
    return last if isinstance(last, Ended) else None


def fault(path: Path) -> str:
    """Say why a journal has no ending."""
    last = last_event(path)
    if not isinstance(last, Faulted):
        return "it did not finish"
    return last.error + (f"\nIts traceback is in the last line of {path}" if last.traceback else "")


def moves(events: Iterable[Event]) -> list[Move]:
    return [event.move for event in events if isinstance(event, Acted) and event.move]


def seconds(events: Sequence[Event]) -> float:
    """Return how long an episode took. Scoring it again, days later, does not count."""
    return next((e.at for e in events if isinstance(e, Ended)), events[-1].at) - events[0].at


def scored_item(events: Sequence[Event]) -> Item:
    """Return a finished episode's item, with any correction that the user has made since."""
    started, ended = events[0], events[-1]
    assert isinstance(started, Started) and isinstance(ended, Ended) and started.item
    return ended.item or started.item


def is_paid_or_final(event: Event) -> bool:
    """Return True if the event must survive a power cut. The others can be done again."""
    return not isinstance(event, Started | UserMessage | ToolResult | Acted)


class Journal:
    """A journal that is open for writing. Only the episode's one owner may open it."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = list(files.whole_lines(path))
        files.cut_to(path, sum(map(len, lines)))
        self.path = path
        self._lock = threading.Lock()
        self.events = [parse(path, line) for line in lines]

    @property
    def ended(self) -> Ended | None:
        last = self.events[-1] if self.events else None
        return last if isinstance(last, Ended) else None

    @contextmanager
    def recording_faults(self) -> Iterator[None]:
        try:
            yield
        except Fault as error:
            self.append(
                Faulted(
                    error=str(error),
                    lasting=not error.retry,
                    may_be_own=error.may_be_own,
                    traceback=error.traceback,
                )
            )
            raise

    def append(self, *events: Event) -> None:
        with self._lock:
            lines = "\n".join(event.model_dump_json() for event in events)
            files.append_line(self.path, lines, durable=any(map(is_paid_or_final, events)))
            self.events += events
