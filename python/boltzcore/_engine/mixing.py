"""Whether chains forget where they were."""

import numpy as np
from scipy.spatial.distance import cdist

N_CHAINS = 100  # enough to tell
FEWEST_CHAINS = 32
STUCK = 0.25


def memory(before: np.ndarray, after: np.ndarray, groups: np.ndarray | None = None) -> float:
    """How much nearer each chain is to its own earlier state than to the others' of its group.

    It is 0 for chains that mix, 1/2 for chains that stay in one of two equal modes, and 1 for
    chains that each keep a place of their own.
    """
    distances = cdist(after, before, "sqeuclidean")
    is_rival = ~np.eye(len(before), dtype=bool)
    if groups is not None:
        is_rival &= groups[:, None] == groups
    is_farther = np.sign(distances - np.diagonal(distances)[:, None])
    return float(is_farther[is_rival].sum() / max(1, is_rival.sum()))


def limit(n_chains: int) -> float:
    """Above it, a memory is long, and four deviations beyond what chance gives."""
    return max(STUCK, 4 / np.sqrt(3 * n_chains))
