"""Low states that are kept apart, so that a search does not close in on one valley too soon."""

import numpy as np

from .problem import Problem

_ONES = (
    np.unpackbits(np.arange(2**16, dtype=np.uint16).view(np.uint8)).reshape(-1, 16).sum(1, np.uint8)
)


class Population:
    """`states`, lowest first."""

    def __init__(self, problem: Problem, states: np.ndarray) -> None:
        self._problem, self._is_symmetric = problem, not problem.field.any()
        self.states = problem.ranked(states).states
        bits = _packed(states)
        self.first_spread = float(np.mean(self._distances(bits, np.roll(bits, 1, axis=0))))

    def admit(self, children: np.ndarray, least_distance: float) -> float:
        """Keep the lowest states that differ from each other in over `least_distance` spins, and
        others only if those are too few. Returns how far the children lowered the energies."""
        size = len(self.states)
        states = np.concatenate([children, self.states])
        energies = self._problem.energies(states, self.states[0])
        order = np.argsort(energies, kind="stable")  # at a tie, a child takes over
        bits = _packed(states)[order]
        is_crowded = np.zeros(len(order), bool)
        for k in range(len(order) - 1):
            if not is_crowded[k]:
                is_crowded[k + 1 :] |= self._distances(bits[k + 1 :], bits[k]) <= least_distance
        kept = order[np.sort(np.argsort(is_crowded, kind="stable")[:size])]
        gains = np.maximum(energies[-size:] - energies[kept], 0) / np.arange(1, size + 1)
        self.states = states[kept]
        return float(gains.sum())

    def crossed(self, n_children: int, rng: np.random.Generator) -> np.ndarray:
        """Each child keeps the spins on which two parents agree, and has the others at random."""
        size = len(self.states)
        first = np.resize(rng.permutation(size), n_children)
        a, b = self.states[first], self.states[(first + rng.integers(1, size, n_children)) % size]
        if self._is_symmetric:
            b[2 * np.count_nonzero(a == b, axis=1) < a.shape[1]] *= -1
        return a + (b - a) * rng.integers(0, 2, a.shape, dtype=np.int8)

    def _distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        counts = _ONES[a ^ b].sum(axis=1, dtype=np.int64)
        return np.minimum(counts, self._problem.n_spins - counts) if self._is_symmetric else counts


def _packed(states: np.ndarray) -> np.ndarray:
    return np.packbits(np.pad(states > 0, ((0, 0), (0, -states.shape[1] % 16))), 1).view(np.uint16)
