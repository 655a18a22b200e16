"""The What-Where transform in vectorised NumPy: the tests' oracle and the benchmark's peer."""

import numpy as np
import scipy.sparse as sp
from numpy.lib.stride_tricks import sliding_window_view


def less_border(images):
    """Each image less the lower median of its outermost pixels, channel by channel."""
    inner = np.zeros(images.shape[1:3], bool)
    inner[1:-1, 1:-1] = True
    return images - np.quantile(images[:, ~inner], 0.5, axis=1, method="lower")[:, None, None]


def match(images, filters, min_contrast):
    """Each pixel's winning filter and cosine. The cosine of a faint or all-zero patch is NaN."""
    n_filters, window = filters.shape[:2]
    shape = images.shape[:3]
    margins = (window // 2, (window - 1) // 2)
    padded = np.pad(images.reshape(*shape, -1), ((0, 0), margins, margins, (0, 0)))
    patches = sliding_window_view(padded, (window, window, padded.shape[3]), axis=(1, 2, 3))
    patches = patches.reshape(-1, filters[0].size)
    norms = np.sqrt(np.einsum("pk,pk->p", patches, patches))
    by_image = norms.reshape(len(images), -1)
    inked = np.flatnonzero(by_image > min_contrast * by_image.max(axis=1, keepdims=True))
    dots = patches[inked] @ filters.reshape(n_filters, -1).T
    best = dots.argmax(axis=1)
    winners, cosines = np.zeros(len(patches), int), np.full(len(patches), np.nan, filters.dtype)
    winners[inked] = best
    cosines[inked] = dots[np.arange(len(best)), best] / norms[inked]
    return winners.reshape(shape), cosines.reshape(shape)


def encode(
    images,
    filters,
    grid=18,
    threshold=0.6,
    threshold_mode="absolute",
    one_per_cell=False,
    background="zero",
    min_contrast=0,
):
    """Codes of (n, height, width[, channels]) images, computed in the precision of `filters`."""
    n, n_filters = len(images), len(filters)
    images = images.astype(filters.dtype)
    images = less_border(images) if background == "border" else images
    winners, cosines = match(images, filters, min_contrast)
    if threshold_mode == "quantile":
        blank = np.isnan(cosines).all(axis=(1, 2), keepdims=True)
        threshold = np.nanquantile(np.where(blank, 0, cosines), threshold, (1, 2), keepdims=True)
    kept = cosines > threshold
    image, y, x = np.nonzero(kept)

    # Offsets from the centre, times the number of kept pixels: whole numbers, free of rounding.
    count = np.bincount(image, minlength=n)[image]
    dy, dx = (count * p - np.bincount(image, p, n)[image] for p in (y, x))
    squared_radius = np.ones(n)
    np.maximum.at(squared_radius, image, dy**2 + dx**2)
    radius = np.sqrt(squared_radius)[image]
    row, col = (
        np.minimum(grid - 1, ((d * grid / radius + grid) / 2).astype(int)) for d in (dy, dx)
    )

    cell = row * grid + col
    columns = cell * n_filters + winners[kept]
    if one_per_cell:
        by_cosine = np.argsort(-cosines[kept], kind="stable")
        _, first = np.unique((image * grid**2 + cell)[by_cosine], return_index=True)
        image, columns = image[by_cosine[first]], columns[by_cosine[first]]
    shape = (n, grid * grid * n_filters)
    bits = sp.coo_array((np.ones(len(image), bool), (image, columns)), shape)
    return bits.tocsr().astype(np.float32)  # tocsr merges repeats in every SciPy release
