"""Synthetic data, and noise."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._checks import check_int, check_real
from .._data.matrix import MatrixLike, check_matrix, view
from .._memory import check_memory
from .._runtime import Seed, resolve_seed


def make_sparse_normal(
    n_samples: int = 2000,
    n_features: int = 5000,
    *,
    sparsity: float = 0.95,
    noise: float = 0.14,
    random_state: Seed = None,
) -> tuple[sp.csr_array, np.ndarray]:
    """Two normal classes with most values erased (Osório 2022, section 4.5), as ``(X, y)``.

    The classes are equal in size, with means 0 and 5 in every column and a standard deviation of
    `noise` times the distance between those means. The columns are centred, then each row keeps a
    random ``1 - sparsity`` of them. ``X`` is a float32 CSR array of shape (n_samples, n_features),
    and ``y`` holds 0 and 1 in random order.
    """
    n = check_int("n_samples", n_samples, 2)
    d = check_int("n_features", n_features)
    n_kept = round(d * (1 - check_real("sparsity", sparsity, at_least=0, below=1)))
    deviation = check_real("noise", noise, at_least=0) * 5 * math.sqrt(d)
    if n_kept == 0:
        raise ValueError(f"sparsity={sparsity} keeps none of n_features={d} columns: lower it")
    check_memory(32 * (n * n_kept + d), f"making {n} rows of {n_kept} non-zeros")
    rng = np.random.default_rng(resolve_seed(random_state))

    y = rng.permutation(np.arange(n) % 2)
    columns = _choose_columns(n, d, n_kept, rng)
    errors = rng.normal(0, deviation, columns.shape)
    # Erased values matter only through their sum in each column, which is one normal draw.
    n_erased = n - np.bincount(columns.ravel(), minlength=d)
    erased_sums = rng.normal(0, deviation * np.sqrt(n_erased))
    error_sums = np.bincount(columns.ravel(), errors.ravel(), d) + erased_sums
    values = 5 * (y - y.mean())[:, None] + errors - error_sums[columns] / n
    return _csr(values.astype(np.float32), columns, d), y


def flip_bits(X: MatrixLike, n_bits: int, random_state: Seed = None) -> Any:
    """A copy of `X` in which each row has exactly `n_bits` distinct bits flipped.

    `X` holds 0 and 1, or -1 and +1 (if it holds any -1). Its shape is (n, n_features), (n, height,
    width), or (n_features,) for one row. The result has the same shape and type, and is a CSR
    array if `X` is sparse.
    """
    if sp.issparse(X):
        X = check_matrix(X)
        view(X)  # checks its structure
        rows = sp.csr_array(X, copy=True)
        rows.sum_duplicates()
        values = rows.data
    else:
        X = np.asarray(X)
        rows = check_matrix(X.reshape(len(X), -1) if X.ndim > 2 else np.atleast_2d(X)).copy()
        values = rows
    spins = not sp.issparse(X) and bool((values == -1).any())
    stray = values[(values != 1) & (values != (-1 if spins else 0))]
    if stray.size:
        raise ValueError(f"X must hold only 0 and 1, or only -1 and +1 (dense), got {stray[0]}")

    n, d = rows.shape
    n_bits = check_int("n_bits", n_bits, 0, d)
    columns = _choose_columns(n, d, n_bits, np.random.default_rng(resolve_seed(random_state)))
    if sp.issparse(X):
        return (rows.astype(bool) != _csr(np.ones(columns.shape, bool), columns, d)).astype(X.dtype)
    chosen = np.arange(n)[:, None], columns
    rows[chosen] = -rows[chosen] if spins else rows[chosen] == 0
    return rows.reshape(X.shape)


def _choose_columns(n_rows: int, n_columns: int, k: int, rng: np.random.Generator) -> np.ndarray:
    """For each row, k distinct columns in ascending order."""
    return np.sort([rng.choice(n_columns, k, replace=False) for _ in range(n_rows)])


def _csr(values: np.ndarray, columns: np.ndarray, n_columns: int) -> sp.csr_array:
    n_rows, k = columns.shape
    index_type = np.int32 if columns.size < 2**31 else np.int64  # scikit-learn prefers int32
    indices, indptr = (
        columns.ravel().astype(index_type),
        k * np.arange(n_rows + 1, dtype=index_type),
    )
    return sp.csr_array((values.ravel(), indices, indptr), shape=(n_rows, n_columns))
