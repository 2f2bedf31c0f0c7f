"""The examples, with the real packages that they show."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import plasticity
from plasticity.core.user_code import load
from plasticity.flows import server
from plasticity.testing import EnvironmentSuite
from tests.support.harnesses import ROOT
from tests.support.studies import need_package

pytestmark = pytest.mark.slow


@pytest.fixture
def examples(tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path / "mem0"))
    return shutil.copytree(ROOT / "examples", tmp_path / "examples")


def test_openai_agents_learns_through_the_gateway(examples):
    need_package("agents")
    study = examples / "own_agent/study.toml"
    study.write_text(study.read_text().replace('= "agent.py', '= "openai_agent.py'))
    result = plasticity.run(study, examples / "out")
    assert result.verdicts["verdict"].item() == "learned" and not result.unmetered_episodes


def test_mem0_learns_and_its_embeddings_are_billed(examples):
    need_package("mem0")
    result = plasticity.run(examples / "learners/memory.toml", examples / "out")
    assert result.verdicts["verdict"].item() == "learned"
    embedded = (
        "SELECT phase, count(*) FROM calls WHERE output_tokens = 0 AND cost_usd > 0 GROUP BY 1"
    )
    assert dict(result.query(embedded).rows()) == {"reflect": 40, "train": 40, "eval": 60}


def test_mem0_uses_the_gateway_whatever_keys_are_set(examples, provider, monkeypatch):
    need_package("mem0")
    monkeypatch.setenv("OPENROUTER_API_KEY", "made-up-key")
    monkeypatch.setenv("OPENROUTER_API_BASE", provider.url)
    [learner] = (path for path in examples.glob("learners/*.py") if "mem0" in path.read_text())
    learner.write_text(learner.read_text().replace("infer=False", "infer=True"))
    result = plasticity.run(examples / "learners/memory.toml", examples / "out")
    asked = "SELECT count(*) FROM calls WHERE phase = 'reflect' AND output_tokens > 0"
    assert result.query(asked).item() and not provider.bodies


def test_the_gymnasium_study_runs(examples):
    need_package("gymnasium")
    assert plasticity.run(examples / "gymnasium/study.toml", examples / "out").finished


class TestFrozenLake(EnvironmentSuite):
    def environment(self):
        need_package("gymnasium")
        return load(f"{ROOT}/examples/gymnasium/frozen_lake.py:FrozenLake", "")(train=2, id=2)


def test_the_notebook_runs(examples):
    need_package("nbclient")
    import nbclient
    import nbformat

    notebook = nbformat.read(examples / "tour.ipynb", as_version=4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": examples}}).execute()
    shown = str([output for cell in notebook.cells for output in cell.get("outputs", [])])
    assert "image/png" in shown and "is better than" in shown


def test_a_server_that_python_asked_for_records_the_run_and_is_stopped(examples, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(examples / "prefect"))
    script = (
        "import asyncio, plasticity\n"
        "async def main():\n"
        "    assert plasticity.run('gymnasium/study.toml', 'out', prefect=True).finished\n"
        "asyncio.run(main())"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=examples, capture_output=True)
    assert done.returncode == 0 and b"never awaited" not in done.stderr, done.stderr
    assert server.recorded() and not server.recorded().process()
    with closing(sqlite3.connect(server.home() / "prefect.db")) as db:
        played = db.execute("SELECT count(*) FROM task_run WHERE name LIKE 'play-%'").fetchone()
    assert played == (len(list(examples.glob("out/lineages/*/journals/*_g[0-9]*"))),)
    assert played[0] > 2 * (4 + 8)  # The closing test follows the curve.
