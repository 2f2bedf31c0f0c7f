"""Random openings that can be won, but not by playing the first legal move."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from plasticity.core.errors import BadInput
from plasticity.core.records import Item
from plasticity.core.terms import Split
from plasticity.engines import balance
from plasticity.engines.hex.rules import BITS, BLUE, RED, Position

COLOURS = (RED, BLUE)
REFERENCE_NODES = 30_000
# Difficulty is the number of these that the reference beats, so higher is easier.
PROBE_NODES = (3_000, 10_000, 30_000)
MAX_DRAWS_IN_VAIN = 20_000
# The games that rate one opening begin alike.
best_action = lru_cache(maxsize=256)(Position.best_action)


def draw(
    split: Split,
    seed: int,
    number: int,
    used: frozenset[str],
    count: int,
    levels: Sequence[int],
    stones: int,
) -> list[Item]:
    rng = random.Random(f"hex/{seed}/{split}/{number}")
    taken = set(used)
    weakest = min(*levels, *PROBE_NODES)
    streams = [rated(rng, split, seed, stones + n, weakest, taken) for n in range(len(COLOURS))]
    spare: dict[tuple[int, int], list[Position]] = defaultdict(list)
    items = []
    for colour, level, grade in balance.design(count, [2, len(levels), len(PROBE_NODES)]):
        while not spare[colour, grade + 1]:
            position, wins = next(streams[colour])
            spare[colour, wins].append(position)
        position = spare[colour, grade + 1].pop()
        items.append(
            Item(
                id=position.identity(),
                actor=COLOURS[colour],
                level=levels[level],
                opening=list(position.history),
                difficulty=grade + 1,
            )
        )
    return items


def rated(
    rng: random.Random, split: Split, seed: int, stones: int, weakest: int, taken: set[str]
) -> Iterator[tuple[Position, int]]:
    """New positions of this split that pass the filter, each with its difficulty."""
    in_vain = 0
    while (in_vain := in_vain + 1) < MAX_DRAWS_IN_VAIN:
        position = Position.after(rng.sample(list(BITS), stones))
        identity = position.identity()
        if identity in taken or balance.split_of(seed, identity) is not split:
            continue
        taken.add(identity)
        if is_contested(position) and not wins(position, None, weakest):
            probes = (wins(position, REFERENCE_NODES, nodes) for nodes in PROBE_NODES)
            if next(probes):
                in_vain = 0
                yield position, 1 + sum(probes)
    raise BadInput(f"No more {split} openings of {stones} stones exist. Raise opening_stones.")


def is_contested(position: Position) -> bool:
    red, blue = position.distance(RED), position.distance(BLUE)
    return min(red, blue) >= 2 and abs(red - blue) <= 1


def wins(position: Position, nodes: int | None, opponent_nodes: int) -> bool:
    """Does the side to move win? With no nodes it plays the first legal move."""
    player = position.to_move
    while not position.winner():
        budget = nodes if position.to_move == player else opponent_nodes
        action = best_action(position, budget) if budget else position.legal_actions()[0]
        position = position.play(action)
    return position.winner() == player
