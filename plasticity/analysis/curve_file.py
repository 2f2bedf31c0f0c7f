"""Read learning curves from a spreadsheet."""

import itertools
from pathlib import Path
from typing import Any

from plasticity.analysis.curve import Curve, from_rows
from plasticity.core.errors import BadInput
from plasticity.util import spreadsheet

REQUIRED = ("run_id", "checkpoint", "learning_cost_usd", "wins", "games")
OPTIONAL = ("variance", "learning_tokens")
COUNTS = ("checkpoint", "games", "learning_tokens")
MAX_CHECKPOINTS = 1000
LARGEST = 1e15

Row = dict[str, Any]


def read_curves(path: Path) -> dict[str, Curve]:
    try:
        return parse(spreadsheet.read_table(path, REQUIRED))
    except BadInput as error:
        raise BadInput(f"{path}: {error}.") from None


def parse(table: spreadsheet.Table) -> dict[str, Curve]:
    names = list(filter(table.has, REQUIRED[1:] + OPTIONAL))
    cells = ((line, name, row[name]) for line, row in table.rows.items() for name in names)
    mark = spreadsheet.decimal_mark(cells, COUNTS)
    runs: dict[str, list[Row]] = {}
    for line, given in table.rows.items():
        try:
            row = {n: number(n, given[n], mark) for n in names if n in REQUIRED or given[n]}
            check(row)
            if not given["run_id"]:
                raise BadInput("run_id is empty")
        except BadInput as error:
            raise BadInput(f"row {line}: {error}") from None
        runs.setdefault(given["run_id"], []).append(row | {"line": line})
    return {run_id: curve_of(run_id, rows) for run_id, rows in runs.items()}


def number(name: str, cell: str, mark: str) -> float:
    value = spreadsheet.number(cell, mark)
    if not abs(value) < LARGEST:
        raise BadInput(
            f"{name} is {cell[:40]!r}, which is not a number" if cell else f"{name} is empty"
        )
    if name in COUNTS and not value.is_integer():
        raise BadInput(f"{name} is {cell}, which is not a whole number")
    return value


def check(row: Row) -> None:
    unbounded = "variance" in row
    for name, value in row.items():
        if value < 0 and not (unbounded and name == "wins"):
            raise BadInput(f"{name} is negative")
    if not row["games"]:
        raise BadInput("games is 0. Leave out a checkpoint that played nothing")
    if row["wins"] > row["games"] and not unbounded:
        raise BadInput(f"wins ({row['wins']:g}) is above games ({row['games']:g})")


def curve_of(run_id: str, rows: list[Row]) -> Curve:
    if len(rows) > MAX_CHECKPOINTS:
        raise BadInput(f"{run_id} has more than {MAX_CHECKPOINTS} checkpoints")
    rows.sort(key=lambda row: row["checkpoint"])
    for earlier, row in itertools.pairwise(rows):
        place = f"row {row['line']}: checkpoint {row['checkpoint']:g} of {run_id}"
        if row["checkpoint"] == earlier["checkpoint"]:
            raise BadInput(f"{place} is repeated from row {earlier['line']}")
        if row["learning_cost_usd"] < earlier["learning_cost_usd"]:
            raise BadInput(
                f"{place} has a lower learning_cost_usd than row {earlier['line']}. "
                "The cost is a running total, so it never falls"
            )
        if ("variance" in row) != ("variance" in earlier):
            raise BadInput(
                f"{place} and row {earlier['line']} must both give a variance, or neither"
            )
    return from_rows(rows)
