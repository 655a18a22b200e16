"""Learns the encoder's filters: k-means on patches of unit length."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from .._data.images import Images
from .._memory import check_memory

N_PATCHES = 100_000
BACKGROUND = 1.2 / 5  # root mean square of a patch, as a share of the brightest pixel
SAMPLED_PIXELS = 2**21  # patches come from this many pixels, and from no fewer than 64 images
BATCH_PIXELS = 2**19


def learn_filters(
    images: Images, n_filters: int, window: int, seed: int, verbose: int
) -> np.ndarray:
    """Filters of unit length, with shape (n_filters, window, window)."""
    check_memory(12 * N_PATCHES * window**2, f"learning filters with window={window}")
    rng = np.random.default_rng(seed)
    batch_size = math.ceil(BATCH_PIXELS / math.prod(images.shape))
    with tqdm(desc="Learning filters", total=3, unit="step", disable=not verbose) as progress:
        brightest = _brightest_pixel(images, batch_size)
        progress.update()
        patches = _sample_patches(images, window, brightest, batch_size, rng)
        progress.update()
        if len(patches) < n_filters:
            raise ValueError(
                f"n_filters={n_filters} needs as many patches that are not background, and X gave "
                f"{len(patches)}: pass more images, or lower n_filters or window"
            )
        centres = _cluster(normalize(patches, copy=False), n_filters, rng)
        progress.update()
    return normalize(centres).reshape(n_filters, window, window)


def _brightest_pixel(images: Images, batch_size: int) -> float:
    with np.errstate(over="ignore"):
        batches = map(images.pixels, gen_batches(len(images), batch_size))
        brightest = float(np.max([(batch.max(), -batch.min()) for batch in batches]))
    if not math.isfinite(brightest):
        raise ValueError("X contains NaN, infinity or a value too large for float32")
    return brightest or 1.0


def _sample_patches(
    images: Images, window: int, brightest: float, batch_size: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to about N_PATCHES flat patches that are not background, in random order."""
    n_images = min(len(images), max(64, SAMPLED_PIXELS // math.prod(images.shape)))
    chosen = np.sort(rng.choice(len(images), n_images, replace=False))
    margins = (window // 2, (window - 1) // 2)
    patches = []
    for batch in gen_batches(n_images, batch_size):
        pixels = images.pixels(chosen[batch]) / np.float32(brightest)
        mean_square = uniform_filter(pixels**2, (1, window, window), mode="constant")
        centres = np.flatnonzero(mean_square >= BACKGROUND**2)
        share = math.ceil(N_PATCHES * len(pixels) / n_images)
        centres = rng.choice(centres, min(share, len(centres)), replace=False)
        padded = np.pad(pixels, ((0, 0), margins, margins))
        windows = sliding_window_view(padded, (window, window), axis=(1, 2))
        patches.append(windows[np.unravel_index(centres, pixels.shape)].reshape(-1, window**2))
    return rng.permutation(np.concatenate(patches))


def _cluster(patches: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    with threadpool_limits(1):  # scikit-learn's result varies with its threads
        seed = int(rng.integers(2**31))
        start, _ = kmeans_plusplus(patches[: 200 * n_clusters], n_clusters, random_state=seed)
        k_means = KMeans(n_clusters, init=start, max_iter=40, copy_x=False, random_state=seed)
        return k_means.fit(patches).cluster_centers_
