"""Eight prompts on 300 cases, here and in two other tools, against one mock.

    python -m benchmarks.many_prompts INSPECT PROMPTFOO OUT

The first two arguments are those tools' programs. OUT keeps the results that each one writes.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.verdict import OTHERS, wins
from plasticity.scripted.messages import Say
from plasticity.util import files
from tests.support.provider import Answer, Provider
from tests.support.studies import COMMAND, table, write

CASES, CONCURRENCY, DELAY_S = 300, 8, 0.1
# The first prompt is the baseline, and the second gains 10 points.
RIGHT = wins(np.random.default_rng(0), 0.7 + np.array([0, 0.10, *OTHERS[:6]]), CASES, 0.9)
PROMPTS = [f"Prompt {n}: answer yes or no." for n in range(len(RIGHT))]
LABELS = ["yes", "no"] * (CASES // 2)
INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate, system_message

def sorting(prompt):
    steps = [system_message(prompt), generate()]
    return Task(json_dataset("cases.jsonl"), solver=steps, scorer=match())
""" + "".join(
    f"\n@task\ndef prompt{n}():\n    return sorting({p!r})\n" for n, p in enumerate(PROMPTS)
)


def reply(prompt) -> Answer:
    text = f"{prompt.system} {prompt.said[-1]}"
    variant, case = (int(re.search(rf"{word} (\d+)", text)[1]) for word in ("Prompt", "Case"))
    return Answer(Say(LABELS[case if RIGHT[variant, case] else case - 1]), delay_s=DELAY_S)


def commands(home: Path, url: str, inspect: str, promptfoo: str) -> dict[str, list[str]]:
    cases = [{"id": n + 1, "input": f"Case {n}", "target": t} for n, t in enumerate(LABELS)]
    files.write_rows(home / "cases.jsonl", cases)
    for number, prompt in enumerate(PROMPTS):
        (home / f"{number}.md").write_text(prompt)
    environment = {"kind": "cases", "file": "cases.jsonl", "label": "target", "final": 0}
    study = table(url, environment=environment, actor={"tools": False}, concurrency=CONCURRENCY)
    write(home / "study.toml", study)
    (home / "sorting.py").write_text(INSPECT_TASK)
    configuration = {
        "prompts": [f"{prompt} {{{{input}}}}" for prompt in PROMPTS],
        "providers": [{"id": "openai:chat:mock", "config": {"apiBaseUrl": url}}],
        "tests": [
            {"vars": {"input": c["input"]}, "assert": [{"type": "equals", "value": c["target"]}]}
            for c in cases
        ],
    }
    (home / "promptfooconfig.json").write_text(json.dumps(configuration))
    at_once, prompts = str(CONCURRENCY), [f"{n}.md" for n in range(len(PROMPTS))]
    return {
        "Plasticity": [*COMMAND, "compare", "study.toml", *prompts, "--out", "ours"],
        "Inspect AI": [
            *(inspect, "eval", "sorting.py", "--model", "openai-api/mock/mock"),
            *("--max-connections", at_once, "--display", "none"),
        ],
        "promptfoo": [promptfoo, "eval", "-j", at_once, "--no-table", "-o", "promptfoo.json"],
    }


def main(inspect: str, promptfoo: str, home: Path) -> None:
    home.mkdir(parents=True)
    with Provider(reply) as provider:
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "MOCK_BASE_URL": provider.url}
        env |= {"MOCK_API_KEY": "none", "OPENAI_API_KEY": "none"}
        env |= {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "SHARING")}
        for name, command in commands(home, provider.url, inspect, promptfoo).items():
            began, calls = time.monotonic(), len(provider.charges)
            done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True)
            seconds, calls = time.monotonic() - began, len(provider.charges) - calls
            print(f"| {name} | {calls:,} | {seconds:.0f} s |", flush=True)
            # promptfoo exits with 100 if any case fails.
            assert done.returncode in (0, 100), done.stderr


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]).resolve())
