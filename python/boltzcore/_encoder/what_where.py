"""The What-Where encoder."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _core
from .._checks import check_choice, check_flag, check_int, check_real
from .._data.images import check_images, with_channels
from .._data.matrix import MatrixLike, check_matrix, view
from .._guard import changes, reads
from .._memory import check_memory
from .._progress import progress_bar
from .._runtime import Seed, resolve_seed, resolve_threads
from .._storage.saving import Saveable, loadable
from .._storage.state import State
from .._warnings import warn
from .background import (
    MIN_CONTRAST,
    has_background,
    warn_of_faint_background,
    warn_of_inversion,
    warn_of_noise,
)
from .filters import learn_filters

# What "auto" means for filters that were set by hand: the pixels are taken as they are.
_WITHOUT_A_FIT = {"background_": "zero", "min_contrast_": 0.0}


@loadable
class WhatWhereEncoder(Saveable, TransformerMixin, BaseEstimator):
    """Turns grey or colour images into sparse binary codes (Sa-Couto and Wichert 2020).

    Each pixel is won by the filter that its patch resembles most (what). Pixels with a good match
    are placed on a grid that is centred on them and scaled to their extent (where).

    Parameters
    ----------
    n_filters : int
        Filters to learn, by k-means on patches.
    window : int
        Side of a patch, in pixels.
    grid : int
        Side of the grid, in cells.
    threshold : float
        A pixel is kept if its winning cosine is above this.
    threshold_mode : {"absolute", "quantile"}
        Whether `threshold` is a cosine, or a quantile of each image's winning cosines.
    one_per_cell : bool
        Keep only the best match of each cell, which makes it a one-hot group or empty.
    background : {"auto", "border", "zero"}
        "border" subtracts from each image the median of its outermost pixels, and "zero" nothing.
        "auto" is "border" if the training images show objects on a plain background.
    min_contrast : float or "auto"
        A patch is dropped unless its norm is above this share of the largest in its image, which
        keeps noise out of the codes. "auto" is 0.1.
    image_shape : (height, width) or (height, width, channels), optional
        Needed for flat images, unless they are grey and square.
    n_threads : int, optional
        All usable cores by default. Results do not depend on it.
    random_state : int, RandomState or Generator, optional
    verbose : int
        1 shows progress bars.

    Attributes
    ----------
    filters_ : float32 array of shape (n_filters, window, window)
        Each has unit length. Images with an axis of channels give the filters one too.
    image_shape_ : (height, width) or (height, width, channels)
    background_ : {"border", "zero"}
    min_contrast_ : float
        What the fit used, and what "auto" stands for in `transform`.
    n_features_in_ : int
        Values in an image.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> WhatWhereEncoder(10, grid=6).fit_transform(load_digits().images).shape
    (1797, 360)
    """

    _state_keys: ClassVar = {
        "filters_": "filters_",
        "image_shape_": "image_shape_",
        "background_": "background_",
        "min_contrast_": "min_contrast_",
        "n_features_in_": "n_features_in_",
    }

    def __init__(
        self,
        n_filters: int = 30,
        *,
        window: int = 5,
        grid: int = 18,
        threshold: float = 0.6,
        threshold_mode: str = "absolute",
        one_per_cell: bool = False,
        background: str = "auto",
        min_contrast: float | str = "auto",
        image_shape: tuple[int, ...] | None = None,
        n_threads: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.n_filters = n_filters
        self.window = window
        self.grid = grid
        self.threshold = threshold
        self.threshold_mode = threshold_mode
        self.one_per_cell = one_per_cell
        self.background = background
        self.min_contrast = min_contrast
        self.image_shape = image_shape
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    @changes
    def fit(self, X: MatrixLike, y: Any = None) -> "WhatWhereEncoder":
        """Learn the filters from (n, height, width), (n, height, width, channels) or flat rows."""
        n_filters = check_int("n_filters", self.n_filters)
        window = check_int("window", self.window)
        self._checked_grid(n_filters)
        self._checked_selection()
        background, min_contrast = self._checked_background("auto", MIN_CONTRAST)
        resolve_threads(self.n_threads)
        images = check_images(X, self.image_shape)
        if self.image_shape is None and images.data.shape == (len(images), len(images)):
            warn(
                f"X of shape {images.data.shape} is read as {len(images)} flat images. If it is "
                f"one image, pass X[None]; if not, say so with image_shape={images.shape}"
            )
        if background == "auto":
            background = "border" if has_background(images, window) else "zero"
        seed = resolve_seed(self.random_state)
        filters = learn_filters(
            images, n_filters, window, background == "border", seed, self.verbose
        )
        validate_data(self, X, skip_check_array=True)
        self.filters_ = filters
        self.image_shape_ = images.shape
        self.background_, self.min_contrast_ = background, min_contrast
        self.n_features_in_ = math.prod(images.shape)
        return self

    @reads
    def transform(self, X: MatrixLike) -> sp.csr_array:
        """Codes of images of shape ``(n, *image_shape_)``, or of the same as flat rows.

        Returns a float32 CSR array of ones, of shape (n, grid * grid * n_filters). Column
        ``(row * grid + col) * n_filters + f`` is filter ``f`` in that cell of the grid.
        """
        filters, grid = self._codebook()
        background, min_contrast = self._checked_background(*self._fitted_background().values())
        selection = *self._checked_selection(), background == "border", min_contrast
        n_threads = resolve_threads(self.n_threads)
        images = check_images(X, self.image_shape_)
        if images.data.ndim == 2:
            validate_data(self, X, reset=False, skip_check_array=True)
        height, width = images.shape[:2]
        cost = height * width * max(filters.size, 500)
        indptr, blocks = np.zeros(len(images) + 1, np.int64), []
        residues, inks = np.empty((2, len(images)), np.float32)
        for batch in self._batches("Encoding", len(images), cost, n_threads):
            indptr[1:][batch], columns, residues[batch], inks[batch] = _core.encoder.encode(
                view(images.rows(batch)), filters, grid, height, width, *selection, n_threads
            )
            blocks += columns
        if background == "border":
            warn_of_noise(residues, min_contrast)
            warn_of_inversion(inks, filters)
        elif self.background == "auto" and min_contrast == 0:
            warn_of_faint_background(residues)
        ones, indices = _core.encoder.join(blocks, n_threads)
        indptr = indptr.cumsum(dtype=np.int32 if len(indices) < 2**31 else np.int64)
        shape = (len(images), grid * grid * len(filters))
        return sp.csr_array((ones, indices, indptr), shape=shape)

    @reads
    def inverse_transform(self, X: MatrixLike) -> np.ndarray:
        """Draw rows of codes as float32 images of shape ``(n, *image_shape_)``.

        Each bit stamps its filter at its cell's centre, and overlaps are averaged. Probabilities
        weigh their stamps. A code holds no position or size, so the drawing fills the frame. Its
        background is 0.
        """
        filters, grid = self._codebook()
        n_threads = resolve_threads(self.n_threads)
        X = check_matrix(X)
        view(X)  # checks a CSR's structure, which SciPy trusts when it slices
        n, n_columns = X.shape
        if n_columns != grid * grid * len(filters):
            raise ValueError(
                f"X must have grid * grid * n_filters = {grid * grid * len(filters)} columns, "
                f"got {n_columns}"
            )
        check_memory(4 * n * self.n_features_in_, f"drawing {n} images")
        images = np.empty((n, *self.image_shape_), np.float32)
        height, width = self.image_shape_[:2]
        cost = 10 * (grid * grid * filters.size + self.n_features_in_)
        for batch in self._batches("Drawing", n, cost, n_threads):
            drawn = _core.encoder.draw(view(X[batch]), filters, grid, height, width, n_threads)
            images[batch] = drawn.reshape(-1, *self.image_shape_)
        return images

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each column of a code, such as ``"row3_col7_filter12"``."""
        filters, grid = self._codebook()
        if input_features is not None:
            known = getattr(self, "feature_names_in_", input_features)
            if len(input_features) != self.n_features_in_ or list(input_features) != list(known):
                raise ValueError(
                    f"input_features must name the {self.n_features_in_} features seen in fit"
                )
        names = [f"row{r}_col{c}_filter{f}" for r, c, f in np.ndindex(grid, grid, len(filters))]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @property
    def _fitted_attributes(self) -> tuple[str, ...]:
        return tuple(x for x in self._state_keys if x in vars(self) or x not in _WITHOUT_A_FIT)

    def _state(self) -> State:
        return {key: (_WITHOUT_A_FIT | vars(self))[key] for key in self._state_keys}

    def _fitted_background(self) -> dict[str, Any]:
        return {name: getattr(self, name, value) for name, value in _WITHOUT_A_FIT.items()}

    def _codebook(self) -> tuple[np.ndarray, int]:
        """The filters, with an axis of channels even if they are grey, and the grid."""
        check_is_fitted(self)
        filters = np.ascontiguousarray(self.filters_, dtype=np.float32)
        channels = with_channels(self.image_shape_)[2]
        if filters.ndim not in (3, 4) or with_channels(filters.shape[1:])[2] != channels:
            raise ValueError(
                f"filters_ must have shape (n_filters, window, window, {channels}) for "
                f"image_shape_={self.image_shape_}, got {filters.shape}"
            )
        return filters.reshape(*filters.shape[:3], channels), self._checked_grid(len(filters))

    def _checked_grid(self, n_filters: int) -> int:
        grid = check_int("grid", self.grid)
        if grid * grid * n_filters > 2**30:
            raise ValueError(
                f"grid * grid * n_filters must be at most 2**30, got {grid} * {grid} * {n_filters}"
            )
        return grid

    def _checked_selection(self) -> tuple[float, bool, bool]:
        mode = check_choice("threshold_mode", self.threshold_mode, ("absolute", "quantile"))
        lowest = 0 if mode == "quantile" else -1
        threshold = check_real("threshold", self.threshold, at_least=lowest, at_most=1)
        return threshold, mode == "quantile", check_flag("one_per_cell", self.one_per_cell)

    def _checked_background(self, background: str, min_contrast: float) -> tuple[str, float]:
        """The two parameters, with these values in place of "auto"."""
        if check_choice("background", self.background, ("auto", "border", "zero")) != "auto":
            background = self.background
        if not isinstance(self.min_contrast, str) or self.min_contrast != "auto":
            min_contrast = check_real("min_contrast", self.min_contrast, at_least=0, below=1)
        return background, min_contrast

    def _batches(self, task: str, n: int, cost: int, n_threads: int) -> Iterator[slice]:
        """Slices short enough for Ctrl-C and the progress bar, at `cost` products a row."""
        with progress_bar(task, self.verbose, total=n, unit="image") as progress:
            for batch in gen_batches(n, n_threads * math.ceil(1e9 / cost)):
                yield batch
                progress.update(batch.stop - batch.start)
