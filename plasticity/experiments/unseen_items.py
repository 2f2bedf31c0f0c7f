"""Choose the items of a test: ones that no variant was trained on, and no earlier test played."""

import itertools
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from plasticity.analysis import paired_test
from plasticity.analysis.paired_test import Design
from plasticity.config.settings import Study
from plasticity.core.environment import Environment
from plasticity.core.errors import BadInput
from plasticity.core.records import Item
from plasticity.core.terms import Checkpoint, Split
from plasticity.storage import training_record
from plasticity.storage.draws import Draws
from plasticity.util.formatting import counted

# An environment that gives no new item in this many more draws than it has had, has run out.
BARREN_DRAWS = 3


def design_for(study: Study, available: int | None = None) -> Design:
    """Return the usual design for the study's environment, with no more pairs than `available`."""
    items = study.environment.all_items(study.seed, list(Split))
    usual = paired_test.GAMES if items is None else paired_test.CASES
    most = study.max_pairs or (
        usual.max_pairs if items is None else paired_test.usual_max_pairs(len(items))
    )
    return replace(usual, max_pairs=most if available is None else min(most, available))


def noise_of(environment: Environment) -> float:
    return (
        paired_test.CASE_NOISE if environment.traits.has_plain_answers else paired_test.GAME_NOISE
    )


def trained_on(draws: Draws, checkpoints: Iterable[Checkpoint]) -> set[str]:
    return training_record.trained_before(draws.folder).union(
        *(training_record.trained(draws.folder, t, draws.environment) for t in checkpoints)
    )


def played_by(draws: Draws, names: Callable[[str], object]) -> set[str]:
    """Return the identities of the items that any lineage played in journals with such names."""
    items = (
        i
        for run_id in draws.study.runs()
        for i in training_record.played(draws.folder, run_id, names)
    )
    return set(map(draws.environment.identity, items))


def remaining(study: Study, splits: Sequence[Split], excluded: set[str]) -> list[Item] | None:
    """Return what is left of those splits, or None if the environment can always make more."""
    environment = study.environment
    if (items := environment.all_items(study.seed, splits)) is None:
        return None
    # One trained case rules out its whole group, which is one item here.
    members = environment.all_members(study.seed)
    tainted = {item.id for item in members if environment.identity(item) in excluded}
    return [item for item in items if item.id not in tainted]


def choose(
    draws: Draws, splits: Sequence[Split], count: int, excluded: set[str], name: str
) -> list[Item]:
    """Return up to `count` items in a seeded random order. A game's items are new ones."""
    items = remaining(draws.study, splits, excluded)
    if items is None:
        items = new_items(draws, count, excluded)
    random.Random(f"{draws.seed}/{name}").shuffle(items)
    return items[:count]


def new_items(draws: Draws, count: int, excluded: set[str]) -> list[Item]:
    environment, found = draws.environment, dict[str, Item]()
    split = environment.traits.scored_split
    used = draws.used(split) | excluded
    patience = BARREN_DRAWS + len(used) // environment.size(split)
    barren = 0
    for number in itertools.count():
        drawn = environment.draw(split, draws.seed, number, used | found.keys())
        new = {item.id: item for item in drawn if item.id not in used and item.id not in found}
        found, barren = found | new, 0 if new else barren + 1
        if len(found) >= count or barren > patience:
            break
    return list(found.values())[:count]


def refuse_too_few(count: int, remedy: str) -> None:
    if count < (least := paired_test.least_pairs()):
        raise BadInput(
            f"The test would have only {counted(count, 'item')}, and no verdict is possible with"
            f" fewer than {least}. Finding a difference of 20 points takes about 50 items."
            f" {remedy}",
            "too_few_items",
        )
