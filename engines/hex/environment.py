"""Hex as an environment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from plasticity.core.environment import Environment, Game, Traits
from plasticity.core.records import Assessment, Item, Move
from plasticity.core.terms import Split
from plasticity.engines.board import (
    ANALYSIS_API,
    BoardGame,
    Diagnostics,
    FirstLegal,
    decisions,
    history,
    sgf,
)
from plasticity.engines.hex import openings, rules
from plasticity.engines.hex.rules import RED, STONES, Position

Levels = Annotated[
    list[Annotated[int, Field(ge=1, le=1_000_000_000)]], Field(min_length=1, max_length=20)
]

INSTRUCTIONS = f"""\
# Hex

The board is 6×6. Cells are named a1 to f6, by column and row, with row 1 on top. Players take \
turns to put a stone on an empty cell. Red (X) moves first, and wins with a chain from row 1 to \
row 6. Blue (O) wins with a chain from column a to column f. The cell at (row, column) touches \
those at (-1, 0), (-1, +1), (0, -1), (0, +1), (+1, -1) and (+1, 0), so c3 touches c2, d2, b3, d3, \
b4 and c4. There is no swap and no draw. The game starts from a given opening, against a search \
program. A win scores 1, and anything else 0.

# Game API

- `get_state()` returns a dictionary: `board` (six strings of X, O and ".", row 1 first), \
`history`, `you` and `to_move` ("red" or "blue"), `legal_actions`, `over` and `winner`.
{ANALYSIS_API}"""

FEEDBACK_GUIDE = """\
A move's diagnostics give both sides' distance before and after it: the fewest empty cells that \
would connect their edges. They also list immediate wins that were available or allowed, with the \
labels missed_immediate_win and preventable_immediate_loss. They come from the rules alone, so the \
move that really lost a game is often earlier than any label."""

TEMPLATE = """\
# The paper's sizes. A cheap trial: train = 8, id = 12, ood = 4.
train = 40              # games that each reflection sees
id = 40                 # held-out games at each checkpoint
ood = 32                # held-out games against a stronger opponent; may be 0
baseline_multiple = 3   # every gain is measured from checkpoint 0, so it plays more
held_out = "fresh"      # new openings at each checkpoint; "fixed" repeats them, as the paper does
opening_stones = 4      # blue gets one more; the paper has 10
levels = [10_000, 100_000, 1_000_000]   # the opponent's search nodes per move
ood_levels = [10_000_000]
"""


@dataclass(frozen=True)
class Searcher:
    nodes: int

    def reply(self, position: Position) -> str:
        return position.best_action(self.nodes)

    def diagnose(self, position: Position, action: str) -> Diagnostics:
        return rules.diagnose(position, action)

    def judge(self, position: Position) -> str | None:
        return position.winner()

    def close(self) -> None:
        pass


def assess(position: Position, action: str) -> Assessment:
    """A blunder is a proven win turned into a proven loss."""
    now_lost = position.play(action).mover_wins()
    was_won = now_lost is not False and position.mover_wins()
    if now_lost is False or was_won is False:
        return Assessment(failed=False)
    if now_lost and was_won:
        return Assessment(
            True, f"The position was a proven win, and after {action} is a proven loss."
        )
    return Assessment(failed=None)


class Hex(Environment):
    levels: Levels = Field(
        [10_000, 100_000, 1_000_000], description="The opponent's nodes for each move"
    )
    ood_levels: Levels = Field([10_000_000], description="The same, for `ood`")
    opening_stones: int = Field(
        4, ge=4, le=12, multiple_of=2, description="Blue's openings have one more"
    )

    traits = Traits(
        template=TEMPLATE,
        feedback_guide=FEEDBACK_GUIDE,
        failure_guide="A failure is a proven win turned into a proven loss, by exact search.",
    )

    def instructions(self) -> str:
        return INSTRUCTIONS

    def draw(self, split: Split, seed: int, number: int, used: frozenset[str]) -> list[Item]:
        count, levels = self.size(split), self.ood_levels if split is Split.OOD else self.levels
        return openings.draw(split, seed, number, used, count, levels, self.opening_stones)

    def start(self, item: Item) -> Game:
        assert item.actor and item.level
        return BoardGame(Position.after(item.opening), item.actor, Searcher(item.level), STONES)

    def practice(self) -> Game:
        return BoardGame(Position(), RED, FirstLegal(), STONES)

    def assess(self, item: Item, moves: Sequence[Move], score: float) -> list[Assessment]:
        return [assess(*decision) for decision in decisions(Position.after(item.opening), moves)]

    def record(self, item: Item, moves: Sequence[Move], winner: str | None) -> tuple[str, str]:
        return ".sgf", sgf("GM[11]SZ[6]", history(item, moves), item.actor == RED, winner)
