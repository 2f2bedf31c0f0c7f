"""From a spreadsheet's rows to cases."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pydantic import JsonValue
from scipy.cluster.hierarchy import DisjointSet

from plasticity.core.errors import BadInput
from plasticity.core.terms import Split
from plasticity.engines.pools import Case
from plasticity.util import spreadsheet
from plasticity.util.spreadsheet import Table, column_name

MOST_CLASSES = 200
SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("id", "test", "held_out", "heldout", "holdout"), Split.ID),
    **dict.fromkeys(("validation", "valid", "val", "dev", "eval"), Split.ID),
    **dict.fromkeys(("final", "sealed"), Split.FINAL),
    "ood": Split.OOD,
}

Cells = dict[str, str]


@dataclass(frozen=True)
class Source:
    """A file, and which of its columns is what."""

    path: Path
    sheet: str | None
    inputs: tuple[str, ...]
    label: str
    # For id, category, split, group and harm. None means the column of that name, if any.
    optional: tuple[tuple[str, str | None], ...]
    scorer: str
    ood_categories: tuple[str, ...]


@dataclass(frozen=True)
class Loaded:
    cases: list[Case]
    # The labels with their counts, if they are classes and not free answers.
    classes: Counter[str]
    notes: list[str]


def plain(text: str) -> str:
    """Without case and spacing."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def load(source: Source) -> Loaded:
    try:
        status = source.path.stat()
        return parse(source, status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise BadInput(f"Cannot read {source.path}: {error.strerror}.") from None
    except BadInput as error:
        raise BadInput(f"{source.path.name}: {error}.") from None


@lru_cache(maxsize=2)
def parse(source: Source, *version: int) -> Loaded:
    named = [name for _, name in source.optional if name]
    table = spreadsheet.read_table(
        source.path, [*source.inputs, source.label, *named], source.sheet
    )

    rows = dict(by_role(table, source))
    refuse_bad_ids(rows)
    if source.scorer == "pattern":
        refuse_bad_patterns(rows)
    else:
        respell(rows, "label")
    respell(rows, "category")
    for role in ("harm", *["label"] * (source.scorer == "number")):
        standardise_numbers(rows, role)
    classes = Counter(row["label"] for row in rows.values())
    if source.scorer != "label" or len(classes) > min(MOST_CLASSES, max(len(rows) // 2, 2)):
        classes = Counter()
    twins = defaultdict(list)
    for line, row in rows.items():
        twins[plain(row["input"])].append(line)
    repeated = [lines for lines in twins.values() if lines[1:]]
    cases = []
    for lines in units(rows, repeated):
        split = split_of(lines, rows, source)
        for line in lines:
            row = rows[line]
            category = row.get("category") or (row["label"] if classes else None)
            data: dict[str, JsonValue] = {key: row[key] for key in ("id", "input", "label")}
            data |= {"category": category, "harm": float(row["harm"]) if row.get("harm") else None}
            stratum = row["label"] if classes else category or ""
            cases.append(Case(rows[lines[0]]["id"], stratum, split, data))
    return Loaded(cases, classes, list(notes(rows, repeated)))


def by_role(table: Table, source: Source) -> Iterator[tuple[int, Cells]]:
    inputs = {name: column_name(name) for name in source.inputs}
    columns = {"label": column_name(source.label)}
    if columns["label"] in inputs.values():
        raise BadInput(
            f"{source.label} is both input and label, so each case would show its answer"
        )
    for role, name in source.optional:
        if name or (
            name is None and role not in (*inputs.values(), columns["label"]) and table.has(role)
        ):
            columns[role] = column_name(name or role)
    for number, (line, cells) in enumerate(table.rows.items(), 1):
        texts = {name: cells[key] for name, key in inputs.items() if cells[key]}
        row = {"id": f"case {number}"} | {role: cells[key] for role, key in columns.items()}
        row["input"] = "\n".join(
            f"{n}: {text}" if len(inputs) > 1 else text for n, text in texts.items()
        )
        for role, name in (("input", source.inputs[0]), ("label", source.label), ("id", "its id")):
            if not row[role]:
                key = columns.get(role)
                more = [str(n) for n, r in table.rows.items() if n > line and key and not r[key]]
                also = f" (as in {len(more)} more, from line {', '.join(more[:5])})" * bool(more)
                raise BadInput(f"line {line}: {name} is empty{also}. Fill it in, or delete the row")
        yield line, row


def refuse_bad_ids(rows: dict[int, Cells]) -> None:
    first: dict[str, int] = {}
    for line, row in rows.items():
        if first.setdefault(row["id"], line) != line:
            raise BadInput(
                f"line {line} repeats the id {row['id'][:40]!r} of line {first[row['id']]}. Give "
                'each row its own, or set id_column = "" to have the rows numbered'
            )


def refuse_bad_patterns(rows: dict[int, Cells]) -> None:
    for line, row in rows.items():
        try:
            re.compile(row["label"])
        except (re.error, RecursionError, OverflowError) as error:
            raise BadInput(
                f"line {line}: the label is not a regular expression ({error})"
            ) from None


def respell(rows: dict[int, Cells], role: str) -> None:
    """Refund and refund are one class, under its commonest spelling."""
    spellings = Counter(row[role] for row in rows.values() if role in row)
    usual = {plain(text): text for text, _ in reversed(spellings.most_common())}
    standard = {text: usual[plain(text)] for text in spellings}
    for row in rows.values() if spellings else ():
        row[role] = standard[row[role]]


def standardise_numbers(rows: dict[int, Cells], role: str) -> None:
    cells = [(line, role, row[role]) for line, row in rows.items() if row.get(role)]
    mark = spreadsheet.decimal_mark(cells)
    for line, _, cell in cells:
        value = spreadsheet.number(cell, mark)
        if math.isnan(value) or (role == "harm" and value < 0):
            kind = "a number of 0 or more" if role == "harm" else "a number"
            raise BadInput(f"line {line}: the {role} is {cell[:40]!r}, which is not {kind}")
        rows[line][role] = spreadsheet.as_text(value)


def units(rows: dict[int, Cells], repeated: list[list[int]]) -> list[list[int]]:
    """Lines that must stay together: duplicates, members of a group, and chains of the two."""
    groups = defaultdict(list)
    for line, row in rows.items():
        if row.get("group"):
            groups[plain(row["group"])].append(line)
    joined = DisjointSet(rows)
    for lines in [*repeated, *groups.values()]:
        for line in lines[1:]:
            joined.merge(lines[0], line)
    return sorted(map(sorted, joined.subsets()))


def split_of(lines: list[int], rows: dict[int, Cells], source: Source) -> Split | None:
    if any(
        plain(rows[n].get("category", "")) in source.ood_categories
        for n in lines
        if source.ood_categories
    ):
        return Split.OOD
    if "split" not in rows[lines[0]]:
        return None
    for line in lines:
        split = SPLIT_WORDS.get(column_name(rows[line]["split"]))
        if not split:
            raise BadInput(
                f"line {line}: the split is {rows[line]['split'][:40]!r}. Write train, test, ood or"
                " final"
            )
        if split is not SPLIT_WORDS[column_name(rows[lines[0]]["split"])]:
            raise BadInput(
                f"lines {lines[0]} and {line} are duplicates or of one group, yet in different "
                'splits. Put them in one, or set split = "" to have the cases divided for you'
            )
    return split


def notes(rows: dict[int, Cells], repeated: list[list[int]]) -> Iterator[str]:
    if repeated:
        yield (
            f"Rows that repeat another's text: {sum(len(lines) - 1 for lines in repeated)}. "
            "Repeats stay in one split, and count as one piece of evidence."
        )
    conflicts = [lines for lines in repeated if len({rows[n]["label"] for n in lines}) > 1]
    if conflicts:
        listed = (
            " and ".join(f"line {n} ({rows[n]['label'][:40]})" for n in lines[:4])
            for lines in conflicts[:5]
        )
        yield (
            f"Texts with conflicting labels: {len(conflicts)}. They are kept, and no agent can get "
            f"them all right. See {'; '.join(listed)}."
        )
