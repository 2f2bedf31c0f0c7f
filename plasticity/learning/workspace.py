"""A revising role's work as every harness meets it: the prompts, the folders and `validate`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from plasticity.core.errors import IllegalAction
from plasticity.core.records import Account, Split, Started
from plasticity.learning import evidence
from plasticity.runtime.context import Runtime
from plasticity.sandbox.backends import Mount
from plasticity.sandbox.runner import Sandbox
from plasticity.storage import rounds

SUMMARY_CHARACTERS = 6000


@dataclass(frozen=True)
class ReflectionWorkspace:
    started: Started
    briefing: str
    # The inventory comes first.
    mounts: list[Mount]
    errors: Callable[[], list[str]] = list

    def validate(self, sandbox: Sandbox) -> str:
        with sandbox.paused():
            errors = self.errors()
        if errors:
            raise IllegalAction("The inventory would be rejected:\n- " + "\n- ".join(errors))
        return "The inventory is valid."


def lay_out(runtime: Runtime, mine: Account, inventory: Mount, attempts: list[Path]) -> list[Mount]:
    """Write the evidence, and return the role's folders."""
    folder, run_id, checkpoint = runtime.folder, mine.run_id, mine.checkpoint
    training = runtime.draws.episodes(run_id, checkpoint, Split.TRAIN)
    shown = training if runtime.study.condition_of(run_id).reflection.feedback == "full" else []
    work, earlier = folder.work(mine), rounds.before(folder, run_id, checkpoint)
    evidence.write(work / "evidence", list(map(folder.journal, shown)), attempts, earlier)
    scratch = Mount("SCRATCH", work / "scratch", writable=True)
    return [inventory, Mount("EVIDENCE", work / "evidence"), scratch]


def overview(runtime: Runtime, mine: Account) -> dict[str, object]:
    """What every role's first message says of the evidence."""
    summary = (runtime.folder.work(mine) / "evidence" / "summary.md").read_text(encoding="utf-8")
    shown = summary[:SUMMARY_CHARACTERS]
    sees_play = runtime.study.condition_of(mine.run_id).reflection.feedback == "full"
    return {
        "checkpoint": mine.checkpoint,
        "summary": shown if shown == summary else shown.rpartition("\n")[0],
        "dropped": summary.count("\n", len(shown)) + (shown != summary),
        "rounds": rounds.before(runtime.folder, mine.run_id, mine.checkpoint) if sees_play else [],
    }
