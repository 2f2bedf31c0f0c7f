"""One attempt to edit the inventory: the learner proposes, and the host validates and freezes."""

import shutil

from plasticity import inventory
from plasticity.config.settings import Study
from plasticity.core.records import Account, Ended, Submitted
from plasticity.core.terms import Checkpoint, EndReason, Purpose
from plasticity.inventory import indexes
from plasticity.learning import advisers, reflector
from plasticity.learning.validation import Validator
from plasticity.runtime.context import Runtime
from plasticity.storage.layout import Folder
from plasticity.util import files

UNFINISHED = "the attempt ended in a reply that was cut off at the token limit"


def account(checkpoint: Checkpoint, attempt: int) -> Account:
    return Account.of(checkpoint, Purpose.REFLECT, f"{checkpoint.name}_attempt_{attempt}")


def begin_lineage(folder: Folder, study: Study, run_id: str) -> None:
    """Write the inventory of checkpoint 0."""
    if not (first := folder.inventory(Checkpoint(run_id, 0))).exists():
        with inventory.new(first) as root:
            if study.condition_of(run_id).reflection.indexes:
                indexes.write_empty(root)
            if study.start_from:
                shutil.copytree(folder.start, root, dirs_exist_ok=True)


def propose(runtime: Runtime, checkpoint: Checkpoint, attempt: int) -> None:
    """Have the learner edit a copy of the inventory, or go on editing it after a stop."""
    folder, mine = runtime.folder, account(checkpoint, attempt)
    with runtime.journal(mine) as log:
        if log.events and isinstance(log.events[-1], Submitted | Ended):
            return
        edited, draft = folder.work(mine) / "inventory", folder.draft(checkpoint)
        if not log.events:
            inventory.copy(draft if draft.exists() else folder.inventory(checkpoint), edited)
        earlier = [folder.journal(account(checkpoint, n)) for n in range(1, attempt)]
        end_reason = reflector.reflect(runtime, mine, log, edited, earlier)
        log.append(Submitted(end_reason=end_reason))


def validate(runtime: Runtime, checkpoint: Checkpoint, attempt: int) -> bool:
    """Check an attempt's edit. A valid one becomes the checkpoint's candidate."""
    folder, mine = runtime.folder, account(checkpoint, attempt)
    selection = runtime.study.condition_of(checkpoint.run_id).selection
    edited = folder.work(mine) / "inventory"
    with runtime.journal(mine) as log:
        if isinstance(submitted := log.events[-1], Submitted):
            unfinished = submitted.end_reason is EndReason.NO_ACTION
            errors = [UNFINISHED] if unfinished else Validator(runtime, checkpoint).errors(edited)
            if not errors and selection.has("critic"):
                errors = advisers.objections(runtime, checkpoint, attempt, edited)
            log.append(Ended(end_reason=submitted.end_reason, errors=errors))
    accepted = bool(log.ended and not log.ended.errors)
    if edited.exists():
        if accepted and not folder.candidate(checkpoint).exists():
            inventory.copy(edited, folder.candidate(checkpoint))
        if selection.uses_trials and not accepted and not inventory.structure_errors(edited):
            inventory.copy(edited, folder.draft(checkpoint))
    files.remove_tree(folder.work(mine))
    return accepted


def advance(folder: Folder, checkpoint: Checkpoint, kept: bool) -> None:
    """Freeze the next inventory, which is the candidate or else the present one again."""
    source = folder.candidate(checkpoint) if kept else folder.inventory(checkpoint)
    inventory.copy(source, folder.inventory(checkpoint.next))
