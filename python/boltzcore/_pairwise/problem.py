"""The terms of an Ising energy, as the core's kernels and the algorithms above them need them."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from .. import _core
from .._data.matrix import view
from .._runtime import resolve_threads
from .engine import advance, draw_seed, random_spins
from .results import Annealed

_FLOAT32_BITS = 23  # of a spin's bound, to which the kernel of single chains rounds its terms
_FEW_SPINS = 100


class Flips(NamedTuple):
    """Of each spin in a few local minima, one a row. Both are 0 for a flip that is free."""

    costs: np.ndarray
    barriers: np.ndarray  # lower, if the neighbours that hold the spin are cheap to flip first


class Problem:
    """The energy ``-s'Js/2 - h's`` of at least one spin, and the threads that may work on it."""

    def __init__(self, couplings: sp.csr_array, field: np.ndarray, n_threads: int | None) -> None:
        view(couplings, "couplings")  # SciPy would trust indices that were edited or loaded
        self.couplings, self.field, self.n_spins = couplings, field, len(field)
        self.n_threads = resolve_threads(n_threads)
        self.graph = _core.pairwise.Graph(
            *(np.ascontiguousarray(a, np.int64) for a in (couplings.indptr, couplings.indices)),
            *(np.ascontiguousarray(a, np.float64) for a in (couplings.data, field)),
        )

    @property
    def sweep_work(self) -> int:
        """Roughly the cycles that a sweep takes for 16 replicas."""
        return 25 * self.n_spins + self.couplings.nnz + 200

    @cached_property
    def bounds(self) -> np.ndarray:
        """The most that each spin's input can be."""
        return abs(self.couplings) @ np.ones(self.n_spins) + np.abs(self.field)

    @cached_property
    def least_term(self) -> float:
        """In magnitude, of those that are not 0. Infinite if there is none."""
        terms = np.abs(self.couplings.data), np.abs(self.field)
        return min(sizes.min(where=sizes > 0, initial=np.inf) for sizes in terms)

    @cached_property
    def flips(self) -> Flips:
        """These are the scales that matter: a small term shows in them even if it is the
        difference of two large ones."""
        n_minima = min(16, 1 + 1000 // self.n_spins)
        minima = random_spins(np.random.default_rng(0), n_minima, self.n_spins, "n_minima")
        self.descend(minima)
        return Flips(*np.stack([self.graph.flip_costs(spins) for spins in minima], axis=1))

    @cached_property
    def unfrustrated_state(self) -> np.ndarray | None:
        """A state that satisfies every coupling and the field, if there is one."""
        if self.n_spins > _FEW_SPINS:  # a corner of a dense glass already shows that there is none
            corner = slice(_FEW_SPINS)
            part = Problem(self.couplings[corner, corner], self.field[corner], self.n_threads)
            if part.unfrustrated_state is None:
                return None
        # The field couples to one more spin, which is up. Each spin has a node for up and one for
        # down, and a term joins the nodes that satisfy it.
        n = self.n_spins + 1
        field = sp.csr_array(self.field[:, None])
        terms = sp.block_array([[self.couplings, field], [None, sp.csr_array((1, 1))]]).tocoo()
        ends = terms.coords[1] + n * (terms.data < 0)
        nodes = np.r_[terms.coords[0], terms.coords[0] + n], np.r_[ends, (ends + n) % (2 * n)]
        links = sp.coo_array((np.ones(2 * terms.nnz, bool), nodes), shape=(2 * n, 2 * n))
        up, down = connected_components(links, directed=False)[1].reshape(2, n)
        if np.any(up == down):
            return None
        state = np.sign(up - down).astype(np.int8)
        return state[:-1] * state[-1]

    def energies(self, states: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
        """If they are counted from a `reference` state, a huge term that all share hides none."""
        return self.graph.energies(
            np.ascontiguousarray(states), reference, n_threads=self.n_threads
        )

    def ranked(self, states: np.ndarray) -> Annealed:
        """Lowest first, even among energies that round to the same."""
        states = np.ascontiguousarray(states)
        energies = self.energies(states)
        order = np.lexsort((self.energies(states, states[energies.argmin()]), energies))
        return Annealed(states[order], energies[order])

    def descend(self, spins: np.ndarray) -> None:
        """Take each row to a local minimum, in place."""
        self.graph.descend(spins, n_threads=self.n_threads)

    def advance(
        self,
        spins: np.ndarray,
        temperatures: Any,
        n_sweeps: int,
        *,
        rng: np.random.Generator,
        dynamics: str = "metropolis",
        order: str = "sequential",
        seconds: float = 0.0,
    ) -> None:
        """Advance each row of `spins` in place, as `engine.advance` does, by the fastest kernel
        that loses no term."""
        temperatures = np.ascontiguousarray(np.atleast_1d(temperatures), np.float64)
        rule: dict[str, Any] = {"dynamics": dynamics, "order": order}
        is_dense = self.couplings.nnz > self.n_spins**2 / 6 and self.n_spins >= 48
        if (len(spins) <= 2 or is_dense or order == "random") and self._fits_float32(temperatures):
            rule |= {"seconds": seconds, "rng": rng, "n_threads": self.n_threads}
            advance(self.couplings, self.field, spins, temperatures, n_sweeps, **rule)
        else:
            schedule = _core.pairwise.Schedule(
                temperatures, n_sweeps=n_sweeps, seconds=seconds if n_sweeps else 0.0, **rule
            )
            self.graph.advance(spins, schedule, seed=draw_seed(rng), n_threads=self.n_threads)

    def _fits_float32(self, temperatures: np.ndarray) -> bool:
        """Whether float32 would round by far less than the temperature, or, in a run that ends
        frozen, by less than any flip costs."""
        errors = self._float32_errors
        if errors.max() < 1e-3 * temperatures.min():
            return True
        if len(temperatures) == 1 and temperatures[0] > 0:
            return False
        blur = np.maximum(4 * errors, 1e-20 * errors.max())
        return not np.any((self.flips.costs > 0) & (self.flips.costs < blur))

    @cached_property
    def _float32_errors(self) -> np.ndarray:
        """Of each spin's input: one step of rounding, and what the steps add up to if its
        couplings all pull the same way."""
        J, bits = self.couplings, _FLOAT32_BITS - np.frexp(np.minimum(self.bounds, 1e308))[1]
        steps = np.ldexp(np.abs(J.data), np.repeat(bits, np.diff(J.indptr)))
        lost = sp.csr_array((steps - np.rint(steps), J.indices, J.indptr), shape=J.shape)
        total = np.abs(lost @ np.ones(self.n_spins))
        return np.ldexp(self.bounds, 1 - _FLOAT32_BITS) + np.ldexp(total, -bits)
