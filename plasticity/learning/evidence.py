"""Write what reflection may see: training episodes, earlier attempts and earlier rounds."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plasticity.core.environment import Environment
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
from plasticity.learning import mistakes
from plasticity.learning.round_history import EarlierRound
from plasticity.prompts import render
from plasticity.storage import journal
from plasticity.util import files

SHOWN_TRIALS = 12

# The reference manual is written from these two tables.
FILES = {
    "summary.md": "One line for each of this round's training episodes, the worst first.",
    "games/ID.json": (
        "Each episode's record. For cases and tasks the folder is called `cases` or `tasks`, and"
        " `games` is a link to it."
    ),
    "transcripts/ID.md": "Each episode's conversation, without the model's thinking.",
    "scratch/ID/": "The text files that the actor left in its scratch folder.",
    "history/round_N.md": "The reflector's own summary of an earlier round, and its diff.",
    "attempts/attempt_N.md": "The transcript and errors of a rejected attempt in this round.",
    "rounds/round_N/": "With a selection rule, an earlier round's decision and trials.",
    "tries/": "The episodes that the `try` command has played in this round.",
}
RECORD_KEYS = {
    "game_id": "The episode's name, which is the ID in its file names.",
    "actor": "The side that the agent played, in a board game.",
    "opponent_level": "The opponent's level, in a board game.",
    "score": "The score, which is from 0 to 1 except in NetHack.",
    "feedback": "Why the score is what it is.",
    "answer": "For a case, the part of the reply that was graded.",
    "right_answer": "The item's right answer, if it has one.",
    "end_reason": "`finished`, or the kind of forfeit: `budget`, `timeout` or `no_action`.",
    "model_calls": "The number of model replies that the episode used.",
    "invalid_submissions": "The number of illegal actions.",
    "labels": "How many moves got each label, such as `missed_immediate_win`.",
    "opening": "The moves that were played before the agent started.",
    "moves": "Each accepted `action`, with the `opponent_action` and its `diagnostics`.",
    "patch": "For a coding task, the agent's changes.",
    "case": "For a case or task, its text as `input`, and any `label`, `category` and `harm`.",
}

# One episode, as its JSON file holds it.
Record = dict[str, Any]


@dataclass(frozen=True)
class Style:
    """How episodes are shown."""

    environment: Environment
    # False leaves out right answers, feedback and the diagnostics of moves.
    explains: bool


def write(
    target: Path,
    style: Style,
    training: Sequence[Path],
    attempts: Sequence[Path],
    rounds: Sequence[Round],
    history: Sequence[EarlierRound],
) -> None:
    """Write the evidence from those journals. An episode that faulted is left out."""
    with files.new_folder(target) as root:
        save(root / "summary.md", summary(style, write_episodes(root, style, training)))
        for number, path in enumerate(attempts, 1):
            save(root / "attempts" / f"attempt_{number}.md", transcript(journal.read(path)))
        for each in history:
            text = f"{each.summary}\n\n{each.diff or 'The inventory did not change.'}\n"
            save(root / "history" / f"round_{each.number}.md", text.lstrip())
        for earlier in rounds:
            place = root / "rounds" / f"round_{earlier.checkpoint + 1}"
            save(place / "round.md", render("round", round=earlier))
            shown = [trial for trial in earlier.trials if trial.side == "candidate"][:SHOWN_TRIALS]
            write_episodes(place, style, [training[0].with_stem(trial.episode) for trial in shown])


def summary(style: Style, records: list[Record]) -> str:
    """List the episodes, the worst first."""
    traits, is_bounded = style.environment.traits, not style.environment.scale
    return render(
        "summary",
        episodes=sorted(records, key=lambda record: record["score"]),
        noun=traits.noun,
        mistakes=mistakes.by_label((r["right_answer"], r["answer"], r["score"]) for r in records),
        has_answers=traits.has_plain_answers,
        full_marks=sum(record["score"] == 1 for record in records) if is_bounded else None,
    )


def write_episodes(root: Path, style: Style, journals: Sequence[Path]) -> list[Record]:
    folder, records = f"{style.environment.traits.noun}s", []
    for events in (journal.read(path) for path in journals if journal.ending(path)):
        records.append(record := record_of(style, events))
        save(root / folder / f"{record['game_id']}.json", json.dumps(record))
        save(root / "transcripts" / f"{record['game_id']}.md", transcript(events))
        for path, text in events[-1].scratch.items() if isinstance(events[-1], Ended) else ():
            save(root / "scratch" / record["game_id"] / path, text)
    if records and not (root / "games").exists():
        # A team's own reflector may know the folder by this name.
        (root / "games").symlink_to(folder)
    return records


def record_of(style: Style, events: list[Event]) -> Record:
    started, ended = events[0], events[-1]
    assert isinstance(started, Started) and isinstance(ended, Ended) and started.item
    if started.purpose not in (Purpose.TRAIN, Purpose.TRIAL):
        raise AssertionError(f"{started.episode} is held out, and must never reach reflection")
    actions = [event.move for event in events if isinstance(event, Acted)]
    moves, item = [move for move in actions if move], journal.scored_item(events)
    if not style.explains:
        moves = [move.model_copy(update={"diagnostics": {}}) for move in moves]
    labels = [move.diagnostics.get("labels") for move in moves]
    case = {key: value for key, value in item.data.items() if style.explains or key == "input"}
    return {
        "game_id": started.episode,
        "actor": item.actor,
        "opponent_level": item.level,
        "score": ended.score or 0,
        "feedback": ended.feedback if style.explains else None,
        "answer": ended.answer or (moves[-1].action if moves and case else None),
        "right_answer": style.environment.right_answer(item) if style.explains else None,
        "end_reason": ended.end_reason,
        "model_calls": sum(isinstance(event, Reply) for event in events),
        "invalid_submissions": len(actions) - len(moves),
        "labels": Counter(str(one) for some in labels if isinstance(some, list) for one in some),
        "opening": item.opening,
        "moves": [move.model_dump() for move in moves],
        **({"patch": ended.patch} if ended.patch is not None else {}),
    } | ({"case": case} if case else {})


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
