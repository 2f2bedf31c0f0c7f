"""Hard kills and failing calls, beside an undisturbed run: python -m benchmarks.chaos [KILLS]"""

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from plasticity.scripted import learner
from plasticity.scripted.messages import call
from tests.support.provider import Answer, Provider, Raw
from tests.support.studies import COMMAND, cli, prefect, query, table, write

CONCURRENCY = 4
FAILING = 0.2
RESULTS = "SELECT run_id, game_id, moves, score, end_reason FROM games ORDER BY run_id, game_id"
# The player lives in the interpreter between calls, and plays three moves in each.
SET_UP = """
import os, random
def turn():
    for _ in range(3):
        if not get_state()["over"]:
            submit_action(pick(get_state()))
def pick(state):
    if not os.path.exists(os.environ["INVENTORY"] + "/tools/player.py"):
        return random.Random(view()).choice(state["legal_actions"])
    stone = "X" if state["you"] == "red" else "O"
    cell = load_python("tools/player.py").choose("".join(state["board"]), stone)
    return "abcdef"[cell % 6] + str(cell // 6 + 1)
"""


def stateful(prompt):
    if "submit_action" not in prompt.tools:
        return learner.respond(prompt)
    lost = len(prompt.said) == 1 or "state was lost" in prompt.said[-1]
    return call("python", code=SET_UP + "turn()" if lost else "turn()")


class Faults:
    def __init__(self, rng):
        self.rng, self.lock, self.counts = rng, threading.Lock(), Counter()

    def __call__(self, prompt):
        with self.lock:
            failing, kind, delay = (
                self.rng.random() < FAILING,
                self.rng.randrange(7),
                self.rng.random(),
            )
        good = Answer(stateful(prompt), delay_s=delay / 10)
        self.counts["failed" if failing else "answered"] += 1
        failures = [
            *(replace(good, breaks=how) for how in ("cut", "error", "drop")),
            Raw(429, {"error": "slow down"}, {"Retry-After": "0.1"}),
            Raw(500, b"<html>Internal error</html>"),
            Raw(200, {"error": {"code": 502, "message": "upstream"}}),
            Raw(200, {"choices": []}),
        ]
        return failures[kind] if failing else good


@dataclass
class Measured:
    figures: dict
    problems: list


def kill_once(arguments, provider, rng):
    """Kill at a random moment soon after the run's first call. Says whether it was still going."""
    before = len(provider.bodies)
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        while len(provider.bodies) == before and run.poll() is None:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.5))
        going = run.poll() is None
        run.kill()
    return going


def left_running(out):
    unfinished = {"state": {"type": {"any_": ["RUNNING", "PENDING"]}}}
    runs = prefect("flow_runs", flow_runs=unfinished)
    return [run["name"] for run in runs if str(out) in run["parameters"].values()]


def measure(root, kills, checkpoints):
    rng = random.Random(1)

    def arguments(provider, out, budget):
        sizes = {"train": 6, "id": 12}
        study = table(
            provider.url,
            checkpoints=checkpoints,
            concurrency=CONCURRENCY,
            budget_usd=budget,
            environment=sizes,
        )
        return ["run", write(root / f"{out}.toml", study), "--out", root / out]

    with Provider(stateful) as calm:
        cli(*arguments(calm, "calm", 1000))
    faults = Faults(random.Random(2))
    with Provider(faults) as stormy:
        # The first cap is met in mid-storm. The second leaves room to finish.
        cap = sum(calm.charges) / 2
        killed = int(kill_once(arguments(stormy, "storm", cap), stormy, rng))
        cli(*arguments(stormy, "storm", cap), status=3)
        billed_at_cap = sum(stormy.charges)
        while killed < kills and kill_once(arguments(stormy, "storm", 1000), stormy, rng):
            killed += 1
        cli(*arguments(stormy, "storm", 1000))
    calls = query(root / "storm", "FROM calls")
    known = Counter(round(row["cost_usd"], 9) for row in calls if row["cost_usd"])
    charged = Counter(round(charge, 9) for charge in stormy.charges)
    unknown = [row["reserved_usd"] for row in calls if row["cost_usd"] is None]
    unexplained = list((charged - known).elements())
    kept = sum(row["status"] == "answered" for row in calls)
    in_flight = sum(row["status"] == "unanswered" for row in calls)
    lost = faults.counts["answered"] - kept
    inventories = "FROM inventories ORDER BY ALL"
    checks = {
        "the run ended before all kills": killed == kills,
        "games or scores differ": query(root / "calm", RESULTS) == query(root / "storm", RESULTS),
        "inventories differ": query(root / "calm", inventories)
        == query(root / "storm", inventories),
        "more was repeated than was in flight": lost <= in_flight <= killed * CONCURRENCY,
        "Prefect shows a killed run as running": not left_running(root / "storm"),
        "the cap was passed": billed_at_cap <= cap,
        "the ledger has a charge that the server lacks": not known - charged,
        "the ledger misses part of the bill": len(unexplained) <= len(unknown)
        and max(unexplained, default=0) <= min(unknown, default=0),
    }
    figures = {
        "kills": killed,
        "games": len(query(root / "storm", RESULTS)),
        "calls undisturbed": len(calm.bodies),
        "calls in the storm": dict(faults.counts),
        "replies lost to kills": lost,
        "first cap, and the bill there": (round(cap, 3), round(billed_at_cap, 3)),
        "the server's bill": round(sum(stormy.charges), 3),
        "the ledger, known": round(sum(known.elements()), 3),
        "the ledger, possibly billed": round(sum(unknown), 3),
    }
    return Measured(figures, [problem for problem, passed in checks.items() if not passed])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PREFECT_HOME"] = folder
        wanted = int(sys.argv[1]) if sys.argv[1:] else 100
        try:
            measured = measure(Path(folder), wanted, checkpoints=max(wanted // 8, 1))
        finally:
            cli("ui", "--stop")
    print(*(f"{name}: {figure}" for name, figure in measured.figures.items()), sep="\n")
    sys.exit("; ".join(measured.problems) or None)
