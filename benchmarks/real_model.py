"""Run the study that `init cases` writes with a real model, changing only the model and the sizes.

    python -m benchmarks.real_model FILE OUT --url URL --model NAME [--beside history playbook]

FILE is a spreadsheet of cases, or CLINC150's data_full.json, of which ten intents are used.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import tomlkit

import plasticity
from plasticity.util import files

# Every fifteenth intent in alphabetical order, with this many of its test and validation texts.
INTENT_STEP, TEXTS_FOR_EACH_INTENT = 15, 40
# A case is "fixed in form" if checkpoint 0 named no known answer and the last checkpoint was right.
GAINS = """
WITH pairs AS (
    SELECT run_id, item_id,
        any_value(score) FILTER (is_first) AS before,
        any_value(score) FILTER (is_last) AS after,
        any_value(answer_form) FILTER (is_first) AS form_before,
        any_value(answer_form) FILTER (is_last) AS form_after
    FROM held_out_cases GROUP BY ALL
)
SELECT run_id, count(*) AS cases, sum(before) AS before, sum(after) AS after,
    count_if(form_before = 'none') AS no_answer_before,
    count_if(form_before = 'none' AND after = 1) AS fixed_in_form,
    count_if(before = 1 AND form_before = 'bare') AS bare_before,
    count_if(after = 1 AND form_after = 'bare') AS bare_after
FROM pairs GROUP BY ALL ORDER BY run_id
"""


def clinc_cases(source: Path, target: Path) -> Path:
    data = json.loads(source.read_text())
    rows = data["test"] + data["val"]
    intents = sorted({intent for _, intent in rows})[::INTENT_STEP]
    texts = {name: [t for t, intent in rows if intent == name] for name in intents}
    files.write_rows(
        target,
        ({"text": t, "label": name} for name in texts for t in texts[name][:TEXTS_FOR_EACH_INTENT]),
    )
    return target


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "plasticity", *map(str, arguments)], check=True)


def write_study(given: argparse.Namespace, path: Path) -> None:
    cases = given.file
    if cases.name == "data_full.json":
        cases = clinc_cases(cases, given.out / "clinc10.jsonl")
    command("init", "cases", "--from", cases, "--out", path, "--model", "scripted")
    study = tomlkit.parse(path.read_text()).unwrap()
    study |= {"checkpoints": given.rounds, "concurrency": 1}
    study["environment"] |= {"train": given.train, "id": given.held_out}
    study["model"] = {
        **{"name": given.model, "base_url": given.url, "price": {"input": 0, "output": 0}},
        **{"temperature": 0, "max_output_tokens": 150, "timeout_s": 3600},
    }
    if given.beside:
        kinds = ["auto", *given.beside]
        study["conditions"] = {kind: {"learner": {"kind": kind}} for kind in kinds}
    path.write_text(tomlkit.dumps(study))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--beside", nargs="*", default=[])
    for name, size in (("--rounds", 1), ("--train", 36), ("--held-out", 60)):
        parser.add_argument(name, type=int, default=size)
    given = parser.parse_args()
    if not (study := given.out / "study.toml").exists():
        write_study(given, study)
    command("run", study, "--out", given.out / "results")
    for row in plasticity.query(given.out / "results", GAINS).iter_rows(named=True):
        print(row)


if __name__ == "__main__":
    main()
