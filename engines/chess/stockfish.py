"""Stockfish as the opponent, and a second one at full strength for feedback."""

import re
from typing import TYPE_CHECKING

from plasticity.core.errors import Fault
from plasticity.engines.board import DRAW, Diagnostics
from plasticity.engines.program import Program

if TYPE_CHECKING:
    from plasticity.engines.chess.rules import Position

FULL_SKILL = 20
ANALYSIS_NODES = 20_000
# A mate, or any lead beyond this, counts as this many centipawns.
DECIDED = 1000
SEVERITIES = {200: "blunder", 100: "mistake", 50: "inaccuracy", 0: "ok"}


class Engine:
    def __init__(self, skill: int, nodes: int) -> None:
        self.nodes = nodes
        options = {"Threads": 1, "Hash": 1, "Skill Level": skill}
        greeting = ["uci", *(f"setoption name {name} value {v}" for name, v in options.items())]
        self.program = Program(["stockfish"], greeting)

    def search(self, position: "Position") -> tuple[str, int]:
        """The move, and the value for the side that makes it."""
        # With nothing remembered, a resumed game gets the same answers as an unbroken one.
        lines = ["ucinewgame", f"position startpos moves {' '.join(position.history)}"]
        answer = self.program.ask(
            [*lines, f"go nodes {self.nodes}"], lambda text: "bestmove" in text
        )
        scores = re.findall(r"score (cp|mate) (-?\d+)", answer) or [("cp", "0")]
        value = int(scores[-1][1]) * (DECIDED if scores[-1][0] == "mate" else 1)
        move = re.search(r"bestmove (\w+)", answer)
        if not move:
            raise Fault("Stockfish gave no move")
        return move[1], max(-DECIDED, min(value, DECIDED))


class Stockfish:
    def __init__(self, skill: int, nodes: int) -> None:
        self._player, self._analyst = Engine(skill, nodes), Engine(FULL_SKILL, ANALYSIS_NODES)

    def reply(self, position: "Position") -> str:
        move = self._player.search(position)[0]
        if move not in position.legal_actions():
            raise Fault(f"Stockfish gave the illegal move {move}")
        return move

    def diagnose(self, position: "Position", action: str) -> Diagnostics:
        best, before = self._analyst.search(position)
        following = position.play(action)
        if action == best:
            after = before
        elif following.winner():
            after = 0 if following.winner() == DRAW else DECIDED
        else:
            after = -self._analyst.search(following)[1]
        loss = max(before - after, 0)
        severity = next(name for least, name in SEVERITIES.items() if loss >= least)
        return {
            "action": action,
            "severity": severity,
            "labels": [] if severity == "ok" else [severity],
            "best_action": best,
            "centipawns": [before, after],
            "centipawn_loss": loss,
        }

    def judge(self, position: "Position") -> str | None:
        return position.winner()

    def close(self) -> None:
        self._player.program.close()
        self._analyst.program.close()
