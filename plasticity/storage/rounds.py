"""The decision on an edit, where being valid is not enough."""

from pathlib import Path

from plasticity import inventory
from plasticity.core.records import Round
from plasticity.storage.layout import Folder
from plasticity.util import files


def read(folder: Folder, run_id: str, checkpoint: int) -> Round | None:
    path = folder.findings("rounds", run_id, f"{checkpoint:03}")
    return Round.model_validate_json(path.read_bytes()) if path.exists() else None


def before(folder: Folder, run_id: str, checkpoint: int) -> list[Round]:
    return list(filter(None, (read(folder, run_id, earlier) for earlier in range(checkpoint))))


def save(folder: Folder, decided: Round) -> None:
    path = folder.findings("rounds", decided.run_id, f"{decided.checkpoint:03}")
    files.write_whole(path, decided.model_dump_json() + "\n")


def diff(folder: Folder, run_id: str, checkpoint: int, edit: Path | None = None) -> str:
    """From the parent to that edit, or else to the candidate or the last draft."""
    saved = (folder.candidate(run_id, checkpoint), folder.draft(run_id, checkpoint))
    parent = folder.inventory(run_id, checkpoint)
    edit = edit or next(filter(Path.exists, saved), parent)
    return inventory.diff(inventory.texts(parent), inventory.texts(edit))
