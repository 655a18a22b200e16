"""A Hopfield network's weights from its patterns, in steps short enough to answer Ctrl-C."""

import numpy as np
from sklearn.utils import gen_batches
from threadpoolctl import threadpool_limits

_PRODUCTS_PER_STEP = 2**30


def hebbian(patterns: np.ndarray) -> np.ndarray:
    n = patterns.shape[1]
    weights = np.zeros((n, n))
    for batch in gen_batches(len(patterns), max(1, 2**24 // n)):
        _add_outer_products(weights, patterns[batch].astype(np.float64))
    return _finished(weights, divisor=n)


def pseudo_inverse(patterns: np.ndarray) -> np.ndarray:
    """The projection onto the span of the patterns."""
    weights = np.zeros((patterns.shape[1],) * 2)
    with threadpool_limits(1, "blas"):  # its rounding varies with its threads
        _add_outer_products(weights, _orthonormal_basis(patterns))
    return _finished(weights)


def _orthonormal_basis(patterns: np.ndarray) -> np.ndarray:
    """Gram-Schmidt by batches, where an SVD finds the directions that each batch adds."""
    n = patterns.shape[1]
    basis, rank = np.empty((min(patterns.shape), n)), 0
    for batch in gen_batches(len(patterns), int(np.clip(_PRODUCTS_PER_STEP // basis.size, 1, 64))):
        if rank == n:
            break
        known, rest = basis[:rank], patterns[batch].astype(np.float64)
        rest -= rest @ known.T @ known
        _, sizes, directions = np.linalg.svd(rest, full_matrices=False)
        new = directions[sizes > 1e-8 * np.sqrt(n)]
        new -= new @ known.T @ known  # rounding left a part in the span, which scaling magnified
        basis[rank : rank + len(new)] = new
        rank += len(new)
    return basis[:rank]


def _add_outer_products(weights: np.ndarray, rows: np.ndarray) -> None:
    """weights += rows' rows, at least up to the diagonal."""
    for part in gen_batches(len(weights), int(np.clip(_PRODUCTS_PER_STEP // rows.size, 1, 512))):
        weights[part, : part.stop] += rows[:, part].T @ rows[:, : part.stop]


def _finished(weights: np.ndarray, divisor: int = 1) -> np.ndarray:
    """Mirrors what lies below the diagonal, in place, and zeroes the diagonal."""
    for part in gen_batches(len(weights), 256):
        lower = np.tril(weights[part, : part.stop], part.start - 1) / divisor
        lower[np.abs(lower) < 1e-12] = 0  # or rounding alone could decide a unit
        weights[: part.stop, part] = lower.T
        weights[part, : part.start] = lower[:, : part.start]
        weights[part, part] += lower[:, part]
    return weights
