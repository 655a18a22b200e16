"""Small spin models solved by enumeration, in plain NumPy."""

import numpy as np
from scipy.special import expit, softmax

from stats import binary_states


def random_model(n, seed=0, density=1.0):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(size=(n, n)) * (rng.random((n, n)) < density), 1)
    return upper + upper.T, rng.normal(size=n) / 2


def all_spins(n):
    return 2 * binary_states(n) - 1


def energy(J, h, spins):
    spins = np.asarray(spins, dtype=float)
    return -np.einsum("ri,ij,rj->r", spins, J, spins) / 2 - spins @ h


def boltzmann(J, h, temperature):
    return softmax(-energy(J, h, all_spins(len(h))) / temperature)


def synchronous_law(J, h, temperature):
    """Peretto's stationary distribution of parallel Glauber updates."""
    s = all_spins(len(h))
    return softmax(s @ h / temperature + np.log(np.cosh((s @ J + h) / temperature)).sum(axis=1))


def sweep_matrix(J, h, temperature, dynamics, order):
    """Entry (a, b) is the probability that one sweep takes state a to state b."""
    n, s = len(h), all_spins(len(h))
    cost = 2 * s * (s @ J + h) / temperature
    flip = expit(-cost) if dynamics == "gibbs" else np.exp(-np.maximum(cost, 0))
    if order == "synchronous":
        return np.where(s[:, None] != s, flip[:, None], 1 - flip[:, None]).prod(axis=2)
    states, steps = np.arange(2**n), []
    for i in range(n):
        steps.append(np.diag(1 - flip[:, i]))
        steps[i][states, states ^ (1 << (n - 1 - i))] = flip[:, i]
    return np.linalg.multi_dot(steps if order == "sequential" else [sum(steps) / n] * n)
