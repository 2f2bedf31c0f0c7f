"""The conformance suite for environments. Subclass it in your own pytest file:

class TestNim(plasticity.testing.EnvironmentSuite):
    def environment(self):
        return Nim(kind="nim", train=2, id=2)
"""

import math
import random
from collections.abc import Sequence
from contextlib import closing, suppress

from plasticity.core.environment import Environment, Game
from plasticity.core.errors import IllegalAction
from plasticity.core.records import Item, Move
from plasticity.core.terms import Split


class EnvironmentSuite:
    """What every environment must do for studies of it to be fair and resumable."""

    illegal_actions: Sequence[str] = ("", "é", "0000\nquit\x00")

    def environment(self) -> Environment:
        """Return the environment, with small splits and room for two rounds of training."""
        raise NotImplementedError

    def action(self, game: Game) -> str:
        """Return a legal action, and the same one whenever the position is the same."""
        legal = game.state()["legal_actions"]
        assert isinstance(legal, list)
        return str(random.Random(game.picture()).choice(legal))

    def play(self, game: Game, most: int = 1000) -> list[Move]:
        moves: list[Move] = []
        while not game.outcome() and len(moves) < most:
            moves.append(game.act(self.action(game)))
        return moves

    def item(self) -> Item:
        return self.environment().draw(Split.TRAIN, 1, 0, frozenset())[-1]

    def test_draws_follow_the_seed_and_share_nothing(self) -> None:
        environment = self.environment()
        environment.check()
        first = environment.draw(Split.TRAIN, 1, 0, frozenset())
        assert first == environment.draw(Split.TRAIN, 1, 0, frozenset())
        later = environment.draw(Split.TRAIN, 1, 1, frozenset(item.id for item in first))
        items = first + later + environment.draw(Split.ID, 1, 0, frozenset())
        assert len({item.id for item in items}) == 2 * environment.train + environment.id

    def test_a_restored_game_goes_on_as_the_unbroken_one_did(self) -> None:
        environment, item = self.environment(), self.item()
        with closing(environment.start(item)) as whole, closing(environment.start(item)) as resumed:
            first, *rest = moves = self.play(whole)
            resumed.restore(Move.model_validate_json(first.model_dump_json()))
            played = [(move.action, move.opponent_action) for move in self.play(resumed)]
            assert played == [(move.action, move.opponent_action) for move in rest]
            assert resumed.outcome() == whole.outcome() and resumed.state()["over"]
            frames = environment.frames(item, moves)
            assert len(frames) == len(moves) + 1 and frames[-1] == whole.picture()

    def test_an_illegal_action_changes_nothing(self) -> None:
        with closing(self.environment().start(self.item())) as game:
            before = game.picture(), game.state()
            for action in self.illegal_actions:
                with suppress(IllegalAction):
                    game.act(action)
                    raise AssertionError(f"The action {action!r} was accepted.")
            assert (game.picture(), game.state()) == before

    def test_a_practice_game_ends_with_a_score_in_range_and_leaves_others_alone(self) -> None:
        environment = self.environment()
        with (
            closing(environment.practice()) as game,
            closing(environment.start(self.item())) as real,
        ):
            assert game.outcome() is None and self.play(game) and game.state()["over"]
            outcome = game.outcome()
            assert outcome and (
                math.isfinite(outcome.score) if environment.scale else 0 <= outcome.score <= 1
            )
            assert real.outcome() is None
