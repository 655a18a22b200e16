import gzip

import numpy as np
import pytest

import spin_oracle as oracle
from boltzcore.datasets import read_gset, read_qubo

Q = np.array([[-3, 4, 0], [0, 0, -5], [0, 0, 1.5]])
BIQ_MAC = "3 4\n1 1 -3\n1 2 2\n2 3 -2.5\n3 3 1.5\n"
NEGATED = "3 4\n1 1 3\n1 2 -2\n2 3 2.5\n3 3 -1.5\n"
COO = "0 0 -3\n2 2 1.5\n0 1 4\n1 2 -5\n"
FILES = {
    "biq mac": BIQ_MAC,
    "lower triangle": BIQ_MAC.replace("1 2 2", "2 1 2").replace("2 3 -", "3 2 -"),
    "or-library": "1\n" + NEGATED,
    "qbsolv": "c a comment\np qubo 0 3 2 2\nc---\n" + COO,
    "coo": COO,
    "coo with a header": "# vartype=BINARY\n" + COO,
    "coo with repeats": COO.replace("0 1 4", "0 1 1\n1 0 2\n0 1 1"),
}
SAVED = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n ")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "comments": lambda text: ("# é\n" + text.replace("\n", " # x\nc y\n")).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def write(tmp_path, content):
    path = tmp_path / "problem"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_is(model, Q):
    spins = oracle.all_spins(len(Q))
    x = (spins + 1) / 2
    np.testing.assert_array_equal(model.objective(spins), np.einsum("ri,ij,rj->r", x, Q, x))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("saved", SAVED)
def test_each_format_counts_its_entries(tmp_path, name, saved):
    assert_is(read_qubo(write(tmp_path, SAVED[saved](FILES[name]))), Q)


@pytest.mark.parametrize("saved", SAVED)
def test_graphs_may_be_saved_in_the_same_ways(tmp_path, saved):
    assert read_gset(write(tmp_path, SAVED[saved]("2 1\n1 2 3\n"))).couplings[0, 1] == -3


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(tmp_path, COO)
    assert_is(read_qubo("~/problem"), Q)


def test_one_of_several_problems_is_chosen(tmp_path):
    path = write(tmp_path, "2\n" + NEGATED + BIQ_MAC)
    assert_is(read_qubo(path, problem=1), Q)
    assert_is(read_qubo(path, problem=2), -Q)
    for problem in (None, 3):
        with pytest.raises(ValueError, match="choose one with problem=, from 1 to 2"):
            read_qubo(path, problem=problem)
    with pytest.raises(ValueError, match="problem must"):
        read_qubo(path, problem=0)
    with pytest.raises(ValueError, match=r"line 1 .*more problems .* file's 1"):
        read_qubo(write(tmp_path, "2\n" + NEGATED), problem=1)
    with pytest.raises(ValueError, match="holds one problem"):
        read_qubo(write(tmp_path, BIQ_MAC), problem=2)


def test_a_file_given_to_the_wrong_reader_points_to_the_other(tmp_path):
    with pytest.warns(UserWarning, match="read_gset"):
        read_qubo(write(tmp_path, "2 1\n1 2 3\n"))
    with pytest.raises(ValueError, match="read_qubo"):
        read_gset(write(tmp_path, BIQ_MAC))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1 .*no problem"),
        ("0,1,2\n", "line 1 .*spaces or tabs"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1\n", "line 1 .*expected"),
        (f"# é\n{BIQ_MAC}".encode("cp1252"), "line 1 .*save it as UTF-8"),
        (BIQ_MAC.encode("utf-16"), "line 1 .*save it as UTF-8"),
        (BIQ_MAC.encode("utf-16-be"), "line 1 .*save it as UTF-8"),
        (gzip.compress(COO.encode(), mtime=0)[:-9], "truncated gzip"),
        ("2 2\n1 1 1\n", "line 1 .*more entries than the file's 1"),
        ("2 1\n1 1 1\n1 2 1\n", "line 3 .*one more"),
        ("2 2\n1 2 1\n2 1 1\n", "line 3 .*line 2 already .*both triangles"),
        ("2 1\n0 1 1\n", "line 2 .*from 1 to 2"),
        ("2 1\n1 1\n", "line 2 .*two variable numbers and a value"),
        ("2 1\n1 1 nan\n", "line 2 .*finite"),
        ("999999999999 1\n1 1 1\n", "line 1 .*variables must be from 1"),
        (f"{10**30} {10**30}\n1 1 1\n", "line 1 .*more entries"),
        ("0\n", "line 1 .*at least 1"),
        ("1\n" + NEGATED + NEGATED, "line 7 .*one more"),
        ("p qubo 0 3 2\n", "line 1 .*expected 'p qubo"),
        ("p qubo 0 3 1 3\n" + COO, "line 1 .*1 diagonal entries, and the file has 2"),
        ("p qubo 0 3 2 3\n" + COO, "line 1 .*more entries"),
        ("p qubo 0 2 2 2\n" + COO, "line 3 .*from 0 to 1"),
        ("p qubo 0 2 0 2\n0 1 1\n0 1 1\n", "line 3 .*line 2 already"),
        ("p qubo 0 999999999999 0 0\n", "line 1 .*variables must be from 1"),
        ("# vartype=SPIN\n" + COO, "line 1 .*BINARY.*dimod"),
        (COO + "#Vartype: spin\n", "line 5 .*BINARY"),
        ("0 0 1\n0 999999999999 1\n1 1 1\n", "line 2 .*number of variables"),
        ("0 0 1\n0 -1 1\n", "line 2 .*from 0"),
        ("0 0 1,5\n", "line 1 .*'0 0 1,5'"),
        ("0 0 -1\n0 1 1e20\n", "cannot carry"),
    ],
)
def test_a_malformed_file_is_refused_with_its_name_and_line(tmp_path, content, message):
    path = write(tmp_path, content)
    with pytest.raises(ValueError, match=message) as caught:
        read_qubo(path)
    assert str(caught.value).startswith(str(path))


@pytest.mark.parametrize("header", [False, True])
def test_what_dimod_writes_is_read(tmp_path, header):
    dimod, coo = map(pytest.importorskip, ["dimod", "dimod.serialization.coo"])
    Q = np.random.default_rng(0).integers(-99, 99, (6, 6)) / 4
    text = coo.dumps(dimod.BQM.from_qubo(dict(np.ndenumerate(Q))), vartype_header=header)
    assert_is(read_qubo(write(tmp_path, text)), Q)


@pytest.mark.parametrize(
    ("name", "best"),
    [("bqp250-1.sparse", -45607), ("factoring.qubo", -767)],
)
def test_annealing_finds_the_best_known_objective(data_home, name, best):
    model = read_qubo(data_home / "qubo" / name)
    states = model.anneal(64, n_sweeps=3000, random_state=0).states
    assert model.objective(states[0]) == best


@pytest.mark.parametrize(
    ("name", "best"), [("t2g20_5555", 24838942), ("ising2.5-300_5555", 8579363)]
)
def test_biq_macs_graphs_are_read_as_graphs(data_home, name, best):
    model = read_gset(data_home / "qubo" / name)
    cut = -model.couplings.sum() / 4 - model.anneal(random_state=0).energies[0] / 2
    assert 0.97 * best < cut <= best


def test_or_librarys_first_problem_has_its_published_maximum(data_home, tmp_path):
    # qbsolv's copy keeps OR-Library's signs, and doubles the entries off the diagonal.
    lines = (data_home / "qubo" / "bqp50_1.qubo").read_text().splitlines()
    i, j, q = np.loadtxt(lines, comments=["c", "p"]).T
    path = tmp_path / "bqp50"
    rows = np.c_[i + 1, j + 1, np.where(i == j, q, q / 2)]
    np.savetxt(path, rows, "%d", header=f"1\n50 {len(q)}", comments="")
    model = read_qubo(path)
    assert model.objective(model.anneal(random_state=0).states[0]) == -2098


def test_a_small_matrix_that_passes_for_entries_gets_a_warning(tmp_path):
    np.savetxt(tmp_path / "Q.txt", [[1, 2, 0], [0, 1, -3], [0, 0, 2]], "%d")
    with pytest.warns(UserWarning, match="matrix Q itself"):
        read_qubo(tmp_path / "Q.txt")
