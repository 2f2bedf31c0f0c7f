"""Copy the examples that are installed with the package."""

import shutil
from pathlib import Path

from plasticity.core.errors import BadInput
from plasticity.storage import seen

EXAMPLES = Path(__file__).parents[1] / "example-files"


def copy_all(target: Path) -> list[str]:
    """Copy every example into a new folder, and return their names."""
    if target.exists():
        raise BadInput(
            f"{target} already exists, so nothing was written. In a clone of Plasticity, it holds"
            " the examples. Otherwise name another folder with --out."
        )
    shutil.copytree(
        EXAMPLES, target, ignore=shutil.ignore_patterns("__pycache__", "results", seen.FOLDER)
    )
    return sorted(path.name for path in target.iterdir())


def write_cases(target: Path) -> None:
    """Write the made-up tickets, with the column names that a new study file expects."""
    tickets = (EXAMPLES / "helpdesk/tickets.csv").read_text(encoding="utf-8")
    target.write_text(tickets.replace("id,ticket,team", "id,text,label", 1), encoding="utf-8")


def write_tasks(target: Path) -> None:
    """Write the made-up coding tasks, each with its own copy of the project."""
    shutil.copytree(EXAMPLES / "coding/tasks", target)
    for task in target.iterdir():
        shutil.copytree(EXAMPLES / "coding/shop", task / "environment")
