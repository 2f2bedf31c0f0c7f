"""Every environment passes this suite."""

import os
import random
import signal
import subprocess
import sys
from contextlib import closing
from functools import cache

import psutil
import pytest

from examples.nim.plasticity_nim import Nim
from plasticity import Fault, IllegalAction, Move, Split
from plasticity.core.environment import environment_class
from plasticity.engines import program
from plasticity.engines.go import openings as go_openings
from tests.support.studies import need

SMALL = {
    "hex": {"id": 2, "levels": [100]},
    "go": {"id": 1},
    "chess": {"id": 2, "strength": "nodes", "levels": [10], "opening_plies": 4, "max_plies": 20},
    "nethack": {"max_keys": 30},
    "nim": {"id": 2},
}
PROGRAMS = {"go": "gnugo", "chess": "stockfish"}


def kinds(*names):
    marked = [pytest.param(n, marks=[pytest.mark.slow] * (n in ("go", "nethack"))) for n in names]
    return pytest.mark.parametrize("kind", marked)


@cache
def drawn(kind):
    if kind in PROGRAMS:
        need(PROGRAMS[kind], PROGRAMS[kind])
    environment = (Nim if kind == "nim" else environment_class(kind))(
        kind=kind, train=2, **SMALL[kind]
    )
    environment.check()
    return environment, environment.draw(Split.TRAIN, 1, 0, frozenset())


def play(game, most=1000):
    moves = []
    while not game.outcome() and len(moves) < most:
        legal = game.state()["legal_actions"]
        moves.append(game.act(random.Random(game.picture()).choice(legal)))
    return moves


def programs():
    return [p for p in psutil.Process().children() if "prefect" not in " ".join(p.cmdline())]


@kinds(*SMALL)
def test_draws_follow_the_seed_and_share_nothing(kind, monkeypatch):
    # Rating a Go opening takes seconds. That GNU Go repeats itself is the next test's matter.
    monkeypatch.setattr(go_openings, "difficulty_of", cache(go_openings.difficulty_of))
    environment, first = drawn(kind)
    assert first == environment.draw(Split.TRAIN, 1, 0, frozenset())
    later = environment.draw(Split.TRAIN, 1, 1, frozenset(item.id for item in first))
    items = first + later + environment.draw(Split.ID, 1, 0, frozenset())
    assert len({item.id for item in items}) == 4 + environment.id


@kinds(*SMALL)
def test_a_restored_game_goes_on_as_the_unbroken_one_did(kind):
    environment, [_, item] = drawn(kind)
    before = programs()
    with closing(environment.start(item)) as whole, closing(environment.start(item)) as resumed:
        moves = play(whole)
        resumed.restore(Move.model_validate_json(moves[0].model_dump_json()))
        rest = play(resumed)
        assert [(m.action, m.opponent_action) for m in rest] == [
            (m.action, m.opponent_action) for m in moves[1:]
        ]
        assert resumed.outcome() == whole.outcome() and resumed.state()["over"]
        frames = environment.frames(item, moves)
        assert len(frames) == len(moves) + 1 and frames[-1] == whole.picture()
    assert programs() == before


@kinds(*SMALL)
def test_an_illegal_action_changes_nothing(kind):
    environment, [item, _] = drawn(kind)
    with closing(environment.start(item)) as game:
        before = game.picture()
        for action in ("", "é", "0000\nquit\x00"):
            with pytest.raises(IllegalAction):
                game.act(action)
        assert game.picture() == before
        if kind != "nethack":
            assert f"\nLegal actions: {' '.join(game.state()['legal_actions'])}" in game.view()


@kinds(*SMALL)
def test_a_practice_game_ends(kind):
    with closing(drawn(kind)[0].practice()) as game:
        play(game)
        assert game.outcome().score >= 0


@kinds("go", "chess", "nethack")
@pytest.mark.parametrize("harm", [signal.SIGKILL, signal.SIGSTOP])
def test_a_program_that_dies_or_hangs_is_a_fault_and_leaves_nothing(kind, harm, monkeypatch):
    environment, [item, _] = drawn(kind)
    before = programs()
    with closing(environment.start(item)) as game:
        play(game, most=1)
        for child in set(programs()) - set(before):
            os.kill(child.pid, harm)
        monkeypatch.setattr(program, "ANSWER_TIMEOUT_S", 0.3)
        with pytest.raises(Fault, match="game program"):
            play(game)
    assert programs() == before


@kinds("hex", "chess", "nethack")
def test_the_seed_fixes_the_game_in_a_fresh_process(kind, request):
    code = (
        "from tests.engines.test_conformance import drawn, play\n"
        f"environment, items = drawn({kind!r})\n"
        "game = environment.start(items[0]); play(game); print(game.picture()); game.close()"
    )
    environment, items = drawn(kind)
    with closing(environment.start(items[0])) as game:
        play(game)
        again = subprocess.check_output([sys.executable, "-c", code], cwd=request.config.rootpath)
        assert again.decode() == game.picture() + "\n"
