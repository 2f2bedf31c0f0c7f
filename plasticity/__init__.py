"""Measure whether an agent that keeps notes and tools really learns.

These names are the whole Python API. Every module below is internal and may change.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from plasticity.core.errors import BadInput, Fault, IllegalAction

if Path(__file__).with_name("sql").is_file():
    raise ImportError(
        "This clone of Plasticity has plain files where it needs symbolic links. Clone it again"
        " with `git clone -c core.symlinks=true`. On Windows, do that inside WSL."
    )

if TYPE_CHECKING:
    import polars

    from plasticity.core.environment import Environment, Game
    from plasticity.core.learner import Learner
    from plasticity.core.records import Assessment, Item, Move, Outcome
    from plasticity.core.terms import Split

    __version__: str

__all__ = [
    "Assessment",
    "BadInput",
    "Environment",
    "Fault",
    "Game",
    "IllegalAction",
    "Item",
    "Learner",
    "Move",
    "Outcome",
    "Split",
    "query",
]


def __getattr__(name: str) -> object:
    """The classes are built when first used, so that the quick commands stay quick."""
    if name == "__version__":
        return import_module("importlib.metadata").version("agent-plasticity")
    if name not in __all__:
        raise AttributeError(f"module 'plasticity' has no attribute {name!r}")
    return getattr(
        import_module(f"plasticity.core.{'learner' if name == 'Learner' else 'environment'}"), name
    )


def query(folder: str | Path, sql: str) -> "polars.DataFrame":
    """Run DuckDB SQL on a study's views, also while the study runs."""
    from plasticity.api.query import frame

    return frame(Path(folder), sql)
