"""One side of a test: a variant's episodes, item by item."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from plasticity.analysis.curve import Floats, floats
from plasticity.core.records import Episode, ItemRef, Variant
from plasticity.core.terms import Checkpoint, Purpose
from plasticity.play.player import Player, episodes_of
from plasticity.util.grouping import grouped

# The episodes of each item, in the order of play. A group's cases are one item, and so are repeats.
Side = Sequence[Sequence[Episode]]


def side(
    player: Player,
    variant: Variant,
    refs: list[ItemRef],
    prefix: str,
    payer: Checkpoint,
    purpose: Purpose,
    label: str | None = None,
) -> Side:
    """Make a variant's side. `prefix` begins the names of its journals."""
    items = player.draws.named(prefix, [refs])
    return by_item(player, episodes_of(variant, items, payer, purpose, label))


def by_item(player: Player, episodes: Iterable[Episode]) -> Side:
    return list(grouped(episodes, lambda episode: player.draws.item(episode.item).id).values())


def averaged(sides: Sequence[Side]) -> Side:
    """Return the side whose score on each item is the mean of those sides' scores."""
    return [[episode for own in same for episode in own] for same in zip(*sides, strict=True)]


def episodes_in(items: Iterable[Sequence[Episode]]) -> list[Episode]:
    return list(dict.fromkeys(episode for episodes in items for episode in episodes))


def scores(player: Player, of: Side) -> Floats:
    """Return each item's mean score, which is NaN if one of its episodes has a fault."""
    found = ([player.score(episode) for episode in episodes] for episodes in of)
    return floats([fmean(math.nan if s is None else s for s in own) for own in found])
