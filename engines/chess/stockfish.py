"""Stockfish as the opponent, and a second one at full strength for feedback."""

import asyncio
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING

from plasticity.core.errors import Fault
from plasticity.engines import program
from plasticity.engines.board import DRAW, Diagnostics

if TYPE_CHECKING:
    from chess.engine import SimpleEngine

    from plasticity.engines.chess.rules import Position

FULL_SKILL = 20
ANALYSIS_NODES = 20_000
# A mate, or any lead beyond this, counts as this many centipawns.
DECIDED = 1000
SEVERITIES = {200: "blunder", 100: "mistake", 50: "inaccuracy", 0: "ok"}


class Engine:
    """One Stockfish process, which starts on first use. If it dies or hangs, that is a fault."""

    def __init__(self, skill: int, nodes: int) -> None:
        self.nodes, self._options = nodes, {"Threads": 1, "Hash": 1, "Skill Level": skill}
        self._engine: SimpleEngine | None = None

    def search(self, position: "Position") -> tuple[str, int]:
        """Return the best move, and its value for the side that makes it."""
        from chess import Board, engine

        board, timeout_s = Board(), program.ANSWER_TIMEOUT_S
        for action in position.history:
            board.push_uci(action)
        try:
            path = program.find("stockfish") or "stockfish"
            self._engine = self._engine or engine.SimpleEngine.popen_uci(
                path, timeout=timeout_s, setpgrp=True
            )
            # Each search is a new game, so a resumed game gets the same answers as an unbroken one.
            limit, uci = engine.Limit(nodes=self.nodes), self._engine.protocol
            search = uci.play(
                board, limit, game=object(), info=engine.INFO_SCORE, options=self._options
            )
            # SimpleEngine has no timeout for a search that is limited by nodes.
            result = asyncio.run_coroutine_threadsafe(search, uci.loop).result(timeout_s)
        except (engine.EngineError, OSError, CancelledError, RuntimeError) as error:
            self.close()
            raise Fault(f"the game program stockfish failed: {error!r}") from None
        if not result.move:
            raise Fault("Stockfish gave no move")
        score = result.info.get("score")
        value = score.relative.score(mate_score=100 * DECIDED) if score else 0
        return result.move.uci(), max(-DECIDED, min(value, DECIDED))

    def close(self) -> None:
        if self._engine:
            self._engine.close()
            self._engine.returncode.result()
            self._engine = None


class Stockfish:
    def __init__(self, skill: int, nodes: int) -> None:
        self._player, self._analyst = Engine(skill, nodes), Engine(FULL_SKILL, ANALYSIS_NODES)

    def reply(self, position: "Position") -> str:
        return self._player.search(position)[0]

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
        self._player.close()
        self._analyst.close()
