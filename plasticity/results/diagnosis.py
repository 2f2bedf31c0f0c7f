"""What a diagnosis shows of each lineage, and what that suggests: enforce, rewrite or delete."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from plasticity.analysis import paired
from plasticity.analysis.curve import floats
from plasticity.inventory import rule_parser
from plasticity.report.episodes import texts
from plasticity.store.tables import Database, Row, rows

RECURRING = 3
FALL = 0.25
MOST_OF_A_KIND = 8
EXAMPLES = """
SELECT game_id, decision, bucket, action, evidence, left(position, 2000) AS position,
    read, ran, loaded
FROM decisions WHERE run_id = ? AND failed
QUALIFY row_number() OVER (PARTITION BY bucket ORDER BY checkpoint DESC, game_id, decision) <= 3
ORDER BY bucket, game_id, decision
"""
COVERED = """
SELECT rule, max(checkpoint) AS checkpoint, count(DISTINCT game_id) AS games,
    avg((bucket = 'used')::INT) > 0.5 AS used, bool_and(in_prompt) AS in_prompt
FROM (SELECT *, unnest(covering) AS rule FROM decisions WHERE run_id = ?)
GROUP BY rule HAVING games >= ? ORDER BY games DESC, rule
"""
REUSE = """
SELECT avg(reused::INT) AS rate, any_value(labelled_by) AS labelled_by
FROM decisions WHERE run_id = ? AND checkpoint = ? AND relevant GROUP BY game_id
"""
FUNCTIONS = (
    "SELECT DISTINCT unnest(functions) AS name FROM decisions WHERE run_id = ? AND checkpoint >= ?"
)


@dataclass(frozen=True)
class Suggestion:
    action: Literal["enforce", "rewrite", "delete"]
    finding: str


@dataclass(frozen=True)
class Diagnosis:
    run_id: str
    failure_guide: str
    checkpoints: list[Row]
    suggestions: list[Suggestion]
    examples: list[Row]


def diagnoses(db: Database) -> list[Diagnosis]:
    found = []
    for run in rows(
        db,
        "SELECT run_id, failure_guide FROM runs SEMI JOIN reuse USING (run_id) ORDER BY"
        " reflection_feedback = 'none', run_id",
    ):
        run_id = run["run_id"]
        table = rows(db, "FROM reuse WHERE run_id = ?", run_id)
        inventories = {row["checkpoint"]: texts(db, run_id, row["checkpoint"]) for row in table}
        kinds = (recurring, falling_reuse, idle_code, restated)
        suggestions = [
            s for kind in kinds for s in list(kind(db, run_id, inventories))[:MOST_OF_A_KIND]
        ]
        found.append(
            Diagnosis(run_id, run["failure_guide"], table, suggestions, rows(db, EXAMPLES, run_id))
        )
    return found


Inventories = dict[int, dict[str, str]]


def quoted(rule: rule_parser.Rule) -> str:
    return f"“{excerpt(rule.text)}”" if rule.lines else rule.path


def excerpt(text: str, length: int = 120) -> str:
    line = " ".join(text.removeprefix("- ").split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def recurring(db: Database, run_id: str, inventories: Inventories) -> Iterator[Suggestion]:
    present = {rule.id: rule for rule in rule_parser.split(inventories[max(inventories)])}
    for row in rows(db, COVERED, run_id, RECURRING):
        if rule := present.get(row["rule"]):
            covered = f"{quoted(rule)} covers mistakes in {row['games']} episodes (model-labelled)"
            if row["used"]:
                yield Suggestion("rewrite", f"{covered}, though it was used.")
            else:
                how = "was in the prompt" if row["in_prompt"] else "was not opened"
                yield Suggestion(
                    "enforce", f"{covered}. It {how}, so make a tool or a hook apply it."
                )


def falling_reuse(db: Database, run_id: str, inventories: Inventories) -> Iterator[Suggestion]:
    steps = [(a, b) for a, b in pairwise(inventories) if inventories[a] == inventories[b]]
    for step in steps:
        sides = [rows(db, REUSE, run_id, checkpoint) for checkpoint in step]
        if all(sides) and len({row["labelled_by"] for side in sides for row in side}) == 1:
            was, now = (floats([row["rate"] for row in side]) for side in sides)
            apart = (
                paired.mean_bounds(was, 2 * paired.TAIL, 0, 1)[0]
                > paired.mean_bounds(now, 2 * paired.TAIL, 0, 1)[1]
            )
            if apart and was.mean() - now.mean() >= FALL:
                yield Suggestion(
                    "enforce",
                    f"Reuse fell from {was.mean():.0%} to {now.mean():.0%} at checkpoint {step[1]},"
                    " though the inventory had not changed. Load what matters automatically.",
                )


def idle_code(db: Database, run_id: str, inventories: Inventories) -> Iterator[Suggestion]:
    """Only of files that were traced, and over the checkpoints at which they were as they are."""
    for path, source in inventories[max(inventories)].items():
        changed = [t + 1 for t, held in inventories.items() if held.get(path) != source]
        ran = (
            {row["name"] for row in rows(db, FUNCTIONS, run_id, max(changed, default=0))}
            if path.endswith(".py")
            else set()
        )
        if f"{path}:<module>" in ran:
            idle = [name for name in functions_in(source) if f"{path}:{name}" not in ran]
            if idle:
                yield Suggestion(
                    "delete",
                    f"In {path}, {', '.join(idle[:10])} never ran before a move. If it is a guard,"
                    " have the tool call it.",
                )


def functions_in(source: str) -> list[str]:
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    names = (node.name for node in nodes if isinstance(node, ast.FunctionDef))
    return [name for name in names if name != "self_check" and not name.startswith("__")]


def restated(db: Database, run_id: str, inventories: Inventories) -> Iterator[Suggestion]:
    for first, second in rule_parser.restatements(rule_parser.split(inventories[max(inventories)])):
        yield Suggestion("delete", f"{quoted(second)} has nearly the words of {quoted(first)}.")
