import numpy as np

from .matrix import Matrix

class States:
    def __init__(self, n_sites: int, n_states: int, X: Matrix, /) -> None: ...
    def subset(self, rows: np.ndarray, /) -> States: ...
    def codes(self) -> np.ndarray: ...
    def counts(self, weights: np.ndarray, /) -> np.ndarray: ...

class Graph:
    def __init__(
        self, n_sites: int, n_states: int, couplings: np.ndarray, fields: np.ndarray, /
    ) -> None: ...
    def write(self, couplings: np.ndarray, fields: np.ndarray, /) -> None: ...
    def coupling_norm(self) -> float: ...
    def log_weights(self, states: States, n_threads: int, /) -> np.ndarray: ...
    def inputs(self, states: States, n_threads: int, /) -> np.ndarray: ...
    def sweep(
        self,
        chains: States,
        base: np.ndarray,
        betas: np.ndarray,
        *,
        free: np.ndarray | None,
        weighs: bool,
        seed: int,
        n_threads: int,
    ) -> np.ndarray: ...

class Ascent:
    def __init__(
        self,
        graph: Graph,
        centre: np.ndarray,
        mean: np.ndarray,
        square: np.ndarray,
        total: np.ndarray,
        /,
    ) -> None: ...
    def add_states(
        self, states: States, *, observed: float, predicted: float, n_threads: int
    ) -> None: ...
    def add_gradient(self, pairs: np.ndarray | None, fields: np.ndarray, /) -> None: ...
    def step(
        self,
        number: int,
        *,
        rate: float,
        field_rate: float,
        decay: float,
        n_threads: int,
    ) -> None: ...

def count_neighbours(codes: np.ndarray, most_differences: int, n_threads: int, /) -> np.ndarray: ...
