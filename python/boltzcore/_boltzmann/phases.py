"""Expectations in a Boltzmann machine, by enumeration or mean field.

Clamping some units leaves a smaller machine, in which they only shift the others' biases. So each
function takes the weights of the free 0/1 units and one row of biases for each case.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax
from sklearn.utils import gen_batches

MAX_ENUMERATED = 20


class Moments(NamedTuple):
    means: np.ndarray  # (n_cases, n_units)
    pairs: np.ndarray  # (n_units, n_units): the mean of s_i s_j over all cases, for i != j


def moments_of(states: np.ndarray) -> Moments:
    """Of samples, or of independent units with these means."""
    return Moments(states, states.T @ states / len(states))


@lru_cache(maxsize=4)
def all_states(n: int) -> np.ndarray:
    return (np.arange(2**n, dtype=np.int32)[:, None] >> np.arange(n, dtype=np.int32) & 1) > 0


def harmony(weights: np.ndarray, states: np.ndarray) -> np.ndarray:
    """``s'Ws/2`` for each row."""
    return np.einsum("ri,ri->r", states @ weights, states) / 2


def _enumerate(weights: np.ndarray, biases: np.ndarray) -> tuple[np.ndarray, Any]:
    """All states, and batch by batch the log weight that each case gives each of them."""
    check_enumerable(len(weights))
    states = all_states(len(weights)).astype(np.float64)
    shared = harmony(weights, states)
    batches = gen_batches(len(biases), max(1, 2**20 // len(states)))
    return states, (biases[batch] @ states.T + shared for batch in batches)


def log_partitions(weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    _, log_weights = _enumerate(weights, biases)
    return np.concatenate([logsumexp(batch, axis=1) for batch in log_weights])


def check_enumerable(n_units: int) -> None:
    if n_units > MAX_ENUMERATED:
        raise ValueError(
            f"algorithm='exact' enumerates at most {MAX_ENUMERATED} units, got {n_units}"
        )


def exact(weights: np.ndarray, biases: np.ndarray) -> Moments:
    states, log_weights = _enumerate(weights, biases)
    means, mixture = [], np.zeros(len(states))
    for batch in log_weights:
        probabilities = softmax(batch, axis=1)
        means.append(probabilities @ states)
        mixture += probabilities.sum(axis=0) / len(biases)
    return Moments(np.concatenate(means), (states.T * mixture) @ states)


def mean_field(weights: np.ndarray, biases: np.ndarray, start: Any, n_steps: int) -> np.ndarray:
    """Means that approach ``m = sigmoid(Wm + b)``. Half steps keep units from oscillating."""
    means = expit(start @ weights + biases) / 2 + start / 2
    for _ in range(n_steps - 1):
        means += (expit(means @ weights + biases) - means) / 2
    return means


def log_marginals(weights: np.ndarray, biases: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The log weight of these states of the first units, summed over the other units."""
    first, k = first.astype(np.float64), first.shape[1]
    others = log_partitions(weights[k:, k:], biases[k:] + first @ weights[:k, k:])
    return harmony(weights[:k, :k], first) + first @ biases[:k] + others


def conditional_means(
    weights: np.ndarray,
    biases: np.ndarray,
    rows: np.ndarray,
    free: np.ndarray,
    algorithm: str,
    n_steps: int,
) -> np.ndarray:
    """Of the units that are `free` in each row. The rows hold the first units, off where free."""
    means, groups = np.zeros(free.shape), dict[bytes, list[int]]()
    for row, marks in enumerate(free):
        groups.setdefault(marks.tobytes(), []).append(row)
    for group in groups.values():
        units = np.flatnonzero(free[group[0]])
        inner = weights[np.ix_(units, units)]
        inputs = biases[units] + rows[group] @ weights[: rows.shape[1], units]
        means[np.ix_(np.array(group), units)] = (
            exact(inner, inputs).means
            if algorithm == "exact"
            else mean_field(inner, inputs, np.full(inputs.shape, 0.5), n_steps)
        )
    return means
