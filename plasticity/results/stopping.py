"""The advice on a lineage. The report and the stopping rule both take it from here."""

import json

from plasticity.analysis.advice import Advice, advise
from plasticity.analysis.verdict import Plays
from plasticity.config.settings import Goal
from plasticity.results.scores import SCORED, by_item
from plasticity.storage.layout import Folder
from plasticity.store.database import reading
from plasticity.store.tables import Row, rows
from plasticity.util import files


def goal_of(run: Row) -> Goal:
    try:
        return Goal.model_validate(json.loads(run["settings"] or "{}").get("goal", {}))
    except ValueError:
        # An imported study's settings can hold anything.
        return Goal()


def advice_for(run: Row, curve: list[Row], plays: Plays) -> Advice | None:
    goal = goal_of(run)
    if not (curve and plays) or (goal == Goal() and not run["own_cases"]):
        return None
    costs = {point["checkpoint"]: point["learning_cost_usd"] for point in curve}
    return advise(plays, costs, goal, run["rounds"])


def stop_if_advised(folder: Folder, run_id: str) -> bool:
    with reading(folder.root) as db:
        [run] = rows(db, "FROM runs WHERE run_id = ?", run_id)
        curve = rows(db, "FROM curves WHERE run_id = ?", run_id)
        advice = advice_for(run, curve, by_item(rows(db, f"{SCORED} AND run_id = ?", run_id)))
    if advice and advice.action == "stop":
        files.write_whole(folder.goal_met(run_id), f"goal: {advice.reason}")
    return folder.goal_met(run_id).exists()
