"""Write what reflection may see: training episodes, earlier attempts and earlier rounds."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from plasticity.core.records import (
    Acted,
    Ended,
    Event,
    Reply,
    Round,
    Started,
    ToolResult,
    UserMessage,
)
from plasticity.core.terms import Purpose
from plasticity.prompts import render
from plasticity.storage import journal
from plasticity.util import files

SHOWN_TRIALS = 12


def write(
    target: Path, training: Sequence[Path], attempts: Sequence[Path], rounds: Sequence[Round]
) -> None:
    """Write the evidence from those journals. An episode that faulted is left out."""
    with files.new_folder(target) as root:
        games = [write_game(root, journal.read(path)) for path in training if journal.ending(path)]
        save(root / "summary.md", render("summary", games=games))
        for number, path in enumerate(attempts, 1):
            save(root / "attempts" / f"attempt_{number}.md", transcript(journal.read(path)))
        for earlier in rounds:
            place = root / "rounds" / f"round_{earlier.checkpoint + 1}"
            save(place / "round.md", render("round", round=earlier))
            shown = [trial for trial in earlier.trials if trial.side == "candidate"][:SHOWN_TRIALS]
            for path in (training[0].with_stem(trial.episode) for trial in shown):
                if journal.ending(path):
                    write_game(place, journal.read(path))


def write_game(root: Path, events: list[Event]) -> dict[str, object]:
    started, ended = events[0], events[-1]
    assert isinstance(started, Started) and isinstance(ended, Ended) and started.item
    if started.purpose not in (Purpose.TRAIN, Purpose.TRIAL):
        raise AssertionError(f"{started.episode} is held out, and must never reach reflection")
    actions = [event.move for event in events if isinstance(event, Acted)]
    moves = [move for move in actions if move]
    labels = [move.diagnostics.get("labels") for move in moves]
    game: dict[str, object] = {
        "game_id": started.episode,
        "actor": started.item.actor,
        "opponent_level": started.item.level,
        "score": ended.score,
        "feedback": ended.feedback,
        "end_reason": ended.end_reason,
        "model_calls": sum(isinstance(event, Reply) for event in events),
        "invalid_submissions": len(actions) - len(moves),
        "labels": Counter(str(one) for some in labels if isinstance(some, list) for one in some),
    }
    record = game | {"opening": started.item.opening, "moves": [m.model_dump() for m in moves]}
    record |= {"case": started.item.data} if started.item.data else {}
    save(root / "games" / f"{started.episode}.json", json.dumps(record))
    save(root / "transcripts" / f"{started.episode}.md", transcript(events))
    for path, text in ended.scratch.items():
        save(root / "scratch" / started.episode / path, text)
    return game


def transcript(events: list[Event]) -> str:
    """Return the conversation as text, without the model's thinking."""
    parts = []
    for event in events:
        match event:
            case UserMessage() if not event.system:
                parts.append(f"## User\n{event.content}")
            case Reply():
                parts.append(f"## Assistant\n{event.content}")
                for call in event.tool_calls:
                    given = call.malformed or "\n".join(map(str, call.args.values()))
                    parts.append(f"### Call of {call.name}\n{given}")
            case ToolResult():
                parts.append(f"## Tool {'error' if event.is_error else 'result'}\n{event.content}")
            case Ended() if event.errors:
                parts.append("## Rejected\n" + "\n".join(event.errors))
    return "\n\n".join(parts) + "\n"


def save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
