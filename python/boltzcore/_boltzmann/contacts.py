"""Which sites of a Potts model touch."""

import numpy as np


def contact_scores(couplings: np.ndarray, gap: int | None) -> np.ndarray:
    """Norms in the zero-sum gauge, less the share that each site's own variability explains."""
    n_sites, n_states = couplings.shape[:2]
    kept = np.flatnonzero(np.arange(n_states) != gap)
    norms = np.empty((n_sites, n_sites))
    for site, blocks in enumerate(couplings):  # by state, other site and its state
        blocks = blocks - blocks.mean(axis=0, dtype=float)
        blocks -= blocks.mean(axis=2, keepdims=True)
        norms[site] = np.linalg.norm(blocks[kept][:, :, kept], axis=(0, 2))
    norms = (norms + norms.T) / 2
    totals = norms.sum(axis=0)
    if totals.any():  # the means leave out the diagonal
        norms -= np.outer(totals, totals) / totals.sum() * n_sites / (n_sites - 1)
    np.fill_diagonal(norms, 0)
    return norms
