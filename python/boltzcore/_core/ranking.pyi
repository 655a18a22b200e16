from typing import Any

import numpy as np

from .matrix import Matrix

Scoring = Any  # as in _models/scoring.py

def pair_scores(
    scoring: Scoring, users: np.ndarray, items: np.ndarray, n_threads: int, /
) -> np.ndarray: ...
def best_items(scoring: Scoring, seen: Matrix, n: int, n_threads: int, /) -> np.ndarray: ...
