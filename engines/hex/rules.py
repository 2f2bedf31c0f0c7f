"""Positions, moves and the feedback on a move."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from pydantic import JsonValue

from plasticity.core.errors import IllegalAction
from plasticity.engines.board import Diagnostics
from plasticity.engines.hex import search
from plasticity.engines.hex.search import SIZE

RED, BLUE = "red", "blue"
STONES = {RED: "X", BLUE: "O"}
BITS = {
    f"{'abcdef'[column]}{row + 1}": 1 << (SIZE * row + column)
    for row in range(SIZE)
    for column in range(SIZE)
}
NAMES = {bit: name for name, bit in BITS.items()}


@dataclass(frozen=True)
class Position:
    red: int = 0
    blue: int = 0
    history: tuple[str, ...] = ()

    @classmethod
    def after(cls, actions: Iterable[str]) -> Self:
        position = cls()
        for action in actions:
            position = position.play(action)
        return position

    @property
    def to_move(self) -> str:
        return BLUE if len(self.history) % 2 else RED

    def legal_actions(self) -> list[str]:
        taken = self.red | self.blue
        return [] if self.winner() else [name for name, bit in BITS.items() if not bit & taken]

    def parse(self, action: str) -> str:
        name = action.strip().lower()
        if name not in BITS:
            raise IllegalAction(f"{action[:40]!r} is not a cell. Cells run from a1 to f6.")
        if BITS[name] & (self.red | self.blue):
            raise IllegalAction(f"{name} is taken.")
        return name

    def play(self, action: str) -> Self:
        red, blue = (BITS[action], 0) if self.to_move == RED else (0, BITS[action])
        return type(self)(self.red | red, self.blue | blue, (*self.history, action))

    def winner(self) -> str | None:
        if search.connected(self.red, True):
            return RED
        return BLUE if search.connected(self.blue, False) else None

    def distance(self, colour: str) -> int:
        return int(search.distance(*self._sides(colour), colour == RED))

    def best_action(self, nodes: int) -> str:
        return NAMES[search.search(*self._sides(self.to_move), self.to_move == RED, nodes)[0]]

    def mover_wins(self) -> bool | None:
        """With best play on both sides. None if that is too hard to prove."""
        from plasticity.engines.hex import solver

        return solver.wins(*self._sides(self.to_move), self.to_move == RED)

    def winning_actions(self) -> list[str]:
        own, other = self._sides(self.to_move)
        cells = search.winning_cells(own, search.BOARD & ~(own | other), self.to_move == RED)
        return [name for name in self.legal_actions() if BITS[name] & cells] if cells else []

    def rows(self) -> list[str]:
        cells = ["X" if b & self.red else "O" if b & self.blue else "." for b in BITS.values()]
        return ["".join(cells[start : start + SIZE]) for start in range(0, len(cells), SIZE)]

    def diagram(self) -> str:
        rows = [f"{' ' * r}{r + 1}  {' '.join(row)}" for r, row in enumerate(self.rows())]
        key = "Red (X) joins rows 1 and 6. Blue (O) joins columns a and f."
        return "\n".join(["  a b c d e f", *rows, key])

    def details(self) -> dict[str, JsonValue]:
        return {"board": list(self.rows()), "history": list(self.history)}

    def identity(self) -> str:
        """The same for a position and its half turn.

        The other symmetry swaps the colours, and so gives stone counts that no game reaches
        with that side to move.
        """
        cells = "".join(self.rows())
        return min(cells, cells[::-1])

    def _sides(self, colour: str) -> tuple[int, int]:
        return (self.red, self.blue) if colour == RED else (self.blue, self.red)


def diagnose(before: Position, action: str) -> Diagnostics:
    after = before.play(action)
    own, opponent = before.to_move, after.to_move
    wins, allowed = before.winning_actions(), after.winning_actions()
    labels: list[JsonValue] = []
    if wins and action not in wins:
        labels.append("missed_immediate_win")
    safe = (not before.play(other).winning_actions() for other in before.legal_actions())
    if allowed and not wins and any(safe):
        labels.append("preventable_immediate_loss")
    return {
        "action": action,
        "severity": "blunder" if labels else "ok",
        "labels": labels,
        "winning_moves_available": list(wins),
        "opponent_wins_allowed": list(allowed),
        "own_distance": [before.distance(own), after.distance(own)],
        "opponent_distance": [before.distance(opponent), after.distance(opponent)],
    }
