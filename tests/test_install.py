"""The product, installed outside its checkout."""

import os
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works(tmp_path, request, source):
    def run(*command, **options):
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    root = request.config.rootpath
    package = f"git+{root.as_uri()}"
    if source == "wheel":
        # The wheel is built from the sdist, so this tests both.
        run(sys.executable, "-m", "build", "--outdir", tmp_path, root)
        [package] = tmp_path.glob("*.whl")
    # The dependencies are the ones here. Installing them again would only test pip.
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", "site", package)
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    where = "import plasticity.flows as f; print(f.__file__)"
    assert run(sys.executable, "-c", where, env=env).stdout.startswith(str(tmp_path))
    command = tmp_path / "site" / "bin" / "plasticity"
    if source == "git":
        # The same files as the wheel's, so a part that needs the SQL and the templates will do.
        shutil.copytree(root / "tests/release/format_1", tmp_path / "old")
        assert "hex_main_1" in run(command, "report", "old", "--json", env=env).stdout
        return
    done = run(command, "demo", env=env)
    assert (
        '"learner" learned' in done.stdout and '"control" shows no reliable change' in done.stdout
    )
    assert not any(noise in done.stderr for noise in ("Traceback", "Warning", "WARNING")), (
        done.stderr
    )
    assert (tmp_path / "results" / "demo" / "report.html").exists()
