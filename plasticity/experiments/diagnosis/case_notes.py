"""Say why a case was answered wrongly: no note covers it, one was ignored, or one is wrong."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Literal

from plasticity.inventory.rule_parser import PROSE, Rule
from plasticity.util.names import names_in, words

Bucket = Literal["absent", "unused", "used", "unclear"]
# A piece of prose that has fewer other words than this for each label in it only lists labels.
WORDS_FOR_EACH_LABEL = 1.5


@lru_cache(maxsize=8)
def labels_with_a_note(rules: tuple[Rule, ...], labels: tuple[str, ...]) -> set[str]:
    found = set()
    for rule in rules:
        named, rest = names_in(rule.text, labels)
        is_a_list = len(rest) < WORDS_FOR_EACH_LABEL * len(named) and len(named) != 2
        if not (is_a_list and rule.path.endswith(PROSE) and (named[1:] or not rest)):
            found.update(named)
    return found


def without_a_judge(rules: Sequence[Rule], label: str, labels: Sequence[str]) -> Bucket:
    """Find the wrong answers that no note covers. The other causes need a judge to read both."""
    if not rules:
        return "absent"
    is_listed = label in labels and words(label).strip()
    has_none = is_listed and label not in labels_with_a_note(tuple(rules), tuple(labels))
    return "absent" if has_none else "unclear"


def with_a_judge(
    covering: Collection[Rule], misleading: Collection[Rule], seen: Collection[str]
) -> tuple[Bucket, list[Rule]]:
    """Return the bucket and the rules behind it. A rule that the agent never saw misled no one."""
    if followed := [rule for rule in misleading if rule.paths.intersection(seen)]:
        return "used", followed
    return ("unused" if covering else "absent"), list(covering)
