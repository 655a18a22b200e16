"""Results follow from a matrix's values, whatever its shape, type, strides or sparse format."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.base import clone

import boltzcore as bc
import every_model as every

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
pytestmark = pytest.mark.filterwarnings("ignore:.*capacity", "ignore:Constructing a DIA")

# On both sides of the widths of vectors and tiles.
sizes = st.sampled_from([1, 2, 3, 7, 8, 9, 15, 17, 31, 32, 33, 65, 130])
generators = st.integers(0, 2**32).map(np.random.default_rng)
TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g", ">i2", ">f4"]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


def untidy_csr(X):
    """Unsorted 64-bit indices, and a stored zero that repeats a column of each row."""
    rows = [np.append(np.flatnonzero(row)[::-1], 0) for row in X]
    data = [np.append(row[at[:-1]], X.dtype.type(0)) for row, at in zip(X, rows, strict=True)]
    matrix = sp.csr_array(X)
    matrix.data, matrix.indices = read_only(np.concatenate(data)), np.concatenate(rows)
    matrix.indptr = np.cumsum([0, *map(len, rows)])
    matrix.has_sorted_indices = False
    return matrix


DENSE = {
    "C order": np.ascontiguousarray,
    "Fortran order": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "negative strides": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "lists": np.ndarray.tolist,
}
SPARSE = {
    f"{form}_{flavour}": getattr(sp, f"{form}_{flavour}")
    for form in ("csr", "csc", "coo", "bsr", "lil", "dok", "dia")
    for flavour in ("array", "matrix")
}
NATIVE_ONLY = SPARSE | {"untidy CSR": untidy_csr, "data frame": pd.DataFrame}


@st.composite
def disguises(draw, X):
    """The values of X in another type and container."""
    how = draw(st.one_of(*(st.sampled_from(list(ways)) for ways in (DENSE, NATIVE_ONLY))))
    types = [t for t in TYPES if np.array_equal(X.astype(t), X)]
    if how in NATIVE_ONLY:
        types = [t for t in types if t[0] != ">" and t != "f2"]
    return (DENSE | NATIVE_ONLY)[how](X.astype(draw(st.sampled_from(types))))


@st.composite
def matrices(draw, kind, n_columns=sizes):
    rng, shape = draw(generators), (draw(sizes), draw(n_columns))
    density = draw(st.sampled_from([0.0, 0.05, 0.5, 1.0]))
    if kind == "one-hot":
        is_known = rng.random((*shape, 1)) < max(density, 0.5)
        return (np.eye(3)[rng.integers(3, size=shape)] * is_known).reshape(shape[0], -1)
    values = {"binary": 1.0, "grey": rng.integers(1, 17, shape) / 16}.get(kind)
    values = rng.integers(0, 128, shape).astype(float) if values is None else values
    return (rng.random(shape) < density) * values


def contents(X):
    """The bytes of a container, without the flags that SciPy caches in it."""
    if sp.issparse(X) and X.format in ("csr", "csc", "bsr"):
        return [a.tobytes() for a in (X.data, X.indices, X.indptr)]
    array = X.toarray() if sp.issparse(X) else np.asarray(X)
    return array.dtype, array.shape, array.astype(float).tobytes()  # a long double has padding


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (bc.BernoulliRBM(), "binary"),
        (bc.BernoulliRBM(algorithm="cd", momentum=0.5), "grey"),
        (bc.BernoulliRBM(sampler="thinned"), "binary"),
        (bc.GaussianRBM(), "counts"),
        (bc.SoftmaxRBM(group_sizes=3), "one-hot"),
        (bc.RBMClassifier(), "grey"),
        (bc.DBNClassifier((9, 4), fine_tune=True, n_fine_tune_iter=1), "binary"),
        (bc.HopfieldNetwork(), "binary"),
        (bc.WillshawMemory(), "binary"),
    ],
    ids=str,
)
@seeded
@given(data=st.data())
def test_a_fit_depends_on_the_values_alone(model, kind, data):
    X = data.draw(matrices(kind))
    other = data.draw(disguises(X))
    arguments = {"n_components": sizes, "batch_size": sizes, "n_iter": st.just(1)}
    arguments |= {"random_state": st.integers(0, 9), "n_threads": st.just(1)}
    known = model.get_params()
    model = clone(model).set_params(**{k: data.draw(v) for k, v in arguments.items() if k in known})
    twin = clone(model).set_params(n_threads=data.draw(st.integers(1, 3)))
    y, before = np.arange(len(X)) % 3 if hasattr(model, "predict") else None, contents(other)
    expected = every.answers(model.fit(X, y), X)
    every.assert_identical(every.answers(twin.fit(other, y), other), expected)
    assert all(np.isfinite(array).all() for array in expected.values())
    assert contents(other) == before


@settings(seeded, max_examples=100)
@given(st.data(), st.sampled_from(["binary", "grey"]), sizes, generators)
def test_conditionals_and_free_energy_match_their_definitions(data, kind, n_hidden, rng):
    X = data.draw(matrices(kind))
    n_features = X.shape[1]
    W, b, c = (rng.normal(size=shape) for shape in [(n_hidden, n_features), n_features, n_hidden])
    rbm, other = bc.BernoulliRBM.from_parameters(W, b, c), data.draw(disguises(X))
    H = (rng.random((len(X), n_hidden)) < 0.3).astype(float)
    for found, expected in [
        (rbm.transform(other), expit(X @ W.T + c)),
        (rbm.inverse_transform(data.draw(disguises(H))), expit(H @ W + b)),
        (rbm.free_energy(other), -X @ b - np.logaddexp(0, X @ W.T + c).sum(axis=1)),
    ]:
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4 * n_hidden**0.5)


@settings(seeded, max_examples=60)
@given(st.data(), st.integers(1, 12), st.integers(1, 12), st.integers(1, 6), generators)
def test_codes_depend_on_each_images_values_alone(data, height, width, window, rng):
    encoder = bc.WhatWhereEncoder(1, window=window, grid=5, image_shape=(height, width))
    encoder.set_params(random_state=0).fit(np.ones((1, height, width)))
    filters = rng.normal(1, 1, (data.draw(sizes), window, window))
    encoder.filters_ = filters / np.linalg.norm(filters, axis=(1, 2), keepdims=True)
    X = data.draw(matrices("counts", st.just(height * width)))
    codes = encoder.transform(X.reshape(-1, height, width))
    codes.check_format(full_check=True)
    assert (encoder.transform(data.draw(disguises(X))) != codes).nnz == 0
    assert (encoder.transform(X[-1:]) != codes[[-1]]).nnz == 0


@seeded
@given(st.data())
def test_ising_energies_match_their_definition(data):
    A = data.draw(matrices("grey"))
    J = np.minimum(A.T @ A, 100).round() * (1 - np.eye(A.shape[1]))
    spins = np.where(A > 0.5, 1, -1)
    model = bc.IsingModel(data.draw(disguises(J)), 0.5)
    expected = -np.sum(spins @ J * spins, axis=1) / 2 - 0.5 * spins.sum(axis=1)
    np.testing.assert_allclose(model.energy(data.draw(disguises(spins))), expected)


@settings(seeded, max_examples=60)
@given(st.data(), st.sampled_from([np.nan, np.inf, -np.inf]), generators)
def test_one_bad_value_is_found_wherever_it_lies(data, value, rng):
    X = data.draw(matrices("grey"))
    row, column = rng.integers(X.shape)
    X[row, column] = value
    container = data.draw(st.sampled_from(list((DENSE | NATIVE_ONLY).values())))
    with pytest.raises(ValueError, match=f"row {row}, column {column}:"):
        bc.BernoulliRBM(2).fit(container(X.astype(data.draw(st.sampled_from(["f4", "f8"])))))
