"""The saved result of each paired test. It is written again after every look."""

from typing import Literal

from plasticity.core.records import Record
from plasticity.storage.layout import Folder
from plasticity.util import files

Interval = tuple[float, float]


class Change(Record):
    """An item on which the two sides scored differently."""

    item_id: str
    # The user's own name for it, and the start of its text.
    name: str
    text: str
    a: float
    b: float
    a_answer: str | None
    b_answer: str | None


class PairedResult(Record):
    """Scores and differences are in points. Each ratio is B's amount over A's on a typical item."""

    # The lineage and checkpoint of B, and a name that is unique there.
    run_id: str
    checkpoint: int
    name: str
    kind: Literal["compare", "ends", "pooled", "final", "ablation", "production", "compliance"]
    a: str
    b: str
    max_pairs: int
    margin_points: float
    # How many candidates have been tested in this way, and whether this one had new items.
    attempt: int = 1
    new_items: bool = True
    finished: bool = False
    # The two sides are the same, so nothing was played.
    identical: bool = False
    verdict: Literal["better", "worse", "equivalent", "undecided"] = "undecided"
    pairs: int = 0
    faulted_pairs: int = 0
    faulted_episodes: int = 0
    a_score: float | None = None
    b_score: float | None = None
    a_forfeits: int = 0
    b_forfeits: int = 0
    truncated_replies: int = 0
    difference_points: float | None = None
    interval: Interval | None = None
    p_value: float | None = None
    a_cost_usd: float | None = None
    b_cost_usd: float | None = None
    cost_ratio: float | None = None
    cost_ratio_interval: Interval | None = None
    tokens_ratio: float | None = None
    tokens_ratio_interval: Interval | None = None
    calls_ratio: float | None = None
    calls_ratio_interval: Interval | None = None
    time_ratio: float | None = None
    time_ratio_interval: Interval | None = None
    improved: list[Change] = []
    regressed: list[Change] = []
    # Both sides scored almost nothing, which says more about the scoring than about them.
    nothing_scored: bool = False
    # The forfeits in which a side crashed or was refused twice, and the last such error.
    a_failures: int = 0
    b_failures: int = 0
    a_error: str | None = None
    b_error: str | None = None
    hosts_note: str | None = None

    def reopened(self) -> "PairedResult":
        """Return the test without its figures. It goes on from the look that it had reached."""
        kept = ("run_id", "checkpoint", "name", "kind", "a", "b", "max_pairs", "margin_points")
        return PairedResult(**self.model_dump(include={*kept, "attempt", "new_items", "pairs"}))


def read(folder: Folder, run_id: str, name: str) -> PairedResult | None:
    path = folder.findings("comparisons", run_id, name)
    return PairedResult.model_validate_json(path.read_bytes()) if path.exists() else None


def read_all(folder: Folder, kind: str = "*") -> list[PairedResult]:
    paths = sorted(folder.root.glob(f"lineages/*/findings/comparisons/{kind}_*.jsonl"))
    return [PairedResult.model_validate_json(path.read_bytes()) for path in paths]


def save(folder: Folder, result: PairedResult) -> None:
    path = folder.findings("comparisons", result.run_id, result.name)
    files.write_whole(path, result.model_dump_json() + "\n")
