"""A folder of format 1 opens whole in every version. Never edit or regenerate format_1/.

It is a scripted Hex study that was ablated, diagnosed and audited at checkpoint 1, and was then
stopped by its budget in the middle of checkpoint 2.
"""

import json
import shutil
from pathlib import Path

import pytest

from plasticity.folder import Folder
from plasticity.manifest import read_manifest
from plasticity.runtime import opened
from tests.support.studies import cli_here, need, query, run_in_order, value

KEPT = Path(__file__).with_name("format_1")
ROWS = json.loads(KEPT.with_suffix(".json").read_text())


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(KEPT, tmp_path / "study")


def ledger(folder):
    return [json.loads(line) for line in (folder / "money/ledger.jsonl").read_text().splitlines()]


def test_every_view_has_its_rows_and_the_bill_is_the_ledgers(folder):
    assert {view: value(folder, f"SELECT count(*) FROM {view}") for view in ROWS} == ROWS
    billed = sum(entry.get("cost_usd") or 0 for entry in ledger(folder))
    assert value(folder, "SELECT billed_usd FROM runs") == pytest.approx(billed) and billed > 0
    assert json.loads(cli_here("status", folder, "--json").stdout)["stopped"].startswith("budget")
    assert json.loads(cli_here("report", folder, "--json").stdout)["runs"][0]["gain_interval"]


def test_it_resumes_without_paying_twice(folder):
    need("bwrap", "bubblewrap")
    before, games = ledger(folder), query(folder, "FROM games ORDER BY game_id")
    study = read_manifest(Folder(folder)).study.model_copy(update={"budget_usd": 10.0})
    with opened(folder, study) as runtime:
        run_in_order(runtime)
    assert value(folder, "SELECT checkpoints_completed FROM runs") == 3
    assert ledger(folder)[: len(before)] == before
    after = query(folder, "FROM games ORDER BY game_id")
    scores = [
        {(row["game_id"], row["score"], row["model_calls"]) for row in rows}
        for rows in (games, after)
    ]
    assert scores[0] < scores[1]
    last = "SELECT count(*) FROM calls WHERE checkpoint = 2"
    assert value(folder, last) == value(
        folder, "SELECT sum(model_calls) FROM games WHERE checkpoint = 2"
    )
