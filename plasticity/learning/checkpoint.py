"""A checkpoint's state, as the files in its folder show it."""

import json
from dataclasses import dataclass

from plasticity import inventory
from plasticity.core.errors import PlasticityError
from plasticity.core.records import Faulted, Split
from plasticity.runtime.context import Runtime
from plasticity.storage import journal
from plasticity.storage.draws import planned
from plasticity.util import files

SPLITS = (Split.TRAIN, Split.ID, Split.OOD)
# A checkpoint goes on without a few faulted episodes. More than this is an outage.
MOST_FAULTED = 0.25


@dataclass(frozen=True)
class Tally:
    score: float
    scored: int
    faults: list[str]


def tally(runtime: Runtime, run_id: str, checkpoint: int, split: Split) -> Tally:
    scores, faults = [], []
    for episode in runtime.draws.episodes(run_id, checkpoint, split):
        path = runtime.folder.journal(episode)
        if ended := journal.ending(path):
            scores.append(ended.score or 0)
        else:
            last = journal.last_event(path)
            faults.append(last.error if isinstance(last, Faulted) else "it did not finish")
    return Tally(sum(scores), len(scores), faults)


def refuse_outage(runtime: Runtime, run_id: str, checkpoint: int, split: Split) -> None:
    result = tally(runtime, run_id, checkpoint, split)
    if result.faults:
        # Episodes that a stop left unfinished are not faults to go on without.
        runtime.stop.check()
    total = result.scored + len(result.faults)
    if len(result.faults) > MOST_FAULTED * total:
        raise PlasticityError(
            f"{len(result.faults)} of {total} {split} episodes of {run_id} at checkpoint "
            f"{checkpoint} ended in a fault, and none of them is scored. "
            f"The last was: {result.faults[-1]}"
        )


def close(runtime: Runtime, run_id: str, checkpoint: int) -> None:
    total = sum(planned(runtime.study, split, checkpoint) for split in SPLITS)
    files.write_whole(runtime.folder.closed(run_id, checkpoint), json.dumps({"planned": total}))


def is_reflected(runtime: Runtime, run_id: str, checkpoint: int) -> bool:
    following = runtime.folder.inventory(run_id, checkpoint + 1)
    return checkpoint >= runtime.study.checkpoints or following.exists()


def is_done(runtime: Runtime, run_id: str, checkpoint: int) -> bool:
    """Held-out episodes that faulted are worth another try. Training has had its effect."""
    return (
        runtime.folder.closed(run_id, checkpoint).exists()
        and is_reflected(runtime, run_id, checkpoint)
        and not any(tally(runtime, run_id, checkpoint, split).faults for split in SPLITS[1:])
    )


def summary(runtime: Runtime, run_id: str, checkpoint: int) -> str:
    """Markdown for the Prefect UI."""
    lines = [f"# {run_id}, checkpoint {checkpoint}", "", "| Split | Score | Episodes | Faults |"]
    lines.append("|---|---|---|---|")
    for split in SPLITS:
        result = tally(runtime, run_id, checkpoint, split)
        if result.scored:
            lines.append(f"| {split} | {result.score:g} | {result.scored} | {len(result.faults)} |")
    simulated = " (simulated)" if runtime.study.condition_of(run_id).model.simulated else ""
    billed = runtime.ledger.totals().billed_usd
    lines += [
        "",
        (
            f"The study has been billed {billed:.4f} of {runtime.study.budget_usd:g}"
            f" dollars{simulated}."
        ),
    ]
    following = runtime.folder.inventory(run_id, checkpoint + 1)
    if following.exists():
        before = inventory.texts(runtime.folder.inventory(run_id, checkpoint))
        change = inventory.diff(before, inventory.texts(following)) or "No change."
        # Indented, the agent's text is a code block that nothing in it can end.
        lines += ["", "## Inventory diff", "", *(f"    {line}" for line in change.splitlines())]
    return "\n".join(lines)
