"""Where a study stands."""

from pathlib import Path

from plasticity.storage.layout import Folder
from plasticity.store.database import reading
from plasticity.store.tables import Database, Row, rows

RUNS = """
SELECT run_id, condition, model, simulated, rounds, checkpoints_completed, stopped, score_scale,
    billed_usd, possibly_billed_usd, learning_cost_usd
FROM runs
"""
# Lineages of one study repeat its budget.
MONEY = """
WITH studies AS (
    SELECT any_value(budget_usd) AS budget_usd, sum(billed_usd) AS billed_usd,
        sum(possibly_billed_usd) AS possibly_billed_usd,
        sum(learning_cost_usd) AS learning_cost_usd,
        sum(billed_usd) FILTER (simulated) AS simulated_usd, bool_and(simulated) AS simulated
    FROM runs
    GROUP BY study, game
)
SELECT sum(COLUMNS('.*_usd')) AS '\\0', coalesce(bool_and(simulated), false) AS simulated
FROM studies
"""


def money(db: Database) -> Row:
    return rows(db, MONEY)[0]


def is_finished(run: Row) -> bool:
    return run["checkpoints_completed"] > run["rounds"] or (run["stopped"] or "").startswith("goal")


def status_of(path: Path) -> Row:
    with reading(path) as db:
        runs, totals = rows(db, RUNS), money(db)
        checkpoints = rows(db, "SELECT * EXCLUDE (game, reflection_attempts) FROM checkpoints")
    for run in runs:
        run["checkpoints"] = [row for row in checkpoints if row["run_id"] == run["run_id"]]
    stopped = next((run["stopped"] for run in runs if run["stopped"]), None)
    if all(map(is_finished, runs)):
        state = "done"
    elif Folder(path).is_coordinated():
        state = "running"
    else:
        state = "stopped"
    return {"state": state, "stopped": stopped, **totals, "runs": runs}
