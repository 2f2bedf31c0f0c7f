"""What the speed benchmarks share: a fake model that notes the time, and a timed study."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from plasticity.config.loader import parse_study
from plasticity.core.terms import CHECKPOINT_SPLITS, Checkpoint
from plasticity.flows import server
from plasticity.runtime.context import open_runtime
from plasticity.scripted import learner
from plasticity.scripted.messages import call
from tests.support.studies import COMMAND, write


@dataclass
class Timing:
    """Seconds before the first call, from it to the last, and after that."""

    before: float
    calling: float
    after: float
    calls: int
    cpu_s: float


@contextmanager
def own_home():
    """A temporary folder with its own Prefect server, which is up before anything is timed."""
    with tempfile.TemporaryDirectory() as home:
        for name in [name for name in os.environ if name.startswith("PREFECT_")]:
            del os.environ[name]
        os.environ["PREFECT_HOME"] = home
        server.connect(server.launch())
        try:
            yield Path(home)
        finally:
            server.stop()


def one_move_a_call(prompt):
    if "submit_action" not in prompt.tools:
        return learner.respond(prompt)
    legal = re.findall(r"Legal actions: (.*)", prompt.said[-1])[-1].split()
    return call("submit_action", action=legal[len(legal) // 2])


def timed(provider, command, **options):
    """The fake runs in this process, so that the command has its own interpreter."""
    for kept in (provider.times, provider.bodies, provider.prompts, provider.headers):
        kept.clear()
    began, cpu = time.time(), psutil.Process().cpu_times()
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    ended, times, spent = time.time(), provider.times, psutil.Process().cpu_times()
    cpu_s = spent.children_user + spent.children_system - cpu.children_user - cpu.children_system
    return Timing(times[0] - began, times[-1] - times[0], ended - times[-1], len(times), cpu_s)


def timed_study(provider, out, table):
    return timed(provider, [*COMMAND, "run", write(out.with_suffix(".toml"), table), "--out", out])


def draw_first(out, table):
    """Openings are drawn once for all lineages, so they are timed apart, and kept for next time."""
    with open_runtime(out, parse_study(table)) as runtime:
        count, began = runtime.environment.train + runtime.environment.id, time.time()
        if not (kept := Path(".venv/openings", str(count))).exists():
            for split in CHECKPOINT_SPLITS:
                runtime.draws.at(Checkpoint("", 0), split)
            print(f"Drawing {count} openings took {time.time() - began:.0f} s", flush=True)
            shutil.copytree(out / "items", kept)
        shutil.copytree(kept, out / "items", dirs_exist_ok=True)
