"""Small spin models solved by enumeration, in plain NumPy."""

import numpy as np
from scipy.special import expit, logsumexp, softmax


def random_model(n, seed=0, density=1.0):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(size=(n, n)) * (rng.random((n, n)) < density), 1)
    return upper + upper.T, rng.normal(size=n) / 2


def all_spins(n):
    """In the order of binary numbers."""
    return 2.0 * (np.arange(2**n)[:, None] >> np.arange(n)[::-1] & 1) - 1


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


def cluster_law(J, h, temperature, state):
    """Of the state after Swendsen and Wang's move, by a sum over all sets of bonds."""
    s = all_spins(len(h))
    edges = np.argwhere(np.triu(J) * np.outer(state, state) > 0)
    chances = 1 - np.exp(-2 * np.abs(J[tuple(edges.T)]) / temperature)
    changes = s * state
    is_whole = changes[:, edges[:, 0]] == changes[:, edges[:, 1]]
    law = np.zeros(len(s))
    for bonds in all_spins(len(edges)) > 0:
        weights = is_whole[:, bonds].all(axis=1) * np.exp(s @ h / temperature)
        law += np.where(bonds, chances, 1 - chances).prod() * weights / weights.sum()
    return law


def averages(J, h, temperature):
    """The exact values of what `simulate` measures, by name."""
    n, s, p = len(h), all_spins(len(h)), boltzmann(J, h, temperature)
    e, m = energy(J, h, s), s.mean(axis=1)
    moment = m if h.any() else np.abs(m)
    return {
        "energy": p @ e / n,
        "magnetization": p @ moment,
        "heat_capacity": p @ (e - p @ e) ** 2 / (n * temperature**2),
        "susceptibility": p @ (moment - p @ moment) ** 2 * n / temperature,
        "binder_cumulant": 1 - p @ m**4 / (3 * (p @ m**2) ** 2),
        "overlap_squared": np.mean((s.T * p @ s) ** 2),
    }


def lattice_log_partition(side, temperature):
    """Kaufman's closed form for a periodic square lattice with couplings of 1."""
    k, r = 1 / temperature, np.arange(2 * side)
    gammas = np.arccosh(np.cosh(2 * k) / np.tanh(2 * k) - np.cos(np.pi * r / side))
    gammas[0] = 2 * k + np.log(np.tanh(k))
    factors = [2 * f(side * gammas[first::2] / 2) for f in (np.cosh, np.sinh) for first in (0, 1)]
    total = logsumexp(np.log(np.abs(factors)).sum(axis=1), b=np.sign(factors).prod(axis=1))
    return total + side**2 / 2 * np.log(2 * np.sinh(2 * k)) - np.log(2)
