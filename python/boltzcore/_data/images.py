"""Stacks of images as users pass them, read one batch at a time."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._checks import check_int
from .._warnings import warn
from .matrix import MatrixLike, check_matrix, view

Shape = tuple[int, ...]  # (height, width), or (height, width, channels)

USUAL_CHANNELS = 4  # an axis of this length or less is more likely colour than space


@dataclass
class Images:
    data: Any  # an array of shape (n, *shape), or a checked matrix of flat images
    shape: Shape

    def __len__(self) -> int:
        return self.data.shape[0]

    def rows(self, which: slice | np.ndarray) -> Any:
        """Some of the images as a checked matrix, copied only if their strides demand it."""
        batch = self.data[which]
        return check_matrix(batch.reshape(len(batch), -1) if batch.ndim > 2 else batch)

    def pixels(self, which: slice | np.ndarray) -> np.ndarray:
        """Some of the images, as a new float32 array of shape (n, height, width, channels)."""
        batch = self.rows(which)
        batch = batch.toarray() if sp.issparse(batch) else batch
        return batch.astype(np.float32).reshape(-1, *with_channels(self.shape))


def with_channels(shape: Shape) -> Shape:
    """(height, width, channels), with one channel for a grey image."""
    return (*shape, 1)[:3]


def check_images(X: MatrixLike, image_shape: Any) -> Images:
    """Accepts (n, height, width), (n, height, width, channels), or flat rows of either.

    Flat rows need `image_shape`, unless they are grey and square.
    """
    if not hasattr(X, "shape"):
        X = np.asarray(X)
    if len(X.shape) not in (2, 3, 4) or 0 in X.shape:
        raise ValueError(
            "X must hold one or more images, with shape (n, height, width), "
            f"(n, height, width, channels) or (n, n_features), got shape {tuple(X.shape)}"
        )
    if len(X.shape) > 2 and not sp.issparse(X):
        X = np.asarray(X)
    else:
        X = check_matrix(X)
        view(X)  # checks a CSR's structure, which SciPy trusts when it slices
    if _has_channels_first(X.shape[1:]):
        raise ValueError(
            f"X must have its channels last, as (n, height, width, channels), got shape {X.shape}: "
            "pass np.moveaxis(X, 1, -1)"
        )
    if image_shape is None:
        return Images(X, _guess_shape(X.shape))
    shape = _check_shape(image_shape)
    _check_agreement(X.shape, shape)
    return Images(X, shape)


def _has_channels_first(shape: Shape) -> bool:
    return len(shape) == 3 and shape[0] <= USUAL_CHANNELS < shape[2]


def _guess_shape(stack: Shape) -> Shape:
    if len(stack) == 2:
        side = math.isqrt(stack[1])
        if side * side != stack[1]:
            raise ValueError(
                f"X has {stack[1]} features, which is no square: pass image_shape=(height, width) "
                "or (height, width, channels)"
            )
        return side, side
    if len(stack) == 3 and stack[2] in (1, 3, 4) and min(stack[:2]) > USUAL_CHANNELS:
        warn(
            f"X of shape {stack} is read as {stack[0]} grey images of {stack[1]} x {stack[2]} "
            "pixels. If it is one colour image, pass X[None]; if not, say so with "
            f"image_shape={stack[1:]}"
        )
    return stack[1:]


def _check_shape(image_shape: Any) -> Shape:
    if np.shape(image_shape) not in ((2,), (3,)):
        raise ValueError(
            "image_shape must be None, (height, width) or (height, width, channels), "
            f"got {image_shape!r}"
        )
    shape = tuple(check_int(f"image_shape[{k}]", size) for k, size in enumerate(image_shape))
    if _has_channels_first(shape):
        raise ValueError(
            f"image_shape must have its channels last, got {shape}: pass "
            f"np.moveaxis(X.reshape(-1, *{shape}), 1, -1) without image_shape"
        )
    return shape


def _check_agreement(stack: Shape, shape: Shape) -> None:
    found, wanted, size = with_channels(stack[1:]), with_channels(shape), math.prod(shape)
    if stack[1:] == (size,) or (len(stack) > 2 and found == wanted):
        return
    message = f"X must have shape (n, {', '.join(map(str, shape))}) or (n, {size}), got {stack}"
    if with_channels(stack) == wanted and len(stack) < 4:
        message += ": for one image, pass X[None]"
    elif len(stack) > 2 and found[:2] == wanted[:2]:
        message += f": the number of channels must be {wanted[2]}, not {found[2]}"
    raise ValueError(message)
