"""Write a checkpoint's inventory into the user's own folder."""

from pathlib import Path

from plasticity.api.checkpoints import one_checkpoint
from plasticity.api.observer import Observer
from plasticity.core.errors import BadInput
from plasticity.experiments.export import prepare
from plasticity.storage import final_log
from plasticity.storage.layout import Folder


def export(
    path: Path,
    to: Path,
    run_id: str | None,
    number: int | None,
    pruned: bool,
    dry_run: bool,
    observer: Observer,
) -> str:
    """Return the diff between what the target held and the inventory."""
    folder, checkpoint = Folder(path), one_checkpoint(path, run_id, number)
    source = folder.pruned(checkpoint) if pruned else folder.inventory(checkpoint)
    if not source.exists():
        raise BadInput(
            f"Checkpoint {checkpoint.number} has not been {'audited' if pruned else 'reached'}."
        )
    pending = prepare(folder, source, to)
    if not dry_run:
        pending.write()
        which = (
            f"checkpoint {checkpoint.number} of {checkpoint.run_id}{', pruned' if pruned else ''}"
        )
        observer.notify(f"{to} now holds {which}.")
    if (tested := final_log.read(folder)) and (last := tested[-1]).chosen != checkpoint:
        observer.notify(
            f"Notice: the final test was of checkpoint {last.checkpoint} of {last.run_id}."
        )
    return pending.diff()
