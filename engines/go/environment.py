"""Go as an environment."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from plasticity.core.environment import Environment, Game, Traits
from plasticity.core.records import Assessment, Item, Move
from plasticity.core.terms import Split
from plasticity.engines import program
from plasticity.engines.board import ANALYSIS_API, BoardGame, FirstLegal, decisions, history, sgf
from plasticity.engines.go import gnugo, openings
from plasticity.engines.go.gnugo import GnuGo
from plasticity.engines.go.rules import BLACK, KOMI, POINTS, SIZE, STONES, Position

Levels = Annotated[list[Annotated[int, Field(ge=1, le=10)]], Field(min_length=1, max_length=10)]

INSTRUCTIONS = f"""\
# Go

The board is 5×5. Points are named A1 to E5, with row 1 at the bottom, and `pass` is an action. \
Black (X) moves first. Scoring is by area, and white (O) gets the komi that the position shows. \
Suicide is illegal, and so is a move that repeats an earlier board. Two passes in a row end the \
game, as does the 75th action. A scorer then removes dead stones. The game starts from a given \
opening, against a Go program. A win scores 1, and anything else 0.

# Game API

- `get_state()` returns a dictionary: `board` (five strings of X, O and ".", row 5 first), `komi`, \
`history`, `you` and `to_move` ("black" or "white"), `legal_actions`, `over` and `winner`. On the \
analysis board, `winner` counts every stone as alive.
{ANALYSIS_API}"""

FEEDBACK_GUIDE = """\
A move's diagnostics give the stones it captured, the largest capture that was available, its \
group's liberties, each side's stones in atari, and the area margin before and after, with all \
stones counted alive. The labels are self_atari and pass_while_behind. They are facts, not grades: \
a good move can carry one."""

TEMPLATE = """\
# The paper's sizes. A cheap trial: train = 8, id = 12, ood = 0.
train = 20              # games that each reflection sees
id = 20                 # held-out games at each checkpoint
ood = 12
baseline_multiple = 3   # every gain is measured from checkpoint 0, so it plays more
held_out = "fresh"      # new openings at each checkpoint; "fixed" repeats them, as the paper does
opening_stones = 4      # white gets one more; with 2, new openings soon run out
levels = [5, 6, 7, 8, 9]    # GNU Go's
ood_levels = [10]       # on 5×5 this is no harder than the others...
# ood_handicap = 10     # ...and this is: points that the actor gives away in OOD games
"""


class Go(Environment):
    levels: Levels = Field([5, 6, 7, 8, 9], description="GNU Go's levels")
    ood_levels: Levels = Field([10], description="The same, for `ood`")
    ood_handicap: int = Field(
        0, ge=0, le=15, description="Points of komi moved against the actor in `ood`"
    )
    opening_stones: int = Field(
        4, ge=2, le=8, multiple_of=2, description="Stones on the board at the start"
    )

    traits = Traits(
        template=TEMPLATE,
        feedback_guide=FEEDBACK_GUIDE,
        failure_guide=(
            "A failure is a move that loses where GNU Go's own wins, when level 10 plays both out,"
            " twice. That is an estimate: GNU Go misjudges some positions, and misses what it"
            " cannot see."
        ),
    )

    def instructions(self) -> str:
        return INSTRUCTIONS

    def draw(self, split: Split, seed: int, number: int, used: frozenset[str]) -> list[Item]:
        levels = self.ood_levels if split is Split.OOD else self.levels
        items = openings.draw(
            split, seed, number, used, self.size(split), levels, self.opening_stones
        )
        if split is Split.OOD and self.ood_handicap:
            # The id is all that a published game keeps of its item.
            return [
                item.model_copy(update={"id": f"{item.id}+{self.ood_handicap}"}) for item in items
            ]
        return items

    def start(self, item: Item) -> Game:
        assert item.actor and item.level
        position = Position.after(item.opening, komi(item))
        return BoardGame(position, item.actor, GnuGo(item.level, item.seed), STONES)

    def practice(self) -> Game:
        return BoardGame(Position(), BLACK, FirstLegal(), STONES)

    def check(self) -> None:
        program.require("gnugo")

    def programs(self) -> Sequence[str]:
        return [program.find("gnugo") or ""]

    def caveat(self) -> str | None:
        notes = []
        if self.ood and not self.ood_handicap:
            notes.append(
                "On 5×5, GNU Go's levels hardly differ, so these OOD games are no harder than ID. "
                "The setting ood_handicap makes them so."
            )
        if self.opening_stones == 2:
            notes.append(
                "Few openings of two stones exist, so later checkpoints may start from longer "
                "ones, which need not be equally hard."
            )
        return " ".join(notes) or None

    def assess(self, item: Item, moves: Sequence[Move], score: float) -> list[Assessment]:
        start = Position.after(item.opening, komi(item))
        return [gnugo.assess(*decision) for decision in decisions(start, moves)]

    def record(self, item: Item, moves: Sequence[Move], winner: str | None) -> tuple[str, str]:
        places = [divmod(POINTS[a], SIZE) if a in POINTS else None for a in history(item, moves)]
        points = [f"{'abcde'[p[1]]}{'abcde'[p[0]]}" if p else "" for p in places]
        return ".sgf", sgf(
            f"GM[1]SZ[{SIZE}]RU[Chinese]KM[{komi(item)}]", points, item.actor == BLACK, winner
        )


def komi(item: Item) -> float:
    handicap = int(item.id.partition("+")[2] or 0)
    return KOMI + (handicap if item.actor == BLACK else -handicap)
