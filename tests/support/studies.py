"""Small studies, run through the real command or, where Prefect is beside the point, without it."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from unittest import mock

import httpx
import pytest

from plasticity.cli import main
from plasticity.core.errors import Fault
from plasticity.flows import server
from plasticity.learning import advisers, reflector
from plasticity.learning import checkpoint as checkpoints
from plasticity.learning.selection import decision
from plasticity.play import episode as actor
from plasticity.storage import rounds
from plasticity.store import tables
from plasticity.store.database import reading
from tests.support.provider import PRICE

COMMAND = [sys.executable, "-m", "plasticity"]
RUN = "hex_main_1"


def table(url=None, **changes):
    """A tiny Hex study. A dictionary among the changes updates that table."""
    model = {"name": "acme/fake", "base_url": url, "price": PRICE, "max_output_tokens": 4000}
    study = {
        "budget_usd": 10,
        "checkpoints": 1,
        "concurrency": 2,
        "environment": {"kind": "hex", "train": 2, "id": 2, "ood": 0, "levels": [100]},
        "model": model if url else {"name": "scripted"},
    }
    for key, value in changes.items():
        replaces = not isinstance(value, dict) or "kind" in value
        study[key] = value if replaces else study.get(key, {}) | value
    return study


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k} = {toml(v)}" for k, v in value.items() if v is not None) + "}"
    return json.dumps(value)


def write(path, study):
    path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in study.items()))
    return path


def cli(*arguments, status=0, env=None, cwd=None):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def cli_here(*arguments, status=0, env=None, cwd="."):
    """Like `cli`, without the seconds that a new process takes. Not for commands that run flows."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["plasticity", *map(str, arguments)]),
        mock.patch.dict(os.environ, env or {}),
        chdir(cwd),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    assert ended.value.code == status, out.getvalue() + err.getvalue()
    return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())


def query(folder, sql):
    with reading(folder) as db:
        return tables.rows(db, sql)


def value(folder, sql):
    [row] = query(folder, sql)
    return next(iter(row.values()))


def run_in_order(runtime):
    """The flow's steps, one after the other."""
    for run_id in runtime.study.runs():
        reflector.begin_lineage(runtime, run_id)
        for checkpoint in range(runtime.study.checkpoints + 1):
            for split in checkpoints.SPLITS:
                for episode in runtime.draws.episodes(run_id, checkpoint, split):
                    with suppress(Fault):
                        actor.play(runtime, episode)
                checkpoints.refuse_outage(runtime, run_id, checkpoint, split)
            checkpoints.close(runtime, run_id, checkpoint)
            if not checkpoints.is_reflected(runtime, run_id, checkpoint):
                learn(runtime, run_id, checkpoint)


def learn(runtime, run_id, checkpoint):
    def play_all(trials):
        for trial in trials:
            with suppress(Fault):
                actor.play(runtime, trial)

    condition = runtime.study.condition_of(run_id)
    for role in filter(condition.selection.has, ("analyst", "planner")):
        advisers.consult(runtime, run_id, checkpoint, role)
    for attempt in range(1, condition.reflection.max_attempts + 1):
        reflector.reflect(runtime, run_id, checkpoint, attempt)
        if reflector.validate(runtime, run_id, checkpoint, attempt):
            break
    if not checkpoints.is_reflected(runtime, run_id, checkpoint):
        rounds.save(
            runtime.folder, decided := decision.decide(runtime, run_id, checkpoint, play_all)
        )
        reflector.advance(runtime, run_id, checkpoint, decided.kept)


def need(program, package, installer="sudo apt-get install"):
    """A missing program fails in CI. Elsewhere the test is skipped."""
    found = shutil.which(program, path=f"{os.environ['PATH']}:/usr/games")
    if not found:
        message = f"{program} is missing. Install it with: {installer} {package}"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)
    return found


def tickets(path, count=60, marked=False):
    """Made-up cases. The word "atlas" or "voucher" decides the team, or else it is Billing."""
    kinds = [("atlas", "Partners"), ("voucher", "Fraud"), ("other", "Billing")]
    lines = ["id,text,label"]
    for n in range(count):
        word, team = kinds[n % 3]
        lines.append(f"{n:03},{word} {f'MARK{n:03}X' if marked else n},{team}")
    path.write_text("\n".join(lines) + "\n")
    return {"kind": "cases", "file": str(path), "input": "text", "label": "label"}


def files_in(root, texts):
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def task_folder(root, changes=None, count=3):
    """Made-up tasks, each solved by `cp given answer`."""
    verifier = (
        "cmp given answer && echo 1 > /logs/verifier/reward.txt || echo 0 >"
        " $LOGS/verifier/reward.txt"
    )
    for n in range(count):
        usual = {
            "instruction.md": f"Copy {n}.",
            "environment/given": str(n),
            "tests/test.sh": verifier,
        }
        files_in(root / "tasks" / f"t{n}", usual | (changes or {}))
    return {"kind": "tasks", "folder": str(root / "tasks")}


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return result


def prefect(kind, **filters):
    return httpx.post(f"{server.recorded().api_url}/{kind}/filter", json=filters, timeout=60).json()
