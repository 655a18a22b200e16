import numpy as np

from .matrix import Matrix

_Position = tuple[int, int] | None

def value_range(X: Matrix, n_threads: int, /) -> tuple[float, float, _Position, _Position]: ...
def check_one_hot(
    X: Matrix, group_starts: np.ndarray, n_threads: int, /
) -> tuple[np.ndarray, _Position]: ...
def digest(X: Matrix, n_threads: int, /) -> int: ...
def column_statistics(
    X: Matrix, rows: np.ndarray, weights: np.ndarray | None, n_threads: int, /
) -> np.ndarray: ...
