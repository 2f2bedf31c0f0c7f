"""Multiple choice: show each case's choices under letters, and turn its label into a letter."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from string import ascii_uppercase as LETTERS
from typing import Literal

from plasticity.core.errors import BadInput
from plasticity.engines.cases.cleaning import Rows, plain
from plasticity.engines.cases.labels import structure_in
from plasticity.engines.cases.statements import undecorated
from plasticity.util.spreadsheet import as_text

LabelForm = Literal["letter", "text", "from_0", "from_1"]
USUAL_COLUMNS = ("choices", "options", "endings", "candidates", "answer_choices")


@dataclass(frozen=True)
class Choices:
    texts: list[str]
    # What the file calls each choice. These are letters, unless it names them itself.
    names: Sequence[str] = LETTERS

    def lettered(self) -> str:
        return "\n".join(
            f"({letter}) {text}" for letter, text in zip(LETTERS, self.texts, strict=False)
        )


def in_cell(cell: str) -> Choices | None:
    """Read a list of texts, a dictionary by letter, or texts with a label for each."""
    found = structure_in(cell)
    if isinstance(found, list) and found and all(isinstance(each, dict) for each in found):
        found = {key: [each.get(key) for each in found] for key in found[0]}
    if isinstance(found, dict) and isinstance(found.get("text"), list):
        names = found["label"] if isinstance(found.get("label"), list) else LETTERS
        choices = Choices(list(map(as_text, found["text"])), list(map(as_text, names)))
    elif isinstance(found, dict):
        choices = Choices(list(map(as_text, found.values())), list(map(as_text, found)))
    else:
        choices = Choices(list(map(as_text, found or [])))
    if len(choices.texts) < 2:
        return None
    # Some files write the letters into the texts, as in "A) 12".
    marks = [
        re.match(rf"\(?{letter}[).:] *", text, re.IGNORECASE)
        for letter, text in zip(LETTERS, choices.texts, strict=False)
    ]
    if all(marks):
        return Choices([m.string[m.end() :] for m in marks if m] + choices.texts[len(marks) :])
    return choices


def in_row(cells: Sequence[str], line: int) -> Choices:
    """Read a row's choices from one cell, or from a cell for each."""
    texts = list(cells)
    while texts and not texts[-1]:
        texts.pop()
    found = in_cell(cells[0]) if len(cells) == 1 else Choices(texts)
    if not found or not 2 <= len(found.texts) <= len(LETTERS):
        raise BadInput(
            f"line {line}: the choices must be a list of 2 to {len(LETTERS)} texts, such as"
            ' ["red", "blue"]. If that column holds no choices, set environment.choices = ""'
        )
    return found


def place_among(texts: Sequence[str], label: str, keeps_case: bool = False) -> int | None:
    spellings = [plain(text, keeps_case) for text in texts]
    wanted = plain(label, keeps_case)
    return spellings.index(wanted) if wanted in spellings else None


def by_text(choices: Choices, label: str) -> int | None:
    exact = place_among(choices.texts, label, keeps_case=True)
    return place_among(choices.texts, label) if exact is None else exact


def by_number(first: int) -> Callable[[Choices, str], int | None]:
    return lambda _, label: (
        int(float(label)) - first if re.fullmatch(r"\d{1,2}(\.0)?", label) else None
    )


READINGS: dict[LabelForm, Callable[[Choices, str], int | None]] = {
    "letter": lambda choices, label: place_among(choices.names, undecorated(label)),
    "text": by_text,
    "from_0": by_number(0),
    "from_1": by_number(1),
}


def letter_labels(rows: Rows, form: LabelForm | None, columns: Sequence[str]) -> Iterator[str]:
    """Replace each label by its choice's letter. One way of reading them must fit every row."""
    choices = {line: Choices(*json.loads(row["choices"])) for line, row in rows.items()}
    letters: dict[LabelForm, dict[int, str]] = {}
    for name in [form] if form else READINGS:
        places = {line: READINGS[name](choices[line], row["label"]) for line, row in rows.items()}
        letters[name] = {
            line: LETTERS[place]
            for line, place in places.items()
            if place is not None and 0 <= place < len(choices[line].texts)
        }
    fitting = [name for name, found in letters.items() if len(found) == len(rows)]
    if not fitting:
        nearest = max(letters.values(), key=len)
        line = next(line for line in rows if line not in nearest)
        raise BadInput(
            f"line {line}: the label {rows[line]['label'][:40]!r} names none of that row's choices."
            " Every label must be a letter, or every one the text or the number of a choice"
        )
    if fitting == ["from_0", "from_1"]:
        # Columns such as option1 and option2 are counted as they are named, and lists from 0.
        fitting = ["from_1" if columns[0].endswith("1") else "from_0"]
        yield (
            f"The labels are read as numbers of choices, with {fitting[0][-1]} for the first. If"
            ' that is wrong, set environment.choice_labels to "from_0" or "from_1".'
        )
    if any(letters[name] != letters[fitting[0]] for name in fitting):
        raise BadInput(
            "the labels name other choices depending on how they are read. Set"
            f" environment.choice_labels to one of: {', '.join(map(json.dumps, fitting))}"
        )
    for line, row in rows.items():
        row |= {"label": letters[fitting[0]][line], "choices": json.dumps(choices[line].texts)}
