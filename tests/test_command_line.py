import re
import struct
import subprocess
import sys

import numpy as np
import pytest

from boltzcore.__main__ import _main
from boltzcore.datasets._mnist import FILES


def accuracies(output):
    """The training and test accuracy of each model, in per cent."""
    rows = re.findall(r"^(\w+) +([\d.]+)% +([\d.]+)% +[\d.]+ s +[\d.]+ s$", output, re.M)
    assert [row[0] for row in rows] == ["RBMClassifier", "LogisticRegression"]
    return np.array([row[1:] for row in rows], float)


def test_without_arguments_it_classifies_the_bundled_digits(tmp_path):
    command = [sys.executable, "-m", "boltzcore"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    ours, regression = accuracies(result.stdout)[:, 1]
    assert ours > regression - 0.7 > 90  # one standard error of 450 test images
    assert "RBMClassifier: 100%" in result.stderr and "Warning" not in result.stderr


@pytest.mark.parametrize("data", ["mnist", "fashion-mnist", "./own"])
def test_idx_files_by_name_or_folder(data, tmp_path, monkeypatch, capsys):
    labels = np.arange(4, dtype=np.uint8) % 2
    images = np.zeros((4, 9, 9), np.uint8)
    images[labels == 0, 4], images[labels == 1, :, 4] = 255, 255
    (tmp_path / data).mkdir()
    for name, array in zip(FILES, [images, labels, images, 1 - labels], strict=True):
        header = struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape)
        (tmp_path / data / name.removesuffix(".gz")).write_bytes(header + array.tobytes())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BOLTZCORE_DATA", str(tmp_path))
    _main(["--data", data, "--threads", "1", "--seed", "3"])
    assert accuracies(capsys.readouterr().out).tolist() == [[100, 0], [100, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "minst"], "--data must be digits, mnist, fashion-mnist or a folder"),
        (["--data", "."], "must hold train-images-idx3-ubyte.gz"),
        (["--threads", "0"], "--threads must be"),
        (["--seed", "-1"], "--seed must be"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="1"):
        _main(arguments)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
