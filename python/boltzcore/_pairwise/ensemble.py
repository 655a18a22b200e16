"""Chains on a ladder of temperatures, and the moves that mix them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import _core
from .._memory import check_memory
from .engine import draw_seed
from .problem import Problem

_TRADE_EVERY = 8  # steps: a trade of differences costs about as much as that many sweeps
_CLUSTER_SWEEPS = 20  # what a cluster move costs


@dataclass(frozen=True)
class Moves:
    """What one step does. Metropolis sweeps mix faster, and Gibbs sweeps cannot cycle."""

    sweeps: tuple[str, ...] = ("metropolis", "gibbs")
    order: str = "sequential"
    clusters_below: float = 0.0  # colder rungs flip the clusters of Swendsen and Wang
    trades_below: float = 0.0  # and on these, pairs of chains trade clusters, as Houdayer's do
    exchange: bool = False  # of states between neighbouring rungs

    def work(self, problem: Problem, temperatures: np.ndarray, n_chains: int) -> float:
        """Roughly the cycles of a step. It bounds a run without a look at the clock, which would
        make a seed's result depend on the machine."""
        passes = len(self.sweeps) + 1 + _CLUSTER_SWEEPS * (temperatures < self.clusters_below)
        passes = passes + (temperatures < self.trades_below)
        return float(passes.sum()) * problem.sweep_work * -(-n_chains // 16)


class Series(NamedTuple):
    """Measurements, each of shape (n_rungs, n_chains, n_records)."""

    excess_energy: np.ndarray  # over that of the reference state
    magnetization: np.ndarray  # the sum of the spins
    pair_overlap: np.ndarray  # s's, for the two chains of a pair
    reference_overlap: np.ndarray
    field_overlap: np.ndarray  # h's

    def of_rungs(self, rungs: np.ndarray) -> "Series":
        return Series(*(values[rungs] for values in self))


class Ensemble:
    """`spins` has shape (n_rungs, n_chains, n_spins). Chains 2k and 2k + 1 are a pair, and pairs
    are independent. Energies are counted from the state `reference`."""

    def __init__(
        self,
        problem: Problem,
        temperatures: np.ndarray,
        spins: np.ndarray,
        reference: np.ndarray,
        moves: Moves,
        rng: np.random.Generator,
    ) -> None:
        self.problem, self.temperatures, self.reference = problem, temperatures, reference
        self.moves, self.n_chains = moves, spins.shape[1]
        self.step_work = moves.work(problem, temperatures, self.n_chains)
        self._core = _core.pairwise.Ensemble(
            problem.graph,
            np.ascontiguousarray(temperatures, np.float64),
            np.ascontiguousarray(spins),
            reference,
            moves.order,
            draw_seed(rng),
        )
        self._moves = _core.pairwise.Moves(
            sweeps=moves.sweeps,
            clusters_below=moves.clusters_below,
            trades_below=moves.trades_below,
            trade_every=_TRADE_EVERY,
            exchange=moves.exchange,
        )

    def run(self, n_records: int, every: int = 1) -> Series:
        """Make ``n_records * every`` steps."""
        n_bytes = 150 * len(self.temperatures) * self.n_chains * n_records  # with their analysis
        check_memory(n_bytes, f"a record of {n_records} steps for n_chains={self.n_chains}")
        n_threads = self.problem.n_threads
        return Series(*self._core.run(self._moves, n_records, every, n_threads=n_threads))

    def states(self, rungs: np.ndarray) -> np.ndarray:
        """Of shape (len(rungs), n_chains, n_spins)."""
        return np.stack([self._core.states(rung) for rung in rungs])

    def n_stuck(self, rungs: np.ndarray) -> np.ndarray:
        """How many spins stayed up through the last run in one chain, and down in another."""
        return np.array([self._core.n_stuck(rung) for rung in rungs])
