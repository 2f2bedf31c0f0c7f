import io
import random
from contextlib import closing

import chess.pgn
import pyspiel
import pytest

from plasticity import IllegalAction, Item, Move
from plasticity.engines.board import BoardGame, FirstLegal
from plasticity.engines.chess.environment import Chess
from plasticity.engines.chess.rules import STONES, Position
from plasticity.engines.chess.stockfish import Stockfish
from tests.support.studies import need

SHUFFLE = ["g1f3", "g8f6", "f3g1", "f6g8"]


@pytest.mark.slow
def test_rules_agree_with_openspiel():
    game, rng = pyspiel.load_game("chess"), random.Random(1)
    for _ in range(20):
        theirs, ours = game.new_initial_state(), Position.after([], 2000)
        while not theirs.is_terminal():
            legal = {ours.parse(theirs.action_to_string(a)): a for a in theirs.legal_actions()}
            assert sorted(legal) == ours.legal_actions()
            action = rng.choice(sorted(legal))
            theirs.apply_action(legal[action])
            ours = ours.play(action)
        assert ours.winner() == {1: "white", 0: "draw", -1: "black"}[theirs.returns()[1]]


@pytest.mark.parametrize(("moves", "limit", "score"), [(SHUFFLE * 2, 300, 0.5), (SHUFFLE, 4, 0)])
def test_a_repetition_draws_and_the_ply_limit_scores_nothing(moves, limit, score):
    assert (
        BoardGame(Position.after(moves, limit), "white", FirstLegal(), STONES).outcome().score
        == score
    )


def test_uci_and_san():
    position = Position.after(["g1f3", "a7a6", "d2d3", "a6a5"], 300)
    assert position.parse(" E2E4 ") == position.parse("e4") == "e2e4"
    for action, message in (("Nd2", "several"), ("--", "not a legal"), ("e5", "not a legal")):
        with pytest.raises(IllegalAction, match=message):
            position.parse(action)


def test_feedback_from_the_real_engine():
    need("stockfish", "stockfish")
    position = Position.after(["f2f3", "e7e5"], 300)
    with closing(Stockfish(0, 1)) as engine:
        assert engine.diagnose(position, "g2g4")["severity"] == "blunder"
        assert engine.diagnose(position.play("g2g4"), "d8h4")["centipawn_loss"] == 0


def test_pgn_reads_back():
    item = Item(id="x", actor="black", level=1, opening=["f2f3"])
    moves = [Move(action="e7e5", opponent_action="g2g4"), Move(action="d8h4")]
    game = chess.pgn.read_game(io.StringIO(Chess(kind="chess").record(item, moves, "O")[1]))
    assert game.end().board().is_checkmate()
    assert (game.headers["Black"], game.headers["Result"]) == ("actor", "0-1")
