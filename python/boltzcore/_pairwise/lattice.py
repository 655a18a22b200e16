"""Hypercubic lattices."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._checks import check_flag, check_int
from .._memory import check_memory


def lattice_links(shape: Any, periodic: bool) -> sp.coo_array:
    """A 1 from each site to its next neighbour along each axis, with sites in C order."""
    if np.ndim(shape) > 1 or np.size(shape) == 0:
        raise ValueError(f"shape must be an integer or a sequence of integers, got {shape!r}")
    sides = [check_int("each side in shape", side) for side in np.ravel(shape).tolist()]
    periodic = check_flag("periodic", periodic)
    n = math.prod(sides)
    check_memory(150 * n * len(sides), f"a lattice of shape {tuple(sides)}")
    sites = np.arange(n).reshape(sides)
    starts, ends = [], []
    for axis, side in enumerate(sides):
        steps = np.arange(side if periodic and side > 1 else side - 1)
        starts.append(sites.take(steps, axis).ravel())
        ends.append(sites.take((steps + 1) % side, axis).ravel())
    coords = np.concatenate(starts), np.concatenate(ends)
    return sp.coo_array((np.ones(len(coords[0])), coords), shape=(n, n))


def flat_field(field: Any, shape: Any) -> Any:
    """A field in the shape of the lattice, as a vector. Any other is left as it is."""
    return np.ravel(field) if np.shape(field) == tuple(np.atleast_1d(shape)) else field
