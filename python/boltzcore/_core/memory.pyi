import numpy as np

from .matrix import Matrix

def store(
    bits: np.ndarray, x: Matrix, y: Matrix, begin: int, end: int, n_threads: int, /
) -> None: ...
def recall(
    bits: np.ndarray,
    n_outputs: int,
    cues: Matrix,
    begin: int,
    end: int,
    n_winners: int,
    share: float,
    n_threads: int,
    /,
) -> tuple[np.ndarray, np.ndarray]: ...
def count_bits(bits: np.ndarray, /) -> int: ...
