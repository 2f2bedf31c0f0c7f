"""The analyst, the planner and the critic. Each reads the evidence and answers in words."""

import re
from pathlib import Path

from plasticity.config.settings import Adviser
from plasticity.core.records import Account, Ended, Purpose, Reply, Started
from plasticity.learning import builtin_editor, workspace
from plasticity.prompts import render
from plasticity.runtime.context import Runtime
from plasticity.sandbox.backends import Mount
from plasticity.storage import journal, rounds
from plasticity.util import files

CRITIC_SAYS = "The critic requires: "
MAX_CHARACTERS = 20_000


def account(run_id: str, checkpoint: int, role: Adviser, attempt: int | None = None) -> Account:
    episode = f"checkpoint_{checkpoint:03}_{role}" + (f"_{attempt}" if attempt else "")
    return Account(run_id=run_id, checkpoint=checkpoint, purpose=Purpose.REVIEW, episode=episode)


def said(runtime: Runtime, run_id: str, checkpoint: int, role: Adviser) -> str | None:
    ended = journal.ending(runtime.folder.journal(account(run_id, checkpoint, role)))
    return ended.feedback if ended else None


def consult(
    runtime: Runtime,
    run_id: str,
    checkpoint: int,
    role: Adviser,
    attempt: int | None = None,
    edit: Path | None = None,
) -> str:
    """The role's last words. The critic is given an attempt's edit in place of the parent."""
    folder, mine = runtime.folder, account(run_id, checkpoint, role, attempt)
    condition = runtime.study.condition_of(run_id)

    def prepare() -> workspace.ReflectionWorkspace:
        shown = Mount("INVENTORY", edit or folder.inventory(run_id, checkpoint))
        mounts = workspace.lay_out(runtime, mine, shown, [])
        system = render(
            "adviser",
            role=role,
            environment=runtime.environment,
            condition=condition,
            limit=condition.selection.edit_limit(checkpoint),
        )
        briefing = render(
            "advice",
            **workspace.overview(runtime, mine),
            role=role,
            analysis=said(runtime, run_id, checkpoint, "analyst"),
            plan=said(runtime, run_id, checkpoint, "planner"),
            diff=edit and rounds.diff(folder, run_id, checkpoint, edit),
        )
        return workspace.ReflectionWorkspace(
            Started(**mine.model_dump(), system=system, attempt=attempt), briefing, mounts
        )

    with runtime.journal(mine) as log:
        if not (ended := log.ended):
            end_reason = builtin_editor.work(runtime, mine, log, prepare)
            words = [event.content for event in log.events if isinstance(event, Reply)][-1:]
            ended = Ended(end_reason=end_reason, feedback="".join(words).strip()[:MAX_CHARACTERS])
            log.append(ended)
        files.remove_tree(folder.work(mine))
    return ended.feedback or ""


def objections(
    runtime: Runtime, run_id: str, checkpoint: int, attempt: int, edit: Path
) -> list[str]:
    """Only a plain approval on the last line is one."""
    verdict = consult(runtime, run_id, checkpoint, "critic", attempt, edit)
    approved = re.fullmatch(r"\W*approved\W*", verdict.rpartition("\n")[2], re.IGNORECASE)
    return [] if approved else [CRITIC_SAYS + (verdict or "(it gave no verdict)")]
