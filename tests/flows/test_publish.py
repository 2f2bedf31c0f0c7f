"""The real huggingface_hub client, through the command line, against a Hub on loopback."""

import json
import shutil

import pytest

from tests.support.hub import REPO, Hub
from tests.support.studies import cli, cli_here

pytestmark = pytest.mark.slow


def test_publish_through_mishaps_then_again_then_import(finished, tmp_path):
    with Hub() as hub:
        env = hub.env | {"HF_HOME": str(tmp_path / "hf")}
        assert (
            "HF_TOKEN"
            in cli("publish", finished, REPO, env=env | {"HF_TOKEN": ""}, status=2).stderr
        )
        hub.files["mine.txt"] = hub.files["data/games/mine.txt"] = b"the owner's"
        hub.mishaps = ["limit", None, "drop", None, "deny"]
        assert "The Hub refused" in cli("publish", finished, REPO, env=env, status=2).stderr
        assert hub.created.get("private") or hub.created["visibility"] == "private"
        assert "README.md" not in hub.files
        there, hub.commits = set(hub.files), []
        cli("publish", finished, REPO, env=env)
        assert hub.commits and not there & {path for commit in hub.commits for path in commit}

        cli_here("publish", finished, REPO, "--dry-run", tmp_path / "dry")
        dry = {
            p.relative_to(tmp_path / "dry").as_posix(): p.read_bytes()
            for p in (tmp_path / "dry").rglob("*.*")
        }
        assert dry == {path: content for path, content in hub.files.items() if "mine" not in path}
        hub.commits = []
        assert "Files sent: 0" in cli("publish", finished, REPO, env=env).stdout and not hub.commits

        cli("import", REPO, "--out", tmp_path / "back", env=env)
        ours, theirs = (
            json.loads(cli_here("report", f, "--json").stdout)
            for f in (finished, tmp_path / "back")
        )
        assert ours["runs"] == theirs["runs"]

        smaller = shutil.copytree(finished, tmp_path / "smaller")
        (smaller / "study.duckdb").unlink()
        next(smaller.glob("lineages/hex_main_1/journals/checkpoint_003_train_g04*")).unlink()
        cli("publish", smaller, REPO, env=env)
        assert len(hub.files) == len(dry) + 2 - 1 and "data/games/mine.txt" in hub.files
        assert not any("hex_control_1" in path for commit in hub.commits for path in commit)
