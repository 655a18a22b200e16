"""Checks of couplings, spins and binary patterns."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import gen_batches
from sklearn.utils.validation import validate_data

from .._data.matrix import MatrixLike, check_matrix, view
from .._memory import check_memory
from .._runtime import Seed, resolve_seed


def generator(random_state: Seed) -> np.random.Generator:
    return np.random.default_rng(resolve_seed(random_state))


def check_rows(X: MatrixLike, name: str) -> Any:
    """An array, or a sound CSR matrix without duplicate entries."""
    X = check_matrix(X, name)
    view(X, name)
    if sp.issparse(X):
        X = sp.csr_array(X)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    return X


def dense_rows(X: MatrixLike, name: str) -> np.ndarray:
    X = check_rows(X, name)
    if sp.issparse(X):
        check_memory(X.shape[0] * X.shape[1] * X.dtype.itemsize, f"a dense copy of {name}")
        return X.toarray()
    return X


def as_rows(X: MatrixLike) -> MatrixLike:
    """One state may come as a vector."""
    return np.atleast_2d(X) if np.ndim(X) == 1 else X


def check_features(
    estimator: Any, X: MatrixLike, name: str, n_columns: int, reset: bool = False
) -> None:
    """Compare X's columns with those seen in `fit`, or record them."""
    if not reset and n_columns != estimator.n_features_in_:
        raise ValueError(f"{name} must have {estimator.n_features_in_} columns, got {n_columns}")
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def check_values(X: Any, name: str, off: int, requirement: str) -> None:
    """Each entry of an array or a CSR matrix is `off` or 1."""
    values = X.data if sp.issparse(X) else X
    for batch in gen_batches(max(1, len(values)), 1 + 2**20 // max(1, values[:1].size)):
        wrong = (values[batch] != off) & (values[batch] != 1)
        if wrong.any():
            value = values[batch][wrong][0]
            mixture = " beside -1" if value == 0 and values.min() == -1 else ""
            raise ValueError(f"{name} must {requirement}, got {value}{mixture}")


def check_spins(spins: MatrixLike, name: str, n_spins: int) -> np.ndarray:
    """Rows of -1 and +1, as a new int8 array."""
    spins = dense_rows(as_rows(spins), name)
    if spins.shape[1] != n_spins:
        raise ValueError(f"{name} must have {n_spins} columns, one a spin, got shape {spins.shape}")
    check_values(spins, name, -1, "hold only -1 and 1")
    return spins.astype(np.int8, order="C")


def check_couplings(couplings: MatrixLike) -> sp.csr_array:
    """A float64 CSR copy that is the same for the same values, and exactly symmetric."""
    if np.ndim(couplings) != 2 or 0 in np.shape(couplings):
        raise ValueError(
            f"couplings must be a non-empty square matrix, got shape {np.shape(couplings)}"
        )
    given = check_rows(couplings, "couplings")
    if given.shape[0] != given.shape[1]:
        raise ValueError(f"couplings must be a square matrix, got shape {given.shape}")
    J = sp.csr_array(given.astype(np.float64))
    J.eliminate_zeros()
    check_finite(J.data, "couplings")
    if J.diagonal().any():
        i = np.flatnonzero(J.diagonal())[0]
        raise ValueError(f"couplings must be 0 on the diagonal, got {J[i, i]} at ({i}, {i})")
    gaps = abs(J - J.T).tocoo()
    if gaps.nnz == 0:
        return J
    # A product such as A @ B @ A.T is symmetric only to rounding.
    if gaps.max() > (1e-6 if given.dtype == np.float32 else 1e-12) * abs(J).max():
        i, j = (index[gaps.data.argmax()] for index in gaps.coords)
        raise ValueError(
            f"couplings must be symmetric, got {J[i, j]} at ({i}, {j}) and {J[j, i]} at ({j}, {i})"
        )
    return (J + J.T) / 2


def check_numbers(values: Any, name: str) -> np.ndarray:
    """A float64 copy."""
    try:
        return np.asarray(values).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold real numbers, got {values!r:.80}") from None


def check_finite(values: np.ndarray, name: str) -> None:
    if not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite, got {values[~np.isfinite(values)][0]}")
