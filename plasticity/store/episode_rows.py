"""A finished journal as one row of `landed.episodes`."""

import json
from pathlib import Path

from plasticity.store.tables import Row
from plasticity.util import files

MESSAGE_ROLES = ("user", "assistant", "tool")
DIAGNOSTIC_COLUMNS = {
    *("action", "severity", "labels", "winning_moves_available", "opponent_wins_allowed"),
    *("own_distance", "opponent_distance", "captured", "largest_capture_available"),
    *("liberties_after", "own_stones_in_atari", "opponent_stones_in_atari", "area_margin"),
}


def episode_row(path: Path) -> Row:
    """Reads plain JSON, as building typed records here would triple the time to land."""
    started, *events, ended = map(json.loads, files.whole_lines(path))
    actions = [event["move"] for event in events if event["type"] == "acted"]
    moves = [move for move in actions if move]
    replies = [event for event in events if event["type"] == "assistant"]
    row: Row = started | {key: ended[key] for key in ("end_reason", "score", "winner", "errors")}
    return row | {
        "feedback": ended["feedback"],
        "started_at": started["at"],
        "ended_at": ended["at"],
        "model_calls": len(replies),
        "truncated_replies": sum(reply["truncated"] for reply in replies),
        "invalid_submissions": len(actions) - len(moves),
        "moves": with_history(started["item"], moves),
        "diagnostics": [diagnostics(move) for move in moves],
        "messages": [
            message(e) for e in events if e["type"] in MESSAGE_ROLES and not e.get("system")
        ],
    }


def with_history(item: Row | None, moves: list[Row]) -> list[Row]:
    """Only games between two sides get `before`: on a long solo game it would be quadratic."""
    history = list(item["opening"]) if item and item["actor"] else None
    listed = []
    for move in moves:
        action, reply = move["action"], move["opponent_action"]
        listed.append({"before": history, "action": action, "opponent_action": reply})
        if history is not None:
            history = [*history, *filter(None, (action, reply))]
    return listed


def diagnostics(move: Row) -> Row:
    given = {"action": move["action"], **move["diagnostics"]}
    details = {key: value for key, value in given.items() if key not in DIAGNOSTIC_COLUMNS}
    return {key: given[key] for key in given.keys() - details} | {"details": details or None}


def message(event: Row) -> Row:
    row = {"role": event["type"], "content": event["content"], "time_ms": int(event["at"] * 1000)}
    if event["type"] == "tool":
        row |= {"tool_call_id": event["tool_call_id"], "is_error": event["is_error"]}
    elif event["type"] == "assistant":
        bill = event["bill"]
        row |= {
            "thinking": event["thinking"] or None,
            "tool_calls": event["tool_calls"],
            "truncated": event["truncated"],
            "usage": (bill["usage"] or {}) | {"cost_usd": bill["cost_usd"]},
        }
    return row
