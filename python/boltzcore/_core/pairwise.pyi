import numpy as np

from .matrix import Matrix

def advance(
    couplings: Matrix,
    scale: float,
    fields: np.ndarray,
    spins: np.ndarray,
    temperatures: np.ndarray,
    *,
    dynamics: str,
    order: str,
    n_sweeps: int,
    seconds: float,
    n_records: int,
    seed: int,
    n_threads: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
