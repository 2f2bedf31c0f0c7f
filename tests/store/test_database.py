import shutil
import subprocess
import sys

import pytest

from plasticity.core.errors import BadInput
from plasticity.store import tables
from plasticity.store.database import reading
from plasticity.store.queries import user_rows
from tests.support.studies import query, run_in_order, value

HOLDER = (
    "import duckdb, sys; db = duckdb.connect(sys.argv[1], read_only={}); print(flush=True); input()"
)


def everything(folder):
    return {view: query(folder, f"FROM {view} ORDER BY ALL") for view in tables.CONFIGS}


def test_the_database_is_rebuilt_from_the_journals(finished, tmp_path):
    before = everything(finished)
    copy = shutil.copytree(finished, tmp_path / "a [copy] of it's")
    (copy / "study.duckdb").unlink()
    for rebuilt in (everything(copy), everything(copy)):
        assert repr(rebuilt["checkpoints"]) == repr(before["checkpoints"])
        assert {view: len(rows) for view, rows in rebuilt.items()} == {
            v: len(r) for v, r in before.items()
        }


def test_dollars_add_up(finished):
    billed = value(finished, "SELECT sum(cost_usd) FROM calls")
    assert value(finished, "SELECT sum(billed_usd) FROM runs") == pytest.approx(billed)
    by_episode = (
        "SELECT sum(usage.cost_usd) FROM (SELECT usage FROM games UNION ALL SELECT usage FROM"
        " reflections)"
    )
    assert value(finished, by_episode) == pytest.approx(billed)
    by_hand = (
        "SELECT sum(2 * input_tokens + 10 * output_tokens) / 1e6 FROM calls "
        "WHERE phase <> 'eval' AND checkpoint < 3"
    )
    at_the_last = "SELECT sum(learning_cost_usd) FROM checkpoints WHERE checkpoint = 3"
    assert value(finished, at_the_last) == pytest.approx(value(finished, by_hand))


def test_lineages_share_items_and_splits_do_not(finished):
    shared = query(
        finished,
        "SELECT count(*) n, count(DISTINCT (split, checkpoint)) uses FROM games GROUP BY item_id",
    )
    assert all(row == {"n": 2, "uses": 1} for row in shared)
    assert len(shared) == value(finished, "SELECT count(*) FROM openings") == 52


@pytest.mark.parametrize("read_only", [True, False])
def test_another_process_that_holds_the_file_stops_nothing(open_study, read_only):
    runtime = open_study()
    assert value(runtime.folder.root, "SELECT count(*) FROM games") == 0
    command = [sys.executable, "-c", HOLDER.format(read_only), runtime.folder.database]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        run_in_order(runtime)
        assert value(runtime.folder.root, "SELECT count(*) FROM games") == 8
        holder.communicate(b"\n")
    assert value(runtime.folder.root, "SELECT count(*) FROM games") == 8


def test_a_user_s_query_gets_real_objects_and_cannot_write(finished):
    with reading(finished) as db:
        _, [[messages]] = user_rows(db, "SELECT messages FROM reflections LIMIT 1")
        assert "command" in messages[2]["tool_calls"][0]["args"]
        with pytest.raises(BadInput, match="read-only"):
            user_rows(db, "DELETE FROM landed.episodes")
        with pytest.raises(BadInput, match=r"The views are: .*games"):
            user_rows(db, "FROM gmes")


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "study.json").write_text('{"format_version": 2}')
    with pytest.raises(BadInput, match="Upgrade"):
        query(tmp_path, "FROM runs")
