import numpy as np

from .matrix import Matrix

def encode(
    images: Matrix,
    filters: np.ndarray,
    grid: int,
    height: int,
    width: int,
    threshold: float,
    quantile: bool,
    one_per_cell: bool,
    subtract_border: bool,
    min_contrast: float,
    n_threads: int,
    /,
) -> tuple[np.ndarray, list[np.ndarray], np.ndarray, np.ndarray]: ...
def join(blocks: list[np.ndarray], n_threads: int, /) -> tuple[np.ndarray, np.ndarray]: ...
def draw(
    codes: Matrix, filters: np.ndarray, grid: int, height: int, width: int, n_threads: int, /
) -> np.ndarray: ...
