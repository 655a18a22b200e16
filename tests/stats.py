"""Statistical assertions. Each fails a correct sampler with probability FALSE_ALARM at most."""

import itertools

import numpy as np
from scipy import stats

FALSE_ALARM = 1e-6


def binary_states(n):
    """All 2**n rows of 0 and 1, in the order of `state_index`."""
    return np.array(list(itertools.product([0.0, 1.0], repeat=n)))


def state_index(states):
    """Reads each row of 0/1 or -1/+1 as a binary number."""
    return (np.asarray(states) > 0) @ (1 << np.arange(states.shape[1])[::-1])


def assert_counts(counts, n, probabilities):
    """Each count is a plausible draw from Binomial(n, its probability), by exact tails."""
    counts, p = np.broadcast_arrays(counts, np.clip(probabilities, 0, 1))
    tail = np.minimum(stats.binom.cdf(counts, n, p), stats.binom.sf(counts - 1, n, p))
    worst = np.unravel_index(np.argmin(tail), tail.shape)
    assert tail[worst] > FALSE_ALARM / (2 * tail.size), (
        f"cell {worst}: counted {counts[worst]}, expected {n * p[worst]:.1f}"
    )


def assert_distribution(indices, probabilities):
    """The indices are independent draws from `probabilities`."""
    assert_counts(np.bincount(indices, minlength=len(probabilities)), len(indices), probabilities)


def assert_estimate(estimate, stderr, expected, *, dof=np.inf, rounding=0.0):
    """A normal estimate agrees with `expected`, given `rounding` error in its arithmetic."""
    error = np.abs(np.asarray(estimate) - expected)
    allowed = stats.t.isf(FALSE_ALARM / (2 * error.size), dof) * np.asarray(stderr) + rounding
    assert np.all(error <= allowed), f"errors {error} exceed {allowed}"


def assert_mean(samples, expected, *, rounding=0.0):
    """Independent samples, along the first axis, have the mean `expected`."""
    samples = np.asarray(samples, dtype=np.float64)
    n = len(samples)
    stderr = samples.std(axis=0, ddof=1) / np.sqrt(n)
    assert_estimate(samples.mean(axis=0), stderr, expected, dof=n - 1, rounding=rounding)
