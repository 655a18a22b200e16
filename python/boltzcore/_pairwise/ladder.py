"""Ladders of temperatures whose neighbouring rungs overlap equally."""

from itertools import pairwise

import numpy as np

MOST_RUNGS = 256
SPACING = 1.1  # neighbours this far apart accept 44% of their exchanges


def distances(temperatures: np.ndarray, energies: np.ndarray) -> np.ndarray:
    """Between neighbouring rungs of rising temperature, from their mean energies.

    ``sqrt(d(1/T) dE)`` is the root of the symmetric Kullback-Leibler divergence of two rungs: how
    many standard deviations their energies lie apart. It holds across a phase transition too.
    """
    return np.sqrt(-np.diff(1 / temperatures) * np.maximum(np.diff(energies), 0))


def spaced_ladder(temperatures: np.ndarray, energies: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """New rising temperatures that include `kept`, from the mean energies on an old ladder that
    spans them. The hottest may be infinite."""
    betas = 1 / temperatures
    # Where the energy hardly changes, a rung for each factor of 50 still keeps barriers in reach.
    ratios = np.diff(np.log(np.minimum(temperatures, temperatures[np.isfinite(temperatures)][-1])))
    way = np.r_[0, np.cumsum(np.maximum(distances(temperatures, energies), ratios / 4 + 1e-6))]
    places = np.interp(-1 / kept, -betas, way)
    spacing = max(SPACING, (places[-1] - places[0]) / MOST_RUNGS)
    between = [
        np.linspace(a, b, int(np.ceil((b - a) / spacing)) + 1)[1:-1] for a, b in pairwise(places)
    ]
    return np.union1d(kept, 1 / np.interp(np.concatenate([[], *between]), way, betas))


def nearest_rungs(temperatures: np.ndarray, old: np.ndarray) -> np.ndarray:
    return np.abs(1 / temperatures[:, None] - 1 / old).argmin(axis=1)
