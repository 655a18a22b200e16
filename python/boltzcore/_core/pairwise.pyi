from collections.abc import Sequence

import numpy as np

from .matrix import Matrix

class Schedule:
    def __init__(
        self, temperatures: np.ndarray, *, dynamics: str, order: str, n_sweeps: int, seconds: float
    ) -> None: ...

def advance(
    couplings: Matrix,
    scale: float,
    field: np.ndarray,
    spins: np.ndarray,
    schedule: Schedule,
    *,
    n_records: int,
    seed: int,
    n_threads: int,
) -> tuple[np.ndarray, np.ndarray]: ...

class Graph:
    def __init__(
        self, starts: np.ndarray, neighbours: np.ndarray, couplings: np.ndarray, field: np.ndarray
    ) -> None: ...
    def advance(
        self, spins: np.ndarray, schedule: Schedule, *, seed: int, n_threads: int
    ) -> None: ...
    def energies(
        self, spins: np.ndarray, reference: np.ndarray | None = None, *, n_threads: int
    ) -> np.ndarray: ...
    def flip_costs(self, spins: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
    def descend(self, spins: np.ndarray, *, n_threads: int) -> None: ...
    def tabu_search(
        self,
        spins: np.ndarray,
        tenures: Sequence[int],
        *,
        seconds: float,
        seed: int,
        n_threads: int,
    ) -> None: ...

class Moves:
    def __init__(
        self,
        *,
        sweeps: Sequence[str],
        clusters_below: float,
        trades_below: float,
        trade_every: int,
        exchange: bool,
    ) -> None: ...

class Ensemble:
    def __init__(
        self,
        graph: Graph,
        temperatures: np.ndarray,
        spins: np.ndarray,
        reference: np.ndarray,
        order: str,
        seed: int,
    ) -> None: ...
    def run(self, moves: Moves, n_records: int, every: int, *, n_threads: int) -> np.ndarray: ...
    def n_stuck(self, rung: int) -> int: ...
    def states(self, rung: int) -> np.ndarray: ...
