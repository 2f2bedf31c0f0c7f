"""Blind ordering beside the scripted chemist, on Suzuki: python -m benchmarks.campaign [DEALS]"""

import json
import os
import runpy
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from statistics import fmean

from plasticity import Split
from plasticity.engines.campaign.environment import Campaigns
from plasticity.play import game_api
from plasticity.sandbox.backends import NATIVE, SandboxPolicy
from plasticity.sandbox.verifier import Verifier
from plasticity.scripted.campaign import BLINDLY
from plasticity.scripted.messages import TOOLS
from plasticity.util.stop_signal import StopSignal

PLAYERS = {
    "blind": lambda api: exec(BLINDLY, dict(api)),
    "chemist": lambda api: runpy.run_path(str(TOOLS / "chemist.py"))["run"](api),
}


def measure(player, deals):
    """Mean discoveries, NDCG and pass rate."""
    environment, results = Campaigns(kind="campaign", id=deals), []
    for item in environment.draw(Split.ID, 1, 0, frozenset()):
        with tempfile.TemporaryDirectory() as root:
            (workspace := Path(root, "app")).mkdir()
            game = environment.start(item)
            game.write_starting_files(workspace)
            os.environ["APP"] = str(workspace)
            with chdir(workspace):
                PLAYERS[player](game_api.functions(game, game.act))
            outcome = game.grade(Verifier(SandboxPolicy(NATIVE), StopSignal(), workspace))
        found = json.loads(outcome.feedback)
        results.append((found["discoveries"], found["ndcg"], outcome.score))
    return [fmean(column) for column in zip(*results, strict=True)]


if __name__ == "__main__":
    for name in PLAYERS:
        figures = measure(name, int(sys.argv[1]) if sys.argv[1:] else 20)
        print("{}: {:.1f} discoveries, NDCG {:.2f}, passes {:.0%}".format(name, *figures))
