"""Turns what users pass as a matrix into something that the core can read in place."""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array

from .. import _core

if TYPE_CHECKING:
    from .._core.matrix import Matrix as Matrix
else:
    Matrix = _core.matrix.Matrix

MatrixLike = Any  # an array, a data frame, or a SciPy sparse array or matrix


def check_matrix(X: MatrixLike, name: str = "X") -> Any:
    """A non-empty 2-D numeric array or CSR matrix, copied only if it is neither.

    Values are not looked at, and neither is a CSR's structure, which `view` checks.
    """
    if hasattr(X, "sparse") and hasattr(X, "columns"):  # a data frame of sparse columns
        X = X.sparse.to_coo()
    if sp.issparse(X) and X.format != "csr":
        X = _to_csr(X, name)
    if getattr(getattr(X, "dtype", None), "kind", None) == "c":  # scikit-learn expects these words
        raise ValueError(f"Complex data not supported: {name} must be real, got type {X.dtype}")
    try:
        given, X = X, check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name=name)
    except (ValueError, TypeError):
        _refuse_text(X, name)
        raise
    if X.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold bool, integer or float values, got type {X.dtype}")
    if X.dtype.kind == "O":
        _refuse_text(given, name)
    if X.dtype.kind == "O" or X.dtype.itemsize > 8 or not X.dtype.isnative:
        X = X.astype(np.float64)
    return X


def view(X: Any, name: str = "X") -> Matrix:
    """The core's view of a result of `check_matrix`."""
    try:
        if not sp.issparse(X):
            return Matrix(X)
        indices, indptr = (np.require(a, requirements=("C", "A")) for a in (X.indices, X.indptr))
        return Matrix(X.data, indices, indptr, *X.shape)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid matrix: {error}") from None


def dense(X: Any, name: str) -> np.ndarray:
    """A result of `check_matrix` as an array, which is no copy if it is one."""
    view(X, name)  # checks the indices that SciPy would trust
    return X.toarray() if sp.issparse(X) else X


def check_mask(missing: MatrixLike, shape: tuple[int, ...]) -> np.ndarray:
    mask = dense(check_matrix(missing, "missing"), "missing")
    if mask.shape != shape or np.any((mask != 0) & (mask != 1)):
        raise ValueError(
            f"missing must be a boolean mask of X's shape {shape}, got {mask.dtype} values "
            f"of shape {mask.shape}"
        )
    return mask.astype(bool)


def _refuse_text(X: Any, name: str) -> None:
    cells: Any = np.empty(0) if sp.issparse(X) else np.asarray(X, object)
    if cells.ndim == 1 and cells.size and isinstance(cells[0], str):
        raise ValueError(f"{name} must be rows of numbers, got text such as {cells[0]!r:.80}")
    if cells.ndim != 2:
        return
    for title, column in zip(getattr(X, "columns", range(cells.shape[1])), cells.T, strict=True):
        try:
            np.array([x for x in column if isinstance(x, str)], np.float64)
        except ValueError as error:
            raise ValueError(
                f"column {title!r} of {name} holds strings, and must hold numbers ({error}). "
                "MixedRBM, RBMImputer and RBMClassifier(visible='mixed') take categories"
            ) from None


def _to_csr(X: Any, name: str) -> Any:
    # SciPy's conversions trust their indices, and write out of bounds when one is wrong.
    try:
        if X.format == "coo":
            X = type(X)((X.data, X.coords), shape=X.shape)
        elif X.format in ("csc", "bsr"):
            X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
            X.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid matrix: {error}") from None
    return X.tocsr()
