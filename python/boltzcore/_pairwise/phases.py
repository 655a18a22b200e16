"""Expectations in a Boltzmann machine, by enumeration, mean field or sampling.

Clamping some units leaves a smaller machine, in which they only shift the others' biases. So each
function takes the weights of the free 0/1 units and one row of biases for each case.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax
from sklearn.utils import gen_batches

from .._memory import check_memory
from .engine import advance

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


def gibbs(
    weights: np.ndarray, biases: np.ndarray, start: np.ndarray, temperatures: Any, **options: Any
) -> np.ndarray:
    """One chain from each row of `start`, after a sweep at each temperature."""
    if len(weights) == 0:
        return start
    spins = np.ascontiguousarray(np.where(start > 0, np.int8(1), np.int8(-1)))
    fields = biases / 2 + weights.sum(axis=0) / 4  # the same energy in spins, s = 2x - 1
    advance(weights / 4, fields, spins, temperatures, len(temperatures), **options)
    return (spins > 0).astype(np.float64)


def cooling(start: float, n_sweeps: int) -> np.ndarray:
    """Temperatures that fall to 1 over the first half of the sweeps, and stay there."""
    check_memory(32 * n_sweeps, f"a schedule of n_sweeps={n_sweeps}")
    falling = np.geomspace(start, 1, n_sweeps // 2, endpoint=False)
    return np.concatenate([falling, np.ones(n_sweeps - len(falling))])
