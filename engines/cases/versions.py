"""Compare a spreadsheet with a study's copy of it, and play the copy's versions in order."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import cast

from pydantic import JsonValue

from plasticity.core.data_copy import DataCopy, DataVersion, KeptCase
from plasticity.core.errors import BadInput
from plasticity.core.terms import Split
from plasticity.engines.cases.cleaning import plain
from plasticity.engines.cases.reading import Loaded, labels_of
from plasticity.engines.division import Case, Pools
from plasticity.util.formatting import counted
from plasticity.util.grouping import grouped

# The data of each corrected case, by its id.
Corrections = dict[str, dict[str, JsonValue]]


def case_of(kept: KeptCase) -> Case:
    return Case(kept.unit, kept.stratum, kept.split, kept.data, kept.key)


def corrections(versions: Sequence[DataVersion]) -> Corrections:
    return {name: data for version in versions for name, data in version.corrected.items()}


def as_loaded(versions: Sequence[DataVersion]) -> Loaded:
    """Return all the versions' cases, with the labels that they have now."""
    corrected, last = corrections(versions), versions[-1]
    cases = [case_of(kept) for version in versions for kept in version.cases]
    cases = [
        replace(c, data=corrected[n]) if (n := str(c.data["id"])) in corrected else c for c in cases
    ]
    counts = Counter(label for case in cases for label in labels_of(case.data))
    classes = Counter({name: counts[name] for name in last.classes})
    return Loaded(cases, classes, last.warnings, last.fields)


def pools_of(versions: Sequence[DataVersion]) -> Pools:
    """Return each split's cases. The newest training cases come first."""
    return {
        split: [
            case_of(kept)
            for version in (versions[::-1] if split is Split.TRAIN else versions)
            for kept in version.cases
            if kept.pool is split
        ]
        for split in Split
    }


def training_order(versions: Sequence[DataVersion], size: int, number: int) -> list[KeptCase]:
    """Return the training cases as round `number` finds them: new, unread, then least recent."""

    def after(rounds: int) -> list[KeptCase]:
        read = rounds * size % len(queue) if queue else 0
        return queue[read:] + queue[:read]

    queue, since = list[KeptCase](), 0
    for version in (each for each in versions if each.first_round <= number):
        new = [kept for kept in version.cases if kept.pool is Split.TRAIN]
        queue, since = new + after(version.first_round - since), version.first_round
    return after(number - since)


def version_of(
    cases: Sequence[Case], pools: Pools, loaded: Loaded, fingerprint: str
) -> DataVersion:
    placed: list[tuple[Split | None, Case]] = [(s, case) for s in pools for case in pools[s]]
    played = {id(case) for _, case in placed}
    placed += [(None, case) for case in cases if id(case) not in played]
    return DataVersion(
        cases=[
            KeptCase(pool=s, unit=c.unit, stratum=c.stratum, split=c.split, data=c.data, key=c.key)
            for s, c in placed
        ],
        fingerprint=fingerprint,
        warnings=loaded.notes,
        classes=list(loaded.classes),
        fields=loaded.fields,
    )


def changes(
    now: Sequence[Case], copy: DataCopy, name: str, spelling: Callable[[str], str]
) -> tuple[list[Case], Corrections]:
    """Return the file's new cases, and its corrections of earlier ones. Refuse any other edit."""
    before = as_loaded(copy.versions).cases
    filled = list(cast(dict[str, str], before[0].data.get("columns", {})))

    def asked(case: Case) -> Hashable:
        columns = cast(dict[str, str], case.data.get("columns", {}))
        return case.key, plain(str(case.data["input"])), case.split, *map(columns.get, filled)

    def content(case: Case) -> Hashable:
        rest = [case.data.get(key) for key in ("harm", "accepted", "parts", "checks", "columns")]
        return asked(case), spelling(str(case.data["label"])), repr(rest)

    _, gone, new = matched(before, now, content)
    edited, gone, new = matched(gone, new, asked)
    corrected = {str(old.data["id"]): case.data | {"id": old.data["id"]} for old, case in edited}
    if gone:
        raise BadInput(
            f"{counted(len(gone), 'case')} of this study {'are' if gone[1:] else 'is'} no longer"
            f" in {name} as before, such as {str(gone[0].data['input'])[:60]!r}. A study can"
            " continue when rows are added or labels are corrected, but not when a row is removed"
            " or its text is edited. Put them back, or pass a new folder as --out and"
            ' keep what was learned with start_from = "FOLDER@CHECKPOINT".',
            "files_changed",
        )
    return renamed(new, before, len(copy.versions) + 1), corrected


def matched(
    before: Sequence[Case], now: Sequence[Case], key: Callable[[Case], Hashable]
) -> tuple[list[tuple[Case, Case]], list[Case], list[Case]]:
    """Pair the cases that have the same key. Also return each side's other cases."""
    waiting, pairs, new = grouped(reversed(before), key), [], []
    for case in now:
        if same := waiting.get(key(case)):
            pairs.append((same.pop(), case))
        else:
            new.append(case)
    paired = {id(old) for old, _ in pairs}
    return pairs, [old for old in before if id(old) not in paired], new


def renamed(new: Sequence[Case], before: Sequence[Case], version: int) -> list[Case]:
    """Put each new case in its group's unit. A row number that is taken gets the version too."""
    units, taken = {case.key: case.unit for case in before}, {case.data["id"] for case in before}
    result = []
    for case in new:
        name = str(case.data["id"])
        name = f"{name} (version {version})" if name in taken else name
        unit = units.setdefault(case.key, name)
        result.append(replace(case, unit=unit, data=case.data | {"id": name}))
    return result
