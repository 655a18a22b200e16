"""A Hopfield network's terms from its patterns, in steps short enough to answer Ctrl-C."""

from collections.abc import Iterator

import numpy as np
from sklearn.utils import gen_batches
from threadpoolctl import threadpool_limits

_PRODUCTS_PER_STEP = 2**30
# More inhibition, or a lower threshold, completes smaller cues. Less inhibition stands more false
# bits. It stays below the threshold, or the units of a silent network would all fire.
_INHIBITION = 0.2
_RARE_THRESHOLD = 0.3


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


def covariance(patterns: np.ndarray) -> np.ndarray:
    """Tsodyks and Feigelman's rule, with a mean activity for each unit and global inhibition.

    A unit counts in inverse proportion to its variance, or the frequent ones, which many patterns
    share, would draw every cue to one mixture. One that never varies is left unconnected.
    """
    count, n = patterns.shape
    weights = np.zeros((n, n))
    activity = _activity(patterns)
    variance = activity * (1 - activity)
    if not variance.any():
        return weights
    gain = (variance > 0) / (variance + 1 / count)
    with threadpool_limits(1, "blas"):
        n_active = activity[variance > 0].sum()
        gain *= n_active / (gain @ activity)  # a typical input is then of size 1, as in other rules
        for batch in gen_batches(count, max(1, 2**24 // n)):
            _add_outer_products(weights, ((patterns[batch] > 0) - activity) * gain)
        signal = gain @ variance
    for part in gen_batches(n, 256):
        weights[part] -= np.outer(gain[part], gain * (_INHIBITION * signal / n_active))
    return _finished(weights, divisor=signal)


def separating_biases(weights: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """Puts each unit's threshold between its inputs in the patterns where it is off and on.

    A partial cue gives less input, so a rare unit's threshold lies low in that gap. It is in the
    middle for a unit that is on half the time, and where the two kinds of input overlap.
    """
    activity = _activity(patterns)
    varies = np.flatnonzero((activity > 0) & (activity < 1))
    highest_off, lowest_on = np.full(len(varies), -np.inf), np.full(len(varies), np.inf)
    with threadpool_limits(1, "blas"):
        for batch, all_inputs in inputs_by_batch(weights, patterns):
            inputs, is_on = all_inputs[:, varies], patterns[batch, varies] > 0
            highest_off = np.maximum(highest_off, np.where(is_on, -np.inf, inputs).max(axis=0))
            lowest_on = np.minimum(lowest_on, np.where(is_on, inputs, np.inf).min(axis=0))
    gap = lowest_on - highest_off
    share = np.where(gap > 0, _RARE_THRESHOLD + (1 - 2 * _RARE_THRESHOLD) * activity[varies], 0.5)
    biases = 2 * activity - 1  # a unit that never varies is held at its value
    biases[varies] = -(highest_off + share * gap)
    return biases


def inputs_by_batch(weights: np.ndarray, states: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """``states @ weights``, some rows at a time."""
    for batch in gen_batches(
        len(states), int(np.clip(_PRODUCTS_PER_STEP // weights.size, 32, 1024))
    ):
        yield batch, states[batch] @ weights


def _activity(patterns: np.ndarray) -> np.ndarray:
    return np.mean(patterns > 0, axis=0)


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


def _finished(weights: np.ndarray, divisor: float = 1) -> np.ndarray:
    """Mirrors what lies below the diagonal, in place, and zeroes the diagonal."""
    for part in gen_batches(len(weights), 256):
        lower = np.tril(weights[part, : part.stop], part.start - 1) / divisor
        lower[np.abs(lower) < 1e-12] = 0  # or rounding alone could decide a unit
        weights[: part.stop, part] = lower.T
        weights[part, : part.start] = lower[:, : part.start]
        weights[part, part] += lower[:, part]
    return weights
