"""Reflection: edit a copy of the inventory, and validate it."""

import shutil
from functools import partial
from itertools import islice
from pathlib import Path

from plasticity import inventory
from plasticity.core.records import Account, Ended, EndReason, Purpose, Started, Submitted
from plasticity.inventory import indexes
from plasticity.learning import advisers, builtin_editor, edit_checks, validation, workspace
from plasticity.prompts import render
from plasticity.runtime.context import Runtime
from plasticity.sandbox.backends import Mount
from plasticity.storage import journal, start_files
from plasticity.util import files

NATIVE_INSTRUCTIONS = {"claude-code": "CLAUDE.md", "codex": "AGENTS.md"}
UNFINISHED = "the attempt ended in a reply that was cut off at the token limit"


def account(run_id: str, checkpoint: int, attempt: int) -> Account:
    episode = f"checkpoint_{checkpoint:03}_attempt_{attempt}"
    return Account(run_id=run_id, checkpoint=checkpoint, purpose=Purpose.REFLECT, episode=episode)


def begin_lineage(runtime: Runtime, run_id: str) -> None:
    first = runtime.folder.inventory(run_id, 0)
    if not first.exists():
        with inventory.new(first) as root:
            if runtime.study.condition_of(run_id).reflection.indexes:
                indexes.write_empty(root)
            if runtime.study.start_from:
                shutil.copytree(start_files.kept(runtime.folder), root, dirs_exist_ok=True)


def reflect(runtime: Runtime, run_id: str, checkpoint: int, attempt: int) -> None:
    mine = account(run_id, checkpoint, attempt)
    with runtime.journal(mine) as log:
        if not (log.events and isinstance(log.events[-1], Submitted | Ended)):
            prepare = partial(set_desk, runtime, mine, attempt, is_new=not log.events)
            log.append(Submitted(end_reason=builtin_editor.work(runtime, mine, log, prepare)))


def set_desk(
    runtime: Runtime, mine: Account, attempt: int, is_new: bool
) -> workspace.ReflectionWorkspace:
    folder, run_id, checkpoint = runtime.folder, mine.run_id, mine.checkpoint
    condition, edited = runtime.study.condition_of(run_id), folder.work(mine) / "inventory"
    draft = folder.draft(run_id, checkpoint)
    if is_new:
        inventory.copy(draft if draft.exists() else folder.inventory(run_id, checkpoint), edited)
    earlier = [folder.journal(account(run_id, checkpoint, n)) for n in range(1, attempt)]
    mounts = workspace.lay_out(runtime, mine, Mount("INVENTORY", edited, writable=True), earlier)
    system = render(
        "reflector",
        instructions=runtime.environment.instructions(),
        feedback_guide=runtime.environment.feedback_guide,
        condition=condition,
        limits=inventory,
        loaded=instruction_file(runtime, run_id, checkpoint),
        edit_limit=condition.selection.edit_limit(checkpoint),
    )
    briefing = render(
        "reflection",
        **workspace.overview(runtime, mine),
        analysis=advisers.said(runtime, run_id, checkpoint, "analyst"),
        plan=advisers.said(runtime, run_id, checkpoint, "planner"),
        rejections=[ended.errors for ended in map(journal.ending, earlier) if ended],
        repairs=draft.exists(),
    )
    started = Started(**mine.model_dump(), system=system, attempt=attempt)
    return workspace.ReflectionWorkspace(
        started, briefing, mounts, partial(errors_of, runtime, run_id, checkpoint, edited)
    )


def instruction_file(runtime: Runtime, run_id: str, checkpoint: int) -> str | None:
    """The file that the actor is given without asking, if there is one."""
    harness = runtime.study.condition_of(run_id).harness
    native = NATIVE_INSTRUCTIONS.get(harness.kind) if harness.runs("actor") else None
    if not (native or runtime.environment.loads_instructions):
        return None
    present = inventory.instructions(runtime.folder.inventory(run_id, checkpoint))
    return next(iter(present), native or inventory.INSTRUCTION_FILES[0])


def errors_of(runtime: Runtime, run_id: str, checkpoint: int, edited: Path) -> list[str]:
    condition, parent = (
        runtime.study.condition_of(run_id),
        runtime.folder.inventory(run_id, checkpoint),
    )
    errors = validation.validate(runtime, condition, edited, parent)
    if condition.selection.rule != "valid" and not inventory.structure_errors(edited):
        errors += islice(
            edit_checks.errors(runtime, run_id, checkpoint, edited), validation.MAX_ERRORS
        )
    return errors


def validate(runtime: Runtime, run_id: str, checkpoint: int, attempt: int) -> bool:
    """Judge an attempt. A valid one becomes the checkpoint's candidate."""
    folder, condition = runtime.folder, runtime.study.condition_of(run_id)
    mine, selects = account(run_id, checkpoint, attempt), condition.selection.rule != "valid"
    edited = folder.work(mine) / "inventory"
    with runtime.journal(mine) as log:
        if isinstance(submitted := log.events[-1], Submitted):
            unfinished = submitted.end_reason is EndReason.NO_ACTION
            errors = [UNFINISHED] if unfinished else errors_of(runtime, run_id, checkpoint, edited)
            if not errors and condition.selection.has("critic"):
                errors = advisers.objections(runtime, run_id, checkpoint, attempt, edited)
            log.append(Ended(end_reason=submitted.end_reason, errors=errors))
    assert isinstance(log.events[-1], Ended)
    accepted = not log.events[-1].errors
    if accepted and edited.exists() and not folder.candidate(run_id, checkpoint).exists():
        inventory.copy(edited, folder.candidate(run_id, checkpoint))
    if selects and not accepted and edited.exists() and not inventory.structure_errors(edited):
        inventory.copy(edited, folder.draft(run_id, checkpoint))
    files.remove_tree(folder.work(mine))
    more_to_come = (
        condition.reflection.approve if accepted else attempt < condition.reflection.max_attempts
    )
    if not (selects or more_to_come):
        advance(runtime, run_id, checkpoint, accepted)
    return accepted


def advance(runtime: Runtime, run_id: str, checkpoint: int, kept: bool) -> None:
    """Freeze the next inventory: the candidate, or the parent again."""
    folder = runtime.folder
    source = (folder.candidate if kept else folder.inventory)(run_id, checkpoint)
    if not (following := folder.inventory(run_id, checkpoint + 1)).exists():
        inventory.copy(source, following)
