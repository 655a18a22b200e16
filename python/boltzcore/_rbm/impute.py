"""Fills in missing entries, by sampling them with the known ones clamped."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._matrix import MatrixLike, check_matrix, view
from .._runtime import check_memory
from .network import Network
from .units import SoftmaxUnits


def impute(
    network: Network, X: Any, missing: MatrixLike | None, n_sweeps: int, seed: int, n_threads: int
) -> np.ndarray:
    check_memory(14 * X.shape[0] * X.shape[1], "the dense result")
    units = network.features.units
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
    if isinstance(units, SoftmaxUnits):  # a group is known or missing as a whole
        if missing is None:
            is_missing |= units.over_group(np.logical_and, filled == 0)
        is_missing = units.over_group(np.logical_or, is_missing)
    filled[is_missing] = np.nan
    units.check(view(filled), "X", n_threads, imputing=True)
    rows = is_missing.any(axis=1)
    means = _core.infer.impute(network, view(filled[rows]), n_sweeps, seed, n_threads)
    filled[is_missing] = units.to_data(means)[is_missing[rows]]
    return filled


def _dense(X: Any, name: str) -> np.ndarray:
    view(X, name)  # checks the indices that SciPy would trust
    return X.toarray() if sp.issparse(X) else X
