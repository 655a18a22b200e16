"""Learns the encoder's filters: k-means on patches of unit length."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches
from threadpoolctl import threadpool_limits

from .._data.images import Images
from .._memory import check_memory
from .._progress import progress_bar
from .background import patch_energy, read_pixels

N_PATCHES = 100_000
BACKGROUND = 1.2 / 5  # root mean square of a patch, as a share of the brightest pixel
SAMPLED_PIXELS = 2**21  # patches come from this many pixels, and from no fewer than 64 images
BATCH_PIXELS = 2**19


def learn_filters(
    images: Images, n_filters: int, window: int, subtract_border: bool, seed: int, verbose: int
) -> np.ndarray:
    """Filters of unit length, with shape (n_filters, window, window) and any channels."""
    shape = (window, window, *images.shape[2:])
    check_memory(12 * N_PATCHES * math.prod(shape), f"learning filters with window={window}")
    rng = np.random.default_rng(seed)
    batch_size = math.ceil(BATCH_PIXELS / math.prod(images.shape))
    with progress_bar("Learning filters", verbose, total=3, unit="step") as progress:
        batches = (
            read_pixels(images, b, subtract_border) for b in gen_batches(len(images), batch_size)
        )
        brightest = max(map(_brightest_pixel, batches)) or 1.0
        progress.update()
        patches = _sample_patches(images, subtract_border, window, brightest, batch_size, rng)
        progress.update()
        if len(patches) < n_filters:
            raise ValueError(
                f"n_filters={n_filters} needs as many patches that are not background, and X gave "
                f"{len(patches)}: pass more images, or lower n_filters or window"
            )
        centres = _cluster(normalize(patches, copy=False), n_filters, rng)
        progress.update()
    return normalize(centres).reshape(n_filters, *shape)


def _brightest_pixel(pixels: np.ndarray) -> float:
    if pixels.shape[3] == 1:
        return float(max(pixels.max(), -pixels.min()))
    return math.sqrt(np.einsum("nyxc,nyxc->nyx", pixels, pixels, dtype=np.float64).max())


def _sample_patches(
    images: Images,
    subtract_border: bool,
    window: int,
    brightest: float,
    batch_size: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Up to about N_PATCHES flat patches that are not background, in random order."""
    n_images = min(len(images), max(64, SAMPLED_PIXELS // math.prod(images.shape[:2])))
    chosen = np.sort(rng.choice(len(images), n_images, replace=False))
    margins = (window // 2, (window - 1) // 2)
    patches = []
    for batch in gen_batches(n_images, batch_size):
        pixels = read_pixels(images, chosen[batch], subtract_border) / np.float32(brightest)
        centres = np.flatnonzero(patch_energy(pixels, window) >= BACKGROUND**2)
        share = math.ceil(N_PATCHES * len(pixels) / n_images)
        centres = rng.choice(centres, min(share, len(centres)), replace=False)
        padded = np.pad(pixels, ((0, 0), margins, margins, (0, 0)))
        windows = np.moveaxis(sliding_window_view(padded, (window, window), axis=(1, 2)), 3, -1)
        found = windows[np.unravel_index(centres, pixels.shape[:3])]
        patches.append(found.reshape(-1, window**2 * pixels.shape[3]))
    return rng.permutation(np.concatenate(patches))


def _cluster(patches: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    with threadpool_limits(1):  # scikit-learn's result varies with its threads
        seed = int(rng.integers(2**31))
        start, _ = kmeans_plusplus(patches[: 200 * n_clusters], n_clusters, random_state=seed)
        k_means = KMeans(n_clusters, init=start, max_iter=40, copy_x=False, random_state=seed)
        return k_means.fit(patches).cluster_centers_
