import numpy as np
import pytest
import scipy.sparse as sp

import boltzcore as bc
import spin_oracle as oracle
from boltzcore import IsingModel


def as_dict(Q):
    return dict(np.ndenumerate(Q))


def brute_force(Q):
    x = (oracle.all_spins(len(Q)) + 1) / 2
    return np.einsum("ri,ij,rj->r", x, Q, x)


def objectives(model):
    return model.objective(oracle.all_spins(model.n_spins))


@pytest.mark.parametrize("n", [1, 2, 7])
@pytest.mark.parametrize("triangle", [np.triu, np.tril, np.array, lambda Q: Q + Q.T])
@pytest.mark.parametrize(
    "form", [np.array, np.ndarray.tolist, sp.coo_array, sp.csc_matrix, as_dict]
)
def test_integer_problems_are_exact(n, triangle, form):
    Q = triangle(np.random.default_rng(n).integers(-(10**12), 10**12, (n, n)))
    model = IsingModel.from_qubo(form(Q))
    np.testing.assert_array_equal(objectives(model), brute_force(Q))
    energies = model.energy(oracle.all_spins(n)) - model.energy(-np.ones(n))
    np.testing.assert_array_equal(energies, brute_force(Q))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.float16, np.float32])
def test_narrow_types_do_not_overflow(dtype):
    Q = np.full((3, 3), 127).astype(dtype)
    np.testing.assert_array_equal(objectives(IsingModel.from_qubo(Q)), brute_force(Q))


@pytest.mark.parametrize("scale", [1e-30, 1, 1e9, 1e17, 1e30])
def test_real_problems_of_any_scale_are_accepted(scale):
    Q = scale * np.random.default_rng(0).normal(size=(8, 8))
    model = IsingModel.from_qubo(Q)
    np.testing.assert_allclose(objectives(model), brute_force(Q), atol=1e-13 * scale)


@pytest.mark.parametrize("other", [0, 0.7])
def test_a_linear_term_that_is_rounding_noise_may_go(other):
    Q = np.array([[0.1 + 0.2 - 0.3, 12.3], [0, other]])
    np.testing.assert_allclose(objectives(IsingModel.from_qubo(Q)), brute_force(Q), atol=1e-14)


def test_penalties_that_are_not_incurred_cost_no_precision():
    model = IsingModel.from_qubo({(0, 1): 10**20, (1, 2): 0.3, (2, 3): 0.1, (3, 3): -0.5})
    np.testing.assert_allclose(model.objective([-1, 1, 1, 1]), [-0.1], atol=1e-15)
    model = IsingModel.from_qubo(np.triu(np.full((9, 9), 1e14), 1) - np.eye(9))
    assert model.objective(2 * np.eye(9) - 1).tolist() == [-1] * 9


@pytest.mark.parametrize(
    ("term", "penalty"), [(-1, 1e20), (0.3, 1e15), (10**9 + 1, 1e17), (1e-10, 1e10)]
)
def test_a_linear_term_is_not_lost_silently(term, penalty):
    with pytest.raises(ValueError, match=r"cannot carry the linear term Q\[1, 1\]"):
        IsingModel.from_qubo({(0, 1): penalty, (1, 1): term})


def test_any_model_has_an_objective():
    model = IsingModel.spin_glass(6, field=0.3, random_state=0)
    expected = model.energy(oracle.all_spins(6)) - model.energy(-np.ones(6))
    np.testing.assert_allclose(objectives(model), expected, atol=1e-13)
    with pytest.raises(ValueError, match="states must hold only -1 and 1"):
        model.objective(np.zeros(6))


def test_the_objective_survives_saving(tmp_path):
    model = IsingModel.from_qubo(np.random.default_rng(0).normal(size=(5, 5)))
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(objectives(bc.load(tmp_path / "model")), objectives(model))


def test_dimod_agrees():
    dimod = pytest.importorskip("dimod")
    Q = as_dict(np.random.default_rng(0).normal(size=(6, 6)))
    expected = dimod.BQM.from_qubo(Q).energies(((oracle.all_spins(6) + 1) // 2, range(6)))
    np.testing.assert_allclose(objectives(IsingModel.from_qubo(Q)), expected, atol=1e-13)


@pytest.mark.parametrize(
    ("Q", "message"),
    [
        ({}, "at least one entry"),
        ({("a", "b"): 1}, "non-negative integers, got .*dimod"),
        ({(0, -1): 1}, "non-negative integers"),
        ({(0, 1.0): 1}, "non-negative integers"),
        ({0: 1}, "pairs"),
        ({(0, 10**9): 1}, "must be below .*dimod"),
        ({(0, 10**30): 1}, "must be below"),
        ({(0, 1): "1"}, "real numbers"),
        ({(0, 1): 10**400}, "finite"),
        ({(0, 1): np.nan}, "finite"),
        ([[np.inf]], "finite"),
        (np.full((2, 2), 1e308), "rescale"),
        (np.ones((2, 3)), r"square .*\(2, 3\)"),
        (np.ones((0, 0)), "non-empty"),
        ("file.qubo", "got str"),
    ],
)
def test_bad_problems_are_refused(Q, message):
    with pytest.raises(ValueError, match=message):
        IsingModel.from_qubo(Q)


def test_a_huge_sparse_matrix_is_refused_before_it_is_converted():
    with pytest.raises(MemoryError, match="variables"):
        IsingModel.from_qubo(sp.coo_array((10**13, 10**13)))
