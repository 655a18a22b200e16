"""Stacks of images as users pass them, read one batch at a time."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._checks import check_int
from .matrix import MatrixLike, check_matrix, view


@dataclass
class Images:
    data: Any  # an (n, height, width) array, or a checked matrix of flat images
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.data.shape[0]

    def rows(self, which: slice | np.ndarray) -> Any:
        """Some of the images as a checked matrix, copied only if their strides demand it."""
        batch = self.data[which]
        return check_matrix(batch.reshape(len(batch), -1) if batch.ndim == 3 else batch)

    def pixels(self, which: slice | np.ndarray) -> np.ndarray:
        """Some of the images, as a float32 array of shape (n, height, width)."""
        batch = self.rows(which)
        batch = batch.toarray() if sp.issparse(batch) else batch
        return batch.astype(np.float32).reshape(-1, *self.shape)


def check_images(X: MatrixLike, image_shape: Any) -> Images:
    """Accepts (n, height, width), or (n, height * width) if square or given `image_shape`."""
    if not hasattr(X, "shape"):
        X = np.asarray(X)
    if len(X.shape) not in (2, 3) or 0 in X.shape:
        raise ValueError(
            "X must hold one or more grey images, with shape (n, height, width) or "
            f"(n, height * width), got shape {tuple(X.shape)}"
        )
    if len(X.shape) == 3 and not sp.issparse(X):
        X = np.asarray(X)
    else:
        X = check_matrix(X)
        view(X)  # checks a CSR's structure, which SciPy trusts when it slices
    if image_shape is None:
        side = math.isqrt(X.shape[1])
        if X.ndim == 2 and side * side != X.shape[1]:
            raise ValueError(
                f"X has {X.shape[1]} features, which is no square: pass image_shape=(height, width)"
            )
        return Images(X, X.shape[1:] if X.ndim == 3 else (side, side))
    height, width = _check_shape(image_shape)
    if X.shape[1:] not in ((height, width), (height * width,)):
        raise ValueError(
            f"X must have shape (n, {height}, {width}) or (n, {height * width}), got {X.shape}"
        )
    return Images(X, (height, width))


def _check_shape(image_shape: Any) -> tuple[int, int]:
    if np.shape(image_shape) != (2,):
        raise ValueError(f"image_shape must be None or (height, width), got {image_shape!r}")
    return check_int("image_shape[0]", image_shape[0]), check_int("image_shape[1]", image_shape[1])
