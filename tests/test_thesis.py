"""Every experiment of the thesis runs, at its quick size."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.usefixtures("data_home")
def test_the_quick_run_writes_every_report_once(tmp_path):
    pytest.importorskip("matplotlib")
    command = [sys.executable, "-m", "bench.thesis", "--quick", "--out", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    assert len(list(tmp_path.glob("*.md"))) == 14
    assert len(list(tmp_path.glob("*.png"))) == 15

    written = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    subprocess.run([*command, "record", "hopfield"], cwd=ROOT, check=True)
    assert written == {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
