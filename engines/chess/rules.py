"""Positions, on the rules of python-chess. That library is GPL, so it is an optional extra."""

from collections.abc import Iterable
from functools import cached_property
from typing import Self

import chess
import chess.pgn
from pydantic import JsonValue

from plasticity.core.errors import IllegalAction
from plasticity.engines.board import DRAW

STONES = {"white": "X", "black": "O"}


class Position:
    def __init__(self, board: chess.Board, history: tuple[str, ...], most_plies: int) -> None:
        self.board, self.history, self.most_plies = board, history, most_plies

    @classmethod
    def after(cls, actions: Iterable[str], most_plies: int) -> Self:
        position = cls(chess.Board(), (), most_plies)
        for action in actions:
            position = position.play(action)
        return position

    @property
    def to_move(self) -> str:
        return chess.COLOR_NAMES[self.board.turn]

    def legal_actions(self) -> list[str]:
        return [] if self.winner() or len(self.history) >= self.most_plies else self._moves

    def parse(self, action: str) -> str:
        text = action.strip()
        if text.lower() in self._moves:
            return text.lower()
        try:
            # A null move parses, and is false.
            if move := self.board.parse_san(text.rstrip("!?")):
                return move.uci()
        except chess.AmbiguousMoveError:
            raise IllegalAction(f"{text} could be several moves. Give it in UCI.") from None
        except ValueError:
            pass
        raise IllegalAction(f"{text[:40]!r} is not a legal move here, in UCI (g1f3) or SAN (Nf3).")

    def play(self, action: str) -> Self:
        # No position can repeat across a capture or a pawn move, so older moves are not copied.
        board = self.board.copy(stack=self.board.halfmove_clock)
        board.push_uci(action)
        return type(self)(board, (*self.history, action), self.most_plies)

    def winner(self) -> str | None:
        return self._winner

    @cached_property
    def _moves(self) -> list[str]:
        return sorted(move.uci() for move in self.board.legal_moves)

    @cached_property
    def _winner(self) -> str | None:
        board = self.board
        if not self._moves:
            return chess.COLOR_NAMES[not board.turn] if board.is_check() else DRAW
        drawn = (
            board.is_insufficient_material()
            or board.halfmove_clock >= 100
            or board.is_repetition(3)
        )
        return DRAW if drawn else None

    def diagram(self) -> str:
        rows = [f"{8 - number} {row}" for number, row in enumerate(str(self.board).splitlines())]
        return "\n".join([*rows, "  a b c d e f g h", f"FEN: {self.board.fen()}"])

    def details(self) -> dict[str, JsonValue]:
        return {"fen": self.board.fen(), "history": list(self.history)}


def pgn(actions: Iterable[str], actor: str, winner: str | None) -> str:
    game = chess.pgn.Game()
    game.add_line(map(chess.Move.from_uci, actions))
    for colour in STONES:
        game.headers[colour.title()] = "actor" if colour == actor else "opponent"
    game.headers["Result"] = {"X": "1-0", "O": "0-1", DRAW: "1/2-1/2"}.get(winner or "", "*")
    return f"{game}\n"
