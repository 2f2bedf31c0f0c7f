"""Random openings that GNU Go wins and a first-legal-move player loses."""

import itertools
import os
import random
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from plasticity.core.records import Item
from plasticity.core.terms import Split
from plasticity.engines import balance
from plasticity.engines.go.gnugo import GnuGo
from plasticity.engines.go.rules import BLACK, NAMES, WHITE, Position

COLOURS = (BLACK, WHITE)
REFERENCE_LEVEL = 10
# Difficulty is the reference's mean margin against these, so higher is easier.
PROBE_LEVELS = (5, 7, 9)
GRADES = 3
DRAWS_IN_VAIN = 3000


def draw(
    split: Split,
    seed: int,
    number: int,
    used: frozenset[str],
    count: int,
    levels: Sequence[int],
    stones: int,
) -> list[Item]:
    rng, taken = random.Random(f"go/{seed}/{split}/{number}"), set(used)
    design = balance.design(count, [len(COLOURS), len(levels), GRADES])
    items = {}
    for colour, actor in enumerate(COLOURS):
        slots = sorted(
            (n for n in range(count) if design[n][0] == colour), key=lambda n: design[n][2]
        )
        found = rated(unplayed(rng, split, seed, stones + colour, taken), len(slots))
        # Margins have no natural grades, so each colour's openings are ranked and dealt out.
        ranked = sorted(found, key=lambda pair: pair[1])
        for slot, (position, difficulty) in zip(slots, ranked, strict=True):
            items[slot] = Item(
                id=position.identity(),
                actor=actor,
                level=levels[design[slot][1]],
                opening=list(position.history),
                difficulty=difficulty,
                seed=rng.randrange(1, 10**9),
            )
    return [items[slot] for slot in range(count)]


def unplayed(
    rng: random.Random, split: Split, seed: int, stones: int, taken: set[str]
) -> Iterator[Position]:
    """When a length has no new opening left, the next has one more stone of each colour."""
    in_vain = 0
    while True:
        position = Position()
        for action in rng.sample(NAMES, stones):
            position = position.play(action) if action in position.options else position
        identity, in_vain = position.identity(), in_vain + 1
        whole = position.board.count(".") == len(NAMES) - stones
        if whole and identity not in taken and balance.split_of(seed, identity) is split:
            taken.add(identity)
            in_vain = 0
            yield position
        elif in_vain > DRAWS_IN_VAIN:
            stones, in_vain = stones + 2, 0


def rated(positions: Iterator[Position], count: int) -> list[tuple[Position, float]]:
    """The first `count` that pass the filter. Each takes seconds, so several are tried at once."""
    found: list[tuple[Position, float]] = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        while len(found) < count:
            batch = list(itertools.islice(positions, count - len(found)))
            ratings = zip(batch, pool.map(difficulty_of, batch), strict=True)
            found += [(position, rating) for position, rating in ratings if rating is not None]
    return found


def difficulty_of(position: Position) -> float | None:
    weakest, *others = PROBE_LEVELS
    first = margin(position, REFERENCE_LEVEL, weakest)
    if first < 0 or margin(position, None, weakest) > 0:
        return None
    margins = [first, *(margin(position, REFERENCE_LEVEL, level) for level in others)]
    return sum(margins) / len(margins)


def margin(position: Position, level: int | None, opponent_level: int) -> float:
    """The final lead of the side to move. With no level it plays the first legal move."""
    player = position.to_move
    with closing(GnuGo(opponent_level, seed=1)) as engine:
        while not position.over:
            engine.level = (level or 0) if position.to_move == player else opponent_level
            position = position.play(
                engine.reply(position) if engine.level else position.legal_actions()[0]
            )
        return engine.lead(position) * (1 if player == BLACK else -1)
