"""Read a study's status and views. This costs nothing, and works during a run."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from plasticity.results.status import status_of as status
from plasticity.store.database import reading
from plasticity.store.queries import user_rows

if TYPE_CHECKING:
    import polars

__all__ = ["frame", "sql", "status"]


def sql(path: Path, query: str) -> tuple[list[str], list[list[Any]]]:
    """Return the names of the query's columns, and its rows."""
    with reading(path) as db:
        return user_rows(db, query)


def frame(path: Path, query: str) -> "polars.DataFrame":
    import polars

    with reading(path) as db:
        return polars.DataFrame(db.sql(query))
