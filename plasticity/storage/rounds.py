"""The saved decision on each edit, in studies where being valid is not enough."""

from pathlib import Path

from plasticity import inventory
from plasticity.core.records import Round
from plasticity.core.terms import Checkpoint
from plasticity.storage.layout import Folder
from plasticity.util import files


def read(folder: Folder, checkpoint: Checkpoint) -> Round | None:
    path = folder.findings("rounds", checkpoint.run_id, f"{checkpoint.number:03}")
    return Round.model_validate_json(path.read_bytes()) if path.exists() else None


def before(folder: Folder, checkpoint: Checkpoint) -> list[Round]:
    return list(filter(None, (read(folder, earlier) for earlier in checkpoint.earlier())))


def save(folder: Folder, decided: Round) -> None:
    path = folder.findings("rounds", decided.run_id, f"{decided.checkpoint:03}")
    files.write_whole(path, decided.model_dump_json() + "\n")


def diff(folder: Folder, checkpoint: Checkpoint, edit: Path | None = None) -> str:
    """Return the changes from the checkpoint to `edit`, or else to its candidate or last draft."""
    parent, saved = folder.inventory(checkpoint), (folder.candidate, folder.draft)
    edit = edit or next(filter(Path.exists, (place(checkpoint) for place in saved)), parent)
    return inventory.diff(inventory.shown_texts(parent), inventory.shown_texts(edit))
