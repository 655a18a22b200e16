"""Removes the spins that have three terms or fewer, without changing the ground states."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from .problem import Problem


class Elimination:
    """A spin at its best adds ``-|a s1 + b s2 + c s3|`` to the energy, and that is a constant plus
    three couplings between its neighbours. The field counts as a coupling to one more spin.

    `problem` is what remains once no spin can go, or once `may_go_on(n_rounds)` is False.
    """

    def __init__(
        self, original: Problem, may_go_on: Callable[[int], bool], rng: np.random.Generator
    ) -> None:
        self.problem, self._n_spins = original, original.n_spins
        self._kept = np.arange(self._n_spins + 1)
        self._rounds: list[tuple[np.ndarray, np.ndarray, sp.csr_array]] = []
        if np.diff(original.couplings.indptr).min() > 3:
            return
        field = sp.csr_array(original.field[:, None])
        terms = sp.block_array([[original.couplings, field], [field.T, None]], format="csr")
        while may_go_on(len(self._rounds)) and (leaves := _independent_few(terms, rng)).any():
            stays = ~leaves
            rows = terms[leaves][:, stays]
            self._rounds.append((self._kept[leaves], self._kept[stays], rows))
            self._kept = self._kept[stays]
            terms = terms[stays][:, stays] + _induced_couplings(rows)
        if self._rounds:
            remaining = terms[:-1, [-1]].toarray().ravel()
            self.problem = Problem(terms[:-1, :-1], remaining, original.n_threads)

    def expand(self, states: np.ndarray) -> np.ndarray:
        """States of `problem`, with the other spins at their best."""
        whole = np.ones((self._n_spins + 1, len(states)), np.int8)
        whole[self._kept[:-1]] = states.T
        for left, stayed, rows in reversed(self._rounds):
            whole[left] = np.where(rows @ whole[stayed] < 0, -1, 1)
        return np.ascontiguousarray(whole[:-1].T)


def _independent_few(terms: sp.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Spins with three terms or fewer, no two of them coupled. The last spin and one more stay."""
    degrees = np.diff(terms.indptr)
    leaves = degrees <= 3
    leaves[-1] = False
    ranks = np.where(leaves, degrees + rng.permutation(len(degrees)) / len(degrees), 9)
    rows = np.repeat(np.arange(len(degrees)), degrees)
    leaves[rows[ranks[terms.indices] < ranks[rows]]] = False
    leaves[0] &= not leaves[:-1].all()
    return leaves


def _induced_couplings(rows: sp.csr_array) -> sp.csr_array:
    """With ``a >= b >= c >= 0`` and ``t = max(0, b + c - a) / 2``, the couplings of the first and
    second neighbour, the first and third, and the second and third are ``b - t``, ``c - t``, ``t``.
    """
    is_used = np.arange(3) < np.diff(rows.indptr)[:, None]
    values, ends = np.zeros(is_used.shape), np.zeros(is_used.shape, int)
    values[is_used], ends[is_used] = rows.data, rows.indices
    order = np.argsort(-np.abs(values), axis=1)
    values, ends = (np.take_along_axis(x, order, axis=1).T for x in (values, ends))
    a, b, c = np.abs(values)
    t = np.maximum(0, c - (a - b)) / 2
    first, second = [0, 0, 1], [1, 2, 2]
    couplings = np.array([b - t, c - t, t]) * np.sign(values[first]) * np.sign(values[second])
    pairs = ends[first].ravel(), ends[second].ravel()
    half = sp.csr_array((couplings.ravel(), pairs), shape=(rows.shape[1],) * 2)
    return half + half.T
