"""Finds out whether images have a plain background, and warns when it spoils their codes."""

import math

import numpy as np
from scipy.ndimage import uniform_filter

from .._data.images import Images
from .._warnings import warn

MIN_CONTRAST = 0.1  # what "auto" comes to in a fit
TOLERANCE = 0.25  # values count as one level within this share of an image's contrast
SURVEYED_VALUES = 2**20  # in 16 to 500 images
# Noise reaches the codes when an image's residue is above this share of min_contrast. It is under
# 1 because the quietest side is set against the loudest of many patches.
SAFE_RESIDUE = 0.65


def read_pixels(images: Images, which: slice | np.ndarray, subtract_border: bool) -> np.ndarray:
    """Finite pixels, at a quarter of their scale so that no difference or colour overflows."""
    with np.errstate(over="ignore"):
        pixels = images.pixels(which)
    if not np.isfinite(pixels).all():
        raise ValueError("X contains NaN, infinity or a value too large for float32")
    pixels *= 0.25
    if subtract_border and (levels := _level(pixels)).any():
        pixels -= levels[:, None, None]
    return pixels


def patch_energy(pixels: np.ndarray, window: int) -> np.ndarray:
    """The mean squared length of the pixels in each patch, with shape (n, height, width)."""
    return uniform_filter((pixels**2).sum(axis=3), (1, window, window), mode="constant")


def has_background(images: Images, window: int) -> bool:
    """Whether nearly all the borders share one level, or are each plain. Photographs do neither."""
    n_images = min(len(images), 500, max(16, SURVEYED_VALUES // math.prod(images.shape)))
    chosen = np.linspace(0, len(images) - 1, n_images).astype(int)
    parts = np.array_split(chosen, min(n_images, 16))
    surveys = (_survey(read_pixels(images, part, False), window) for part in parts)
    levels, contrasts, is_plain = map(np.concatenate, zip(*surveys, strict=True))
    if not (shown := contrasts > 0).any():
        return False
    distances = np.linalg.norm(levels - np.median(levels, axis=0), axis=1)
    is_shared = distances < TOLERANCE * np.median(contrasts[shown])
    return bool(max(is_shared.mean(), is_plain[shown].mean()) >= 0.95)


def warn_of_noise(residues: np.ndarray, min_contrast: float) -> None:
    if share := _notable_share(residues > SAFE_RESIDUE * min_contrast):
        warn(
            f"in {share}, the background is too noisy or uneven for min_contrast={min_contrast:g}, "
            "and enters the codes. Fit with a higher min_contrast, or clean the images. If they "
            'have no plain background, fit with background="zero"'
        )


def warn_of_faint_background(residues: np.ndarray) -> None:
    """For an encoder that takes the pixels as they are."""
    if share := _notable_share((residues > 0) & (residues < TOLERANCE)):
        warn(
            f"in {share}, the background is not quite 0, and enters the codes. Fit the encoder "
            f'again, or set background="border" and min_contrast={MIN_CONTRAST}. Setting '
            'background="zero" keeps these codes'
        )


def warn_of_inversion(inks: np.ndarray, filters: np.ndarray) -> None:
    signs = np.sign(filters.sum(axis=(1, 2, 3)))
    if (signs == signs[0]).all() and (share := _notable_share(inks * signs[0] < 0)):
        found, known = ("darker", "lighter") if signs[0] > 0 else ("lighter", "darker")
        warn(
            f"in {share}, the object is {found} than the border, but the filters know only "
            f"{known} ones. Invert these images, or fit on images of both kinds. If each pixel "
            "was standardised, pass the images without that"
        )


def _notable_share(affected: np.ndarray) -> str | None:
    """In words, unless so few images are affected that they may just be odd ones."""
    n = np.count_nonzero(affected)
    return f"{n} of {len(affected)} images" if n > 0.1 * len(affected) else None


def _survey(pixels: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each image's level, its strongest patch's root mean square, and if its border is plain."""
    levels = _level(pixels).astype(np.float64)
    pixels = pixels - levels[:, None, None]
    contrasts = np.sqrt(patch_energy(pixels, window).max(axis=(1, 2)))
    is_level = np.linalg.norm(_border(pixels), axis=2) < TOLERANCE * contrasts[:, None]
    return levels, contrasts, is_level.mean(axis=1) >= 0.9


def _level(pixels: np.ndarray) -> np.ndarray:
    """The background as the core finds it: the lower median of the border, in each channel."""
    border = np.sort(_border(pixels), axis=1)
    return border[:, (border.shape[1] - 1) // 2]


def _border(pixels: np.ndarray) -> np.ndarray:
    on_border = np.ones(pixels.shape[1:3], bool)
    on_border[1:-1, 1:-1] = False
    return pixels[:, on_border]
