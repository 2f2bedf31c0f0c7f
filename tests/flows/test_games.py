"""Each game from `init`, against its real program."""

import json
import subprocess
import sys
import tomllib

import pytest

from tests.support.studies import cli, cli_here, need, query, table, write

pytestmark = pytest.mark.slow

SMALL = {"train": 1, "id": 1, "ood": 1, "baseline_multiple": 1}
CHANGES = {
    "hex": SMALL | {"size": 5, "ood_levels": [100_000]},
    "go": SMALL | {"ood_handicap": 10, "held_out": "fixed"},
    "chess": SMALL | {"max_plies": 20},
    "nethack": {"train": 2, "max_keys": 40},
}


def test_all_four_run_and_one_report_combines_the_board_games(tmp_path):
    need("gnugo", "gnugo")
    need("stockfish", "stockfish")
    for kind, changes in CHANGES.items():
        cli_here("init", kind, "--out", tmp_path / f"{kind}.toml")
        study = tomllib.loads((tmp_path / f"{kind}.toml").read_text())
        study |= {
            "checkpoints": 1,
            "measure": "every",
            "model": {"name": "scripted"},
            "environment": study["environment"] | changes,
        }
        cli("run", write(tmp_path / f"{kind}.toml", study), "--out", tmp_path / kind)
        games = query(tmp_path / kind, "FROM games")
        assert len(games) == (4 if kind == "nethack" else 6)
        assert all(game["end_reason"] == "finished" and game["moves"] for game in games)
    found = json.loads(cli_here("report", *(tmp_path / kind for kind in CHANGES), "--json").stdout)
    assert len(found["runs"]) == 4 and [c["games"] for c in found["combined"]] == [
        ["chess", "go", "hex"]
    ]
    page = (tmp_path / "hex" / "report.html").read_text()
    assert "Across games" in page and '"frames": []' not in page
    cli_here("report", tmp_path / "go", tmp_path / "chess", "--games", tmp_path / "records")
    assert [
        len(list((tmp_path / "records").rglob(f"*.{suffix}"))) for suffix in ("sgf", "pgn")
    ] == [6, 6]


def test_a_third_party_s_environment(tmp_path, request):
    example = request.config.rootpath / "examples" / "nim"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", tmp_path / "site", example],
        check=True,
    )
    study = write(
        tmp_path / "s.toml", table(environment={"kind": "nim", "train": 2, "id": 2, "ood": 0})
    )
    cli("run", study, "--out", tmp_path / "out", env={"PYTHONPATH": str(tmp_path / "site")})
    games = query(tmp_path / "out", "FROM games")
    assert len(games) == 8 and "left" in games[0]["diagnostics"][0]["details"]
    # Its results can be read where the package is not installed.
    assert "at checkpoint 1" in cli_here("report", tmp_path / "out").stdout
