"""What the reflector or an adviser is given: its prompts, its folders and `validate`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from plasticity.config.settings import Condition
from plasticity.core.errors import IllegalAction
from plasticity.core.records import Account, Started
from plasticity.core.terms import Split
from plasticity.learning import evidence
from plasticity.sandbox.backends import Mount
from plasticity.sandbox.runner import Sandbox
from plasticity.storage import rounds
from plasticity.storage.draws import Draws

SUMMARY_CHARACTERS = 6000


@dataclass(frozen=True)
class ReflectionWorkspace:
    started: Started
    briefing: str
    folder: Path
    # The inventory comes first.
    mounts: list[Mount]
    errors: Callable[[], list[str]] = list

    def validate(self, sandbox: Sandbox) -> str:
        with sandbox.paused():
            errors = self.errors()
        if errors:
            raise IllegalAction("The inventory would be rejected:\n- " + "\n- ".join(errors))
        return "The inventory is valid."


def prepare_workspace(
    draws: Draws, condition: Condition, mine: Account, shown: Mount, attempts: list[Path]
) -> tuple[list[Mount], dict[str, object]]:
    """Write the evidence. Return the role's folders, and what its first message says of them."""
    work, checkpoint = draws.folder.work(mine), mine.at_checkpoint
    sees_play = condition.reflection.feedback == "full"
    training = draws.journals(checkpoint, Split.TRAIN) if sees_play else []
    earlier = rounds.before(draws.folder, checkpoint) if sees_play else []
    evidence.write(work / "evidence", training, attempts, earlier)
    whole = (work / "evidence" / "summary.md").read_text(encoding="utf-8")
    start = whole[:SUMMARY_CHARACTERS]
    scratch = Mount("SCRATCH", work / "scratch", writable=True)
    return [shown, Mount("EVIDENCE", work / "evidence"), scratch], {
        "checkpoint": checkpoint.number,
        "summary": start if start == whole else start.rpartition("\n")[0],
        "dropped": whole.count("\n", len(start)) + (start != whole),
        "rounds": earlier,
    }
