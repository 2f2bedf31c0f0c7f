"""The episodes that the page shows, within a size that opens quickly."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from plasticity.core.errors import IllegalAction, PlasticityError
from plasticity.results.game_records import GameRecord, environment_of
from plasticity.results.runs import Run
from plasticity.store.tables import Database, Row, fetch, fetch_values

MOST_EPISODES = 150
EPISODE_BYTES = 5_000_000
DIFF_BYTES = 2_000_000
MOST_MESSAGES, MOST_FRAMES, MESSAGE_CHARACTERS = 120, 300, 4000


@dataclass(frozen=True)
class Transcript(GameRecord):
    run_id: str
    score: float
    end_reason: str
    labels: list[list[str] | None] | None
    messages: list[Row] | None


def episodes(db: Database, runs: Mapping[str, Run]) -> list[Row]:
    """Return the chosen episodes, as the JSON that the page's script reads."""
    chosen, shown = dict(fetch_values(db, "shown_games", most=MOST_EPISODES)), []
    for run_id, game_ids in chosen.items():
        games = fetch(db, Transcript, "game_records", run_id=run_id, game_ids=game_ids)
        room = EPISODE_BYTES // len(chosen)
        for game in games:
            if room > 0:
                shown.append(for_the_page(game, runs[run_id]))
                room -= len(json.dumps(shown[-1]))
    return sorted(shown, key=lambda game: (game["run_id"], game["game_id"]))


def for_the_page(game: Transcript, run: Run) -> Row:
    messages, moves = game.messages or [], game.moves[:MOST_FRAMES]
    copied = ("run_id", "game_id", "score", "end_reason", "opponent_level")
    return {key: getattr(game, key) for key in copied} | {
        "moves": moves,
        "labels": (game.labels or [])[:MOST_FRAMES],
        "frames": frames(replace(game, moves=moves), run),
        "messages": [message(each) for each in messages[:MOST_MESSAGES]],
        "moves_left_out": len(game.moves) - len(moves),
        "messages_left_out": max(len(messages) - MOST_MESSAGES, 0),
    }


def frames(game: GameRecord, run: Run) -> list[str]:
    """Replay a game. That fails if its environment is missing, or an import breaks the rules."""
    with suppress(
        PlasticityError, IllegalAction, ImportError, LookupError, ValueError, AssertionError
    ):
        return environment_of(run).frames(game.item(), game.typed_moves())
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
