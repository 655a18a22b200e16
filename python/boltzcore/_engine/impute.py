"""Fills in missing entries, by sampling them with the known ones clamped."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._data.matrix import MatrixLike, check_matrix, view
from .._memory import check_memory
from .network import Network
from .rows import column_parts


def impute(
    network: Network, X: Any, missing: MatrixLike | None, n_sweeps: int, seed: int, n_threads: int
) -> np.ndarray:
    check_memory(14 * X.shape[0] * X.shape[1], "the dense result")
    filled = _dense(X, "X").astype(np.result_type(X.dtype, np.float32))  # keeps known values whole
    is_missing = np.isnan(filled)
    if missing is not None:
        mask = _dense(check_matrix(missing, "missing"), "missing")
        if mask.shape != X.shape or np.any((mask != 0) & (mask != 1)):
            raise ValueError(
                f"missing must be a boolean mask of X's shape {X.shape}, got {mask.dtype} values "
                f"of shape {mask.shape}"
            )
        is_missing |= mask.astype(bool)
    for block, columns in network.by_columns():
        is_missing[:, columns] = block.units.missing_sites(
            filled[:, columns], is_missing[:, columns], has_mask=missing is not None
        )
    filled[is_missing] = np.nan
    units = network.feature_units
    for own, (part, name) in zip(units, column_parts(view(filled), "X", units), strict=True):
        own.check(part, name, n_threads, allow_nan=True)
    rows = is_missing.any(axis=1)
    means = _core.infer.impute(network, view(filled[rows]), n_sweeps, seed, n_threads)
    filled[is_missing] = network.to_data(means)[is_missing[rows]]
    return filled


def _dense(X: Any, name: str) -> np.ndarray:
    view(X, name)  # checks the indices that SciPy would trust
    return X.toarray() if sp.issparse(X) else X
