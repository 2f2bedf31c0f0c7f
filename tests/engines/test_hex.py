import random
from collections import Counter

import pyspiel
import pytest

from plasticity.core.terms import Split
from plasticity.engines import balance
from plasticity.engines.hex import search
from plasticity.engines.hex.environment import Hex
from plasticity.engines.hex.rules import BITS, Position, diagnose
from tests.support import plain_hex


def test_rules_agree_with_openspiel():
    game, rng = pyspiel.load_game("hex(board_size=6)"), random.Random(1)
    for _ in range(2000):
        theirs, ours = game.new_initial_state(), Position()
        while not theirs.is_terminal():
            legal = {theirs.action_to_string(a): a for a in theirs.legal_actions()}
            assert ours.legal_actions() == list(legal)
            action = rng.choice(list(legal))
            theirs.apply_action(legal[action])
            ours = ours.play(action)
        assert ours.winner() == ("red" if theirs.returns()[0] > 0 else "blue")


@pytest.mark.slow
def test_search_matches_a_plain_one_move_for_move_and_node_for_node():
    rng = random.Random(2)
    for _ in range(60):
        position = Position.after(rng.sample(list(BITS), rng.randrange(4, 28)))
        if position.winner():
            continue
        red, budget = position.to_move == "red", rng.choice([1, 200, 2500])
        sides = (position.red, position.blue) if red else (position.blue, position.red)
        cell, nodes = plain_hex.search("".join(position.rows()), "X" if red else "O", budget)
        assert search.search(*sides, red, budget) == (1 << cell, nodes)


def test_feedback_on_a_missed_win():
    position = Position.after(["a1", "f1", "a2", "f2", "a3", "f3", "a4", "f4", "a5", "f5"])
    feedback = diagnose(position, "c3")
    assert feedback["labels"] == ["missed_immediate_win"]
    assert feedback["winning_moves_available"] == ["a6"]
    assert feedback["own_distance"] == [1, 1]
    assert diagnose(position, "a6")["severity"] == "ok"


def test_feedback_blames_a_loss_only_if_it_was_preventable():
    one_threat = Position.after(["a1", "f1", "a2", "f2", "a3", "f3", "a4", "f4", "a5"])
    assert diagnose(one_threat, "c3")["labels"] == ["preventable_immediate_loss"]
    two_threats = Position.after(["c1", "f1", "c2", "f2", "c3", "f3", "c4", "f4", "c5"])
    feedback = diagnose(two_threats, "a1")
    assert (feedback["labels"], feedback["opponent_wins_allowed"]) == ([], ["b6", "c6"])


@pytest.mark.parametrize("levels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("count", [4, 8, 12, 20, 40])
def test_design_balances_each_factor_and_each_pair(count, levels):
    sizes = [2, levels, 3]
    cells = balance.design(count, sizes)
    for factor, size in enumerate(sizes):
        counts = [sum(cell[factor] == value for cell in cells) for value in range(size)]
        assert max(counts) - min(counts) <= 1
    for a, b in ((0, 1), (0, 2), (1, 2)):
        seen = Counter((cell[a], cell[b]) for cell in cells)
        counts = [seen[x, y] for x in range(sizes[a]) for y in range(sizes[b])]
        assert max(counts) - min(counts) <= 2


@pytest.mark.parametrize("stones", [4, 10])
def test_openings_are_winnable_new_and_equally_hard(stones):
    environment = Hex(kind="hex", id=6, opening_stones=stones)
    first = environment.draw(Split.ID, 7, 0, frozenset())
    second = environment.draw(Split.ID, 7, 1, frozenset(item.id for item in first))
    assert len({item.id for item in first + second}) == 12
    assert [(i.actor, i.level, i.difficulty) for i in first] == [
        (i.actor, i.level, i.difficulty) for i in second
    ]
    for item in first:
        assert len(item.opening) == stones + (item.actor == "blue")
        game = environment.start(item.model_copy(update={"level": 3000}))
        while not game.outcome():
            game.act(game.state()["legal_actions"][0])
        assert game.outcome().score == 0
        # "Winnable" means that the reference search beats the weakest opponent that rates it.
        game = environment.start(item.model_copy(update={"level": 3000}))
        while not game.outcome():
            game.act(Position.after(game.state()["history"]).best_action(30_000))
        assert game.outcome().score == 1


def test_a_position_and_its_half_turn_are_one_item():
    assert Position.after(["a1", "c2"]).identity() == Position.after(["f6", "d5"]).identity()
    assert Position.after(["a1", "c2"]).identity() != Position.after(["c2", "a1"]).identity()
