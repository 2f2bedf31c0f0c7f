"""Other users cannot enter a results folder, and it holds no value of a header."""

import stat
import subprocess
import sys

import pytest

import plasticity
from plasticity.api import experiments
from plasticity.config import variables
from plasticity.runtime.options import RunOptions
from plasticity.scripted.messages import Say
from plasticity.util import files
from tests.support.paired import ticket_study
from tests.support.studies import cli_here, value


@pytest.mark.parametrize(("before", "after"), [(0o755, 0o700), (0o2775, 0o2770)])
def test_a_folder_is_closed_unless_a_team_shares_it(tmp_path, before, after):
    tmp_path.chmod(before)
    files.private_folder(tmp_path)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == after


def test_a_written_out_header_is_sent_but_never_saved(tmp_path, provider, monkeypatch):
    secrets = {"headers": {"X-Key": "made-up-secret", "X-Team": "Partners"}}
    secrets["query"] = {"code": "another-secret", "api-version": "1"}
    study = ticket_study(tmp_path, provider.url, 30, {"train": 3, "id": 6}, model=secrets)
    provider.script = lambda prompt: Say("Partners")
    plasticity.run(study, out := tmp_path / "out")
    assert stat.S_IMODE(out.stat().st_mode) == 0o700
    assert value(out, "SELECT list(DISTINCT answer) FROM cases") == ["Partners"]
    # A later command is another process, which must find the values again.
    monkeypatch.setattr(variables, "_written_out", {})
    experiments.final(out, options=RunOptions(use_prefect=False))
    assert {headers["X-Key"] for headers in provider.headers} == {"made-up-secret"}
    assert all("code=another-secret" in path for path in provider.paths)
    cli_here("export", out, "--to", tmp_path / "agent")
    saved = [*out.rglob("*"), *(tmp_path / "agent").rglob("*")]
    assert not [path for path in saved if path.is_file() and b"-secret" in path.read_bytes()]
    script = [sys.executable, tmp_path / "agent/plasticity-export/answer.py", "atlas"]
    assert "PLASTICITY_VALUE_X_KEY" in subprocess.run(script, capture_output=True, text=True).stderr
