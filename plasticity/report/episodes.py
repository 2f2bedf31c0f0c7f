"""The episodes and inventory diffs that the page shows, within a size that opens quickly."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from plasticity import inventory
from plasticity.core.errors import IllegalAction, PlasticityError
from plasticity.core.records import Move
from plasticity.results.game_records import environment_of, item_of
from plasticity.store.tables import Database, Row, rows

MOST_EPISODES = 150
EPISODE_BYTES = 5_000_000
DIFF_BYTES = 2_000_000
MOST_MESSAGES, MOST_FRAMES, MESSAGE_CHARACTERS = 120, 300, 4000

# A win and a loss from every lineage's first and last checkpoints come first.
CHOSEN = """
WITH ranked AS (
    SELECT run_id, game_id, checkpoint,
        checkpoint IN (0, max(checkpoint) OVER (PARTITION BY run_id)) AS at_an_end,
        row_number() OVER (PARTITION BY run_id, checkpoint, split, score > 0 ORDER BY game_id) nth
    FROM games
)
SELECT run_id, game_id FROM ranked ORDER BY nth, at_an_end DESC, hash(run_id, game_id) LIMIT ?
"""
DETAILS = """
SELECT run_id, game_id, checkpoint, split, item_id, actor, opponent_level, opening, score,
    end_reason, item_data, messages,
    [{'action': m.action, 'opponent_action': m.opponent_action} FOR m IN moves] AS moves,
    [d.labels FOR d IN diagnostics] AS labels
FROM games WHERE run_id = ? AND game_id IN (SELECT unnest(?))
"""


@dataclass(frozen=True)
class Edit:
    checkpoint: int
    # None if the page had no room for it.
    diff: str | None
    rejections: list[str]


def episodes(db: Database, runs: Mapping[str, Row]) -> list[Row]:
    chosen: dict[str, list[str]] = defaultdict(list)
    for run_id, game_id in db.execute(CHOSEN, [MOST_EPISODES]).fetchall():
        chosen[run_id].append(game_id)
    shown = []
    for run_id, game_ids in sorted(chosen.items()):
        games = sorted(
            rows(db, DETAILS, run_id, game_ids), key=lambda g: game_ids.index(g["game_id"])
        )
        room = EPISODE_BYTES // len(chosen)
        for game in games:
            if room > 0:
                shown.append(for_the_page(game, runs[run_id]))
                room -= len(json.dumps(shown[-1]))
    return sorted(shown, key=lambda game: (game["run_id"], game["game_id"]))


def for_the_page(game: Row, run: Row) -> Row:
    moves, messages = game["moves"] or [], game["messages"] or []
    return {
        **{
            key: game[key] for key in ("run_id", "game_id", "score", "end_reason", "opponent_level")
        },
        "moves": moves[:MOST_FRAMES],
        "labels": (game["labels"] or [])[:MOST_FRAMES],
        "frames": frames(game, run, moves[:MOST_FRAMES]),
        "messages": [message(each) for each in messages[:MOST_MESSAGES]],
        "moves_left_out": max(len(moves) - MOST_FRAMES, 0),
        "messages_left_out": max(len(messages) - MOST_MESSAGES, 0),
    }


def frames(game: Row, run: Row, moves: list[Row]) -> list[str]:
    """Nothing, if the environment is not installed here or an imported game breaks its rules."""
    try:
        return environment_of(run).frames(item_of(game), [Move(**move) for move in moves])
    except (
        PlasticityError,
        IllegalAction,
        ImportError,
        LookupError,
        ValueError,
        AssertionError,
    ):
        return []


def message(stored: Row) -> Row:
    def cut(text: str | None) -> str:
        extra = len(text or "") - MESSAGE_CHARACTERS
        return (text or "")[:MESSAGE_CHARACTERS] + (
            f"\n[{extra:,} characters left out]" if extra > 0 else ""
        )

    def arguments(call: Row) -> str:
        given = json.loads(call["args"] or "{}")
        return "\n".join(map(str, given.values())) if isinstance(given, dict) else str(given)

    return {
        "role": stored["role"],
        "text": cut(stored["content"]),
        "thinking": cut(stored["thinking"]),
        "calls": [
            {"name": c["name"], "text": cut(arguments(c))} for c in stored["tool_calls"] or []
        ],
    }


def edits(db: Database, run_id: str, room: int) -> list[Edit]:
    rejections: dict[int, list[str]] = defaultdict(list)
    for row in rows(
        db, "SELECT checkpoint, errors FROM reflections WHERE run_id = ? ORDER BY attempt", run_id
    ):
        rejections[row["checkpoint"]] += [error[:500] for error in (row["errors"] or [])[:3]]
    found, before = [], texts(db, run_id, 0)
    for checkpoint in sorted(rejections):
        after = texts(db, run_id, checkpoint + 1) if room > 0 else {}
        diff = inventory.diff(before, after) if after else ""
        found.append(Edit(checkpoint, diff if room > 0 else None, rejections[checkpoint]))
        room, before = room - len(diff), after
    return found


def texts(db: Database, run_id: str, checkpoint: int) -> dict[str, str]:
    query = "SELECT path, content FROM inventories WHERE run_id = ? AND checkpoint = ?"
    return dict(db.execute(query, [run_id, checkpoint]).fetchall())
