"""A few whole texts pin the wording. To accept a new wording, run with UPDATE_SNAPSHOTS=1."""

import os
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "snapshots"


def assert_snapshot(name, text):
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (FOLDER / f"{name}.txt").write_text(f"{text}\n")
    assert f"{text}\n" == (FOLDER / f"{name}.txt").read_text()
