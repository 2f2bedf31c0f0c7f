"""Answers that have several fields. Each right answer is kept as the text of a JSON object."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from plasticity.core.errors import BadInput
from plasticity.core.records import Outcome
from plasticity.engines.cases.cleaning import Rows, plain
from plasticity.engines.cases.statements import json_object, undecorated
from plasticity.util.spreadsheet import as_text, column_name

MOST_FIELDS, MOST_VALUES = 100, 200
# A field's values are listed for the agent only if each has this many cases on average.
CASES_FOR_EACH_VALUE = 5
# Each field's known values. The list is empty if its values are free text.
Known = dict[str, list[str]]


def values(value: Any) -> list[str]:
    """Return a field's value as texts: none if it is empty, and several if it is a list."""
    listed = value if isinstance(value, list) else [value]
    texts = (json.dumps(v, sort_keys=True) if isinstance(v, dict) else as_text(v) for v in listed)
    return [text.strip() for text in texts if text.strip()]


def standardise(rows: Rows) -> Known:
    """Rewrite each label without its empty fields, and return what is known of each field."""
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    quoted: Counter[str] = Counter()
    for line, row in rows.items():
        if (label := json_object(row["label"])) is None:
            raise BadInput(f"line {line}: the label is not a JSON object, as the first one is")
        for name, value in label.items():
            seen[name].update(values(value))
            quoted[name] += sum(plain(text) in plain(row["input"]) for text in values(value))
        if len(seen) > MOST_FIELDS:
            raise BadInput(f"by line {line}, the labels have more than {MOST_FIELDS} fields")
        filled = {name: value for name, value in label.items() if values(value)}
        row["label"] = json.dumps(filled, ensure_ascii=False, sort_keys=True)
    return {name: choices(seen[name], quoted[name]) for name in sorted(seen)}


def choices(seen: Counter[str], quoted: int) -> list[str]:
    usual = {plain(text): text for text, _ in reversed(seen.most_common())}
    # Values that are copied from the case are no fixed set, and a list would give them away.
    is_copied = quoted > 0.8 * seen.total()
    are_few = len(usual) <= min(MOST_VALUES, seen.total() // CASES_FOR_EACH_VALUE)
    return sorted(usual.values()) if are_few and not is_copied else []


def instructions(known: Mapping[str, Sequence[str]]) -> str:
    lines = [
        f"- {name}" + (f", whose known values are: {', '.join(listed)}" if listed else "")
        for name, listed in known.items()
    ]
    opening = "The answer is one JSON object. Leave out any field that does not apply. The fields:"
    return "\n".join([opening, *lines])


def given_in(answer: str, known: Known) -> dict[str, Any] | None:
    """Return the answer's value for each known field, or None if it is not written in fields."""
    names = {column_name(name): name for name in known}
    found = json_object(answer[answer.find("{") : answer.rfind("}") + 1])
    if found is None:
        lines = re.findall(r"(?m)^[\s*-]{0,9}([^:\n]{1,80}):\**(.*)", answer)
        found = {name: undecorated(value) for name, value in lines}
        if not names.keys() & set(map(column_name, found)):
            return dict.fromkeys(known, undecorated(answer)) if len(known) == 1 else None
    return {names[key]: v for name, v in found.items() if (key := column_name(name)) in names}


def graded(answer: str, label: str, known: Known, keeps_case: bool) -> Outcome:
    """Give credit for each field that the label or the answer fills.

    Fields that both leave empty do not count, or an empty answer would score well on sparse data.
    """
    right = json_object(label) or {}
    if not answer or (given := given_in(answer, known)) is None:
        problem = f"The answer is not a JSON object. The right answer is: {label}"
        return Outcome(score=0, feedback=problem, fields=dict.fromkeys(right, False))

    def meaning(value: Any) -> set[str]:
        # A cell that holds 12.50 and the JSON number 12.5 are the same.
        texts = (re.sub(r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$", r"\1\2", t) for t in values(value))
        return {plain(text, keeps_case) for text in texts}

    results = {
        name: meaning(given.get(name)) == meaning(right.get(name))
        for name in known
        if values(given.get(name)) or name in right
    }
    wrong = [
        f"{name} should be {', '.join(values(right.get(name))) or 'left out'}"
        for name, is_right in results.items()
        if not is_right
    ]
    score = sum(results.values()) / len(results) if results else 1
    return Outcome(score=score, feedback="; ".join(wrong)[:2000] or None, fields=results)
