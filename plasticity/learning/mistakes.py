"""Count a round's mistakes by label, for whoever writes the notes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from plasticity.util.grouping import grouped

MOST_LABELS, MOST_ANSWERS = 30, 3


@dataclass(frozen=True)
class Mistakes:
    label: str
    wrong: int
    cases: int
    # The commonest wrong answers, each with its count.
    answers: list[tuple[str, int]]


def by_label(results: Iterable[tuple[str | None, str | None, float]]) -> list[Mistakes]:
    """Take each case's label, answer and score. Labels that never repeat are not worth counting."""
    labels = grouped((result for result in results if result[0]), lambda result: str(result[0]))
    if all(len(same) == 1 for same in labels.values()):
        return []
    counted = []
    for label, same in labels.items():
        if wrong := Counter(answer or "(nothing)" for _, answer, score in same if score < 1):
            counted.append(
                Mistakes(label, wrong.total(), len(same), wrong.most_common(MOST_ANSWERS))
            )
    return sorted(counted, key=lambda each: -each.wrong)[:MOST_LABELS]
