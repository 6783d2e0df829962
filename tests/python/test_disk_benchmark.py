"""`./run bench-disk` reads the command line's JSON, and is too long to run with each change."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT


@pytest.mark.parametrize(
    ("experiment", "last_row"),
    [
        ("budget", "scores and embeddings"),
        ("epochs", "regroup epoch"),
        ("partitioners", "edges cut"),
    ],
)
def test_an_experiment_runs_to_its_last_row(experiment, last_row, tmp_path):
    places = ["--bin", Path(sys.executable).parent, "--work", tmp_path]
    script = [sys.executable, "-B", ROOT / "bench/out_of_core.py"]
    words = [*script, *places, "--nodes", "4096", "--only", experiment]
    result = subprocess.run(words, capture_output=True, text=True, timeout=240, check=False)
    if "is O_DIRECT refused here?" in result.stderr:
        pytest.skip("this file system reads through the page cache")
    assert result.returncode == 0, result.stderr
    assert f"\n| {last_row}" in result.stdout
