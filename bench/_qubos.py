"""Constrained problems written as QUBOs. Each comes with the score of a state, lower being better,
which is infinite if the state breaks a constraint."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Qubo(NamedTuple):
    matrix: np.ndarray  # Q, of which every entry counts once in x'Qx
    score: Callable[[np.ndarray], float]  # of one row of 0 and 1


def equality(weights, total):
    """``(weights @ x - total) ** 2`` for each row of weights, summed, less its constant."""
    weights = np.atleast_2d(weights).astype(float)
    return weights.T @ weights - 2 * total * np.diag(weights.sum(axis=0))


def random_graph(rng, n, density):
    return np.triu(rng.random((n, n)) < density, 1).astype(float)


def tour(seed, n=20):
    """Cities in the unit square. The score is the length over that of a 2-opt tour."""
    points = np.random.default_rng(seed).random((n, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    one_each = np.vstack([np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))])
    matrix = np.kron(np.roll(np.eye(n), 1, axis=1), distances)
    matrix += distances.max() * equality(one_each, 1)

    def length(order):
        return distances[order, np.roll(order, 1)].sum()

    order = np.arange(n)
    while True:
        reversals = (
            np.r_[order[:i], order[i:j][::-1], order[j:]] for j in range(n + 1) for i in range(j)
        )
        if length(better := min(reversals, key=length)) > length(order) - 1e-12:
            break
        order = better

    def score(x):
        if np.any(one_each @ x != 1):
            return np.inf
        return length(x.reshape(n, n).argmax(axis=1)) / length(order)

    return Qubo(matrix, score)


def colouring(seed, n=125, density=0.5, n_colours=17):
    """About the fewest colours that such a graph allows. The score counts the faults: edges within
    a colour, and vertices without exactly one."""
    edges = random_graph(np.random.default_rng(seed), n, density)
    matrix = np.kron(edges, np.eye(n_colours)) + equality(np.kron(np.eye(n), np.ones(n_colours)), 1)
    return Qubo(matrix, lambda x: x @ matrix @ x + n)


def knapsack(seed, n=50):
    """With binary slack. The score is the share of the best value that is missed, in percent."""
    values, weights = np.random.default_rng(seed).integers(1, 101, (2, n))
    capacity = int(weights.sum() // 2)
    slack = 2 ** np.arange(capacity.bit_length())
    slack[-1] = capacity - slack[:-1].sum()
    matrix = values.max() * equality(np.r_[weights, slack], capacity)
    matrix[range(n), range(n)] -= values
    best = np.zeros(capacity + 1)
    for value, weight in zip(values, weights, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)

    def score(x):
        return 100 * (1 - values @ x[:n] / best[-1]) if weights @ x[:n] <= capacity else np.inf

    return Qubo(matrix, score)


def partitioning(seed, n=100, largest=10**6):
    """The score is the difference of the two sums."""
    numbers = np.random.default_rng(seed).integers(1, largest, n)
    return Qubo(equality(numbers, numbers.sum() / 2), lambda x: abs(numbers @ (2 * x - 1)))
