import numpy as np
import pytest

import spin_oracle as oracle
from boltzcore.datasets import read_gset

TEXT = "4 4\n1 2 1\n2 3 2.5\n3 1 1\n4 1 -1\n"
EDGES = [(0, 1, 1), (1, 2, 2.5), (2, 0, 1), (3, 0, -1)]


def read(tmp_path, content):
    path = tmp_path / "graph"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_gset(path)


def cuts(model, energies):
    return -model.couplings.sum() / 4 - energies / 2


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.rstrip(),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        "\ufeff" + TEXT,
        "\n" + TEXT.replace("\n", " \n\t\n"),
        TEXT.replace(" ", "\t"),
        TEXT.replace("4 4", "4 5").replace("2 3 2.5", "2 3 2\n3 2 5e-1"),
    ],
)
def test_energies_give_the_cuts(tmp_path, text):
    model, spins = read(tmp_path, text), oracle.all_spins(4)
    expected = sum(weight * (spins[:, i] != spins[:, j]) for i, j, weight in EDGES)
    np.testing.assert_allclose(cuts(model, model.energy(spins)), expected)


def test_a_graph_may_have_no_edges(tmp_path):
    assert read(tmp_path, "3 0\n").n_spins == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1 .*two integers"),
        ("1 2 1\n", "line 1 .*two integers"),
        (b"\x1f\x8b\x08\xff", "damaged or truncated gzip"),
        ("0 0\n", "line 1 .*vertices must be from 1"),
        ("2 -1\n", "line 1 .*negative"),
        ("999999999999 1\n1 2 1\n", "line 1 .*vertices must be from 1"),
        ("\n999999999999 999999999999\n1 2 1\n", "line 2 .*more edges than the file's 1"),
        ("2 1\n1 2 1\n\n2 1 1\n", "line 4 .*one more"),
        ("2 1\n1 2\n", "line 2 .*two vertex numbers and a weight"),
        ("2 1\n1 2 0,5\n", "line 2 .*'1 2 0,5'"),
        ("2 1\n0 1 1\n", "line 2 .*from 1 to 2"),
        ("2 1\n1 3 1\n", "line 2 .*from 1 to 2"),
        ("2 1\n2 2 1\n", "line 2 .*different"),
        ("2 1\n1 2 nan\n", "line 2 .*finite"),
        ("2 1\n1 2 1e999\n", "line 2 .*finite"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_annealing_finds_the_best_known_cut_of_g1(data_home):
    model = read_gset(data_home / "gset" / "G1")
    assert cuts(model, model.anneal(64, n_sweeps=3000, random_state=0).energies[0]) == 11624
