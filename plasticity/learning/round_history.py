"""What a lineage's earlier rounds changed, and how training went afterwards."""

from dataclasses import dataclass
from statistics import fmean

from plasticity.core.records import Reply
from plasticity.core.terms import Checkpoint, Split
from plasticity.storage import journal, rounds
from plasticity.storage.draws import Draws


@dataclass(frozen=True)
class EarlierRound:
    number: int
    diff: str
    # The learner's own closing words.
    summary: str
    # The mean training score before and after the round, out of 100.
    before: float | None
    after: float | None


def before(draws: Draws, checkpoint: Checkpoint, shows_scores: bool) -> list[EarlierRound]:
    folder, earlier = draws.folder, checkpoint.earlier()
    scores = [training_score(draws, t) if shows_scores else None for t in [*earlier, checkpoint]]
    return [
        EarlierRound(
            number=t.number + 1,
            diff=rounds.diff(folder, t, folder.inventory(t.next)),
            summary=closing_words(last_replies(draws, t)),
            before=scores[t.number],
            after=scores[t.number + 1],
        )
        for t in earlier
    ]


def training_score(draws: Draws, checkpoint: Checkpoint) -> float | None:
    endings = filter(None, map(journal.ending, draws.journals(checkpoint, Split.TRAIN)))
    scores = [draws.environment.scaled(ended.score or 0) for ended in endings]
    return 100 * fmean(scores) if scores else None


def last_replies(draws: Draws, checkpoint: Checkpoint) -> list[Reply]:
    attempts = draws.folder.lineage(checkpoint.run_id).glob(f"journals/{checkpoint.name}_attempt_*")
    last = max(attempts, key=lambda path: (len(path.name), path.name), default=None)
    return [e for e in journal.read(last) if isinstance(e, Reply)] if last else []


def closing_words(replies: list[Reply]) -> str:
    return replies[-1].content.strip() if replies and not replies[-1].tool_calls else ""
