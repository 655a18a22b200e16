"""The one way into the core's fully connected models."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from .. import _core
from .._memory import check_memory
from .sites import Sites, States

UNITS_PER_SLICE = 2**21  # of all its rows


class Parameters(NamedTuple):
    """The log weight of 0/1 units ``x`` is ``x'(couplings)x/2 + fields'x``."""

    couplings: np.ndarray
    fields: np.ndarray


class Graph:
    """A copy of a model's parameters, laid out for the core.

    Annealing starts from independent sites with the fields `base`.
    """

    def __init__(
        self, sites: Sites, parameters: Parameters, base: np.ndarray, n_threads: int
    ) -> None:
        self.sites, self.n_threads = sites, n_threads
        self.base = np.ascontiguousarray(base, np.float32)
        arrays = (np.ascontiguousarray(x, np.float32) for x in parameters)
        self.core = _core.boltzmann.Graph(sites.n_sites, sites.n_states, *arrays)

    def parameters(self) -> Parameters:
        n = self.sites.n_units
        parameters = Parameters(np.empty((n, n), np.float32), np.empty(n, np.float32))
        self.core.write(*parameters)
        return parameters

    def slices(self, n_rows: int, copies: int = 1) -> Iterator[slice]:
        """Runs of rows that take little memory, and let Ctrl-C through between them."""
        n_rows_each = min(4096, UNITS_PER_SLICE // self.sites.n_units) // copies
        return gen_batches(n_rows, max(1, n_rows_each)) if n_rows else iter(())

    def log_weights(self, rows: Any) -> np.ndarray:
        parts = (self.sites.states(rows[part]) for part in self.slices(rows.shape[0]))
        return np.concatenate([self.core.log_weights(x, self.n_threads) for x in parts])

    def inputs(self, states: States) -> np.ndarray:
        """What each unit would add to the log weight, given the other sites."""
        return self.core.inputs(states, self.n_threads).astype(np.float64)

    def sweep(
        self,
        chains: States,
        betas: np.ndarray,
        seed: int,
        *,
        free: np.ndarray | None = None,
        weighs: bool = False,
    ) -> np.ndarray:
        """Advance the chains by a Gibbs sweep at each point between the base, 0, and the model, 1.

        `free` marks the sites that may change, in one row or in a row for each chain. If it
        `weighs`, it returns each chain's log weight in annealed importance sampling.
        """
        marks = None if free is None else np.ascontiguousarray(np.atleast_2d(free), np.uint8)
        return self.core.sweep(
            chains, self.base, betas, free=marks, weighs=weighs, seed=seed, n_threads=self.n_threads
        )


def warming_up(n_sweeps: int, start: float = 0.0) -> np.ndarray:
    """Betas that rise to 1 over the first half of the sweeps, and stay there."""
    check_memory(32 * n_sweeps, f"a schedule of n_sweeps={n_sweeps}")
    rising = np.linspace(start, 1, n_sweeps // 2, endpoint=False)
    return np.concatenate([rising, np.ones(n_sweeps - len(rising))])


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))
