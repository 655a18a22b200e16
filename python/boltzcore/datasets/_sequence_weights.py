"""Weights that make up for the near copies in an alignment."""

import math

import numpy as np

from .. import _core
from .._boltzmann.rows import check_codes
from .._checks import check_real
from .._data.matrix import MatrixLike
from .._pairwise.inputs import dense_rows
from .._runtime import resolve_threads


def sequence_weights(
    codes: MatrixLike, identity: float = 0.8, *, n_threads: int | None = None
) -> np.ndarray:
    """For each row, 1 over the number of rows that share `identity` of its sites or more.

    The row itself counts, and a gap is a letter like any other. The sum of the weights is the
    effective number of sequences. `codes` has shape (n_sequences, n_sites), with values below 256.

    Examples
    --------
    >>> sequence_weights([[1, 2, 3, 4, 5], [1, 2, 3, 4, 0], [5, 4, 3, 2, 1]])
    array([0.5, 0.5, 1. ])
    """
    identity = check_real("identity", identity, above=0, at_most=1)
    letters = check_codes(dense_rows(codes, "codes"), "codes", 256).astype(np.uint8)
    most_differences = math.floor((1 - identity) * letters.shape[1] + 1e-9)  # 1 - 0.8 is below 0.2
    return 1 / _core.boltzmann.count_neighbours(
        letters, most_differences, resolve_threads(n_threads)
    )
