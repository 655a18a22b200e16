"""Checks of binary rows and of integer codes."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._data.matrix import MatrixLike, check_mask, view
from .._pairwise.inputs import check_rows, check_values, dense_rows

CODINGS = {0: "0 and 1", -1: "-1 and 1"}  # by the value of a unit that is off
MOST_STATES = 2**15 - 1


def check_binary(X: MatrixLike, off: int | None = None) -> tuple[Any, int]:
    """The rows, and the value of a unit that is off. `off` is that of a fitted model."""
    rows = check_rows(X, "X")
    requirement = "be binary: all 0 and 1, or all -1 and 1"
    if off is None:
        off = -1 if _core.statistics.value_range(view(rows), 1)[0] < 0 else 0
    else:
        requirement = f"be binary, as in fit: {CODINGS[off]}"
    if off and sp.issparse(rows):  # whose absent entries are zeros
        rows = dense_rows(rows, "X")
    check_values(rows, "X", off, requirement)
    return rows, off


def check_codes(values: np.ndarray, name: str, n_states: int | None) -> np.ndarray:
    """Dense rows of whole numbers below `n_states`, as integers."""
    limit = min(n_states or 2**31, 2**31)
    is_valid = (values >= 0) & (values < np.float64(limit))
    if values.dtype.kind == "f":
        is_valid &= values == np.floor(values)
    if not is_valid.all():
        row, site = np.unravel_index(np.argmin(is_valid), values.shape)
        wanted = f"from 0 to {limit - 1}" if n_states else "of 0 or more"
        raise ValueError(
            f"{name} must hold whole codes {wanted}, got {values[row, site]} in row {row} at site "
            f"{site}"
        )
    return values.astype(np.int16 if values.max() <= MOST_STATES else np.int32, order="C")


def split_missing(X: MatrixLike, missing: MatrixLike, filler: int) -> tuple[np.ndarray, np.ndarray]:
    """A copy of X with `filler` for its NaNs and where `missing` is set, and the mask of both."""
    values = dense_rows(X, "X").astype(np.float64)
    mask = np.isnan(values)
    if missing is not None:
        mask |= check_mask(missing, values.shape)
    values[mask] = filler
    return values, mask
