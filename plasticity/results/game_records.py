"""A published game's row, turned back into what its environment can replay or write down."""

import json
import re
from pathlib import Path

from plasticity.core.environment import Environment, environment_class
from plasticity.core.errors import BadInput
from plasticity.core.records import Item, Move
from plasticity.store.tables import Database, Row, rows

GAMES = """
SELECT game_id, item_id, actor, opponent_level, opening, winner, item_data,
    [{'action': m.action, 'opponent_action': m.opponent_action} FOR m IN moves] AS moves
FROM games WHERE run_id = ?
"""


def environment_of(run: Row) -> Environment:
    table = json.loads(run["settings"] or "{}").get("environment", {"kind": run["game"]})
    return environment_class(run["game"]).model_validate(table)


def item_of(game: Row) -> Item:
    opening = game["opening"] or []
    return Item(
        id=game["item_id"],
        actor=game["actor"],
        level=game["opponent_level"],
        opening=opening,
        data=json.loads(game["item_data"] or "{}"),
    )


def file_name(text: str) -> str:
    """Imported identifiers can hold anything, and must not choose where a file goes."""
    return re.sub(r"[^A-Za-z0-9_.-]|^\.", "_", text)[:200]


def write_games(db: Database, target: Path) -> int:
    count = 0
    for run in rows(db, "SELECT run_id, game, settings FROM runs"):
        environment, folder = environment_of(run), target / file_name(run["run_id"])
        for game in rows(db, GAMES, run["run_id"]):
            try:
                moves = [Move(**move) for move in game["moves"] or []]
                record = environment.record(item_of(game), moves, game["winner"])
            except (ValueError, LookupError, ImportError) as error:
                raise BadInput(f"Cannot write {game['game_id']} down: {error}") from None
            if record is None:
                raise BadInput(f"{run['game']} has no format for game records.")
            folder.mkdir(parents=True, exist_ok=True)
            (folder / (file_name(game["game_id"]) + record[0])).write_text(
                record[1], encoding="utf-8"
            )
            count += 1
    return count
