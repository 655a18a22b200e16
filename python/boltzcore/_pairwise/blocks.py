"""The smaller problem that is left where several states agree."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from .problem import Problem


class Blocks:
    """Two coupled spins are bound if their product is the same in all `parents`, and bound spins
    form blocks. Each spin of `problem` is a block, so its single flips are cluster moves of the
    original. Its states include every parent, and every mixture of them.
    """

    def __init__(self, original: Problem, parents: np.ndarray) -> None:
        J, n = original.couplings, original.n_spins
        self._signs = parents[0]
        patterns = (1 << np.arange(len(parents))) @ (parents != self._signs)
        rows = np.repeat(np.arange(n), np.diff(J.indptr))
        is_bound = patterns[rows] == patterns[J.indices]
        bonds = sp.csr_array((is_bound, J.indices, J.indptr), shape=J.shape, copy=True)
        bonds.eliminate_zeros()
        n_blocks, self._blocks = connected_components(bonds, connection="strong")

        i, j = rows[~is_bound], J.indices[~is_bound]
        values = J.data[~is_bound] * self._signs[i] * self._signs[j]
        ends = self._blocks[i], self._blocks[j]
        upper = sp.triu(sp.coo_array((values, ends), shape=(n_blocks, n_blocks)), format="csr")
        field = np.bincount(self._blocks, original.field * self._signs, n_blocks)
        self.problem = Problem(upper + upper.T, field, original.n_threads)
        self.parents = np.empty((len(parents), n_blocks), np.int8)
        self.parents[:, self._blocks] = parents * self._signs

    def expand(self, states: np.ndarray) -> np.ndarray:
        """States of the blocks, as states of the original spins."""
        return np.ascontiguousarray(states[:, self._blocks] * self._signs)
