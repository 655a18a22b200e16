"""The What-Where encoder."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm.auto import tqdm

from .. import _core
from .._checks import check_choice, check_flag, check_int, check_real
from .._data.images import check_images
from .._data.matrix import MatrixLike, check_matrix, view
from .._guard import changes, reads
from .._memory import check_memory
from .._runtime import Seed, resolve_seed, resolve_threads
from .._storage.saving import Saveable, loadable
from .filters import learn_filters


@loadable
class WhatWhereEncoder(Saveable, TransformerMixin, BaseEstimator):
    """Turns grey images into sparse binary codes (Sa-Couto and Wichert 2020).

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
    image_shape : (height, width), optional
        Needed for flat images that are not square.
    n_threads : int, optional
        All usable cores by default. Results do not depend on it.
    random_state : int, RandomState or Generator, optional
    verbose : int
        1 shows progress bars.

    Attributes
    ----------
    filters_ : float32 array of shape (n_filters, window, window)
        Each has unit length.
    image_shape_ : (height, width)
    n_features_in_ : int
        Pixels in an image.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> WhatWhereEncoder(10, grid=6).fit_transform(load_digits().images).shape
    (1797, 360)
    """

    _state_keys: ClassVar = {
        "filters_": "filters_",
        "image_shape_": "image_shape_",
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
        image_shape: tuple[int, int] | None = None,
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
        self.image_shape = image_shape
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    @changes
    def fit(self, X: MatrixLike, y: Any = None) -> "WhatWhereEncoder":
        """Learn the filters from images of shape (n, height, width) or (n, height * width)."""
        n_filters = check_int("n_filters", self.n_filters)
        window = check_int("window", self.window)
        self._checked_grid(n_filters)
        self._checked_selection()
        resolve_threads(self.n_threads)
        images = check_images(X, self.image_shape)
        seed = resolve_seed(self.random_state)
        filters = learn_filters(images, n_filters, window, seed, self.verbose)
        validate_data(self, X, skip_check_array=True)
        self.filters_ = filters
        self.image_shape_ = images.shape
        self.n_features_in_ = math.prod(images.shape)
        return self

    @reads
    def transform(self, X: MatrixLike) -> sp.csr_array:
        """Codes of images of shape (n, height, width) or (n, height * width).

        Returns a float32 CSR array of ones, of shape (n, grid * grid * n_filters). Column
        ``(row * grid + col) * n_filters + f`` is filter ``f`` in that cell of the grid.
        """
        filters, grid = self._codebook()
        selection = self._checked_selection()
        n_threads = resolve_threads(self.n_threads)
        images = check_images(X, self.image_shape_)
        if images.data.ndim == 2:
            validate_data(self, X, reset=False, skip_check_array=True)
        height, width = images.shape
        cost = self.n_features_in_ * max(filters.size, 500)
        indptr, blocks = np.zeros(len(images) + 1, np.int64), []
        for batch in self._batches("Encoding", len(images), cost, n_threads):
            indptr[1:][batch], columns = _core.encoder.encode(
                view(images.rows(batch)), filters, grid, height, width, *selection, n_threads
            )
            blocks += columns
        ones, indices = _core.encoder.join(blocks, n_threads)
        indptr = indptr.cumsum(dtype=np.int32 if len(indices) < 2**31 else np.int64)
        shape = (len(images), grid * grid * len(filters))
        return sp.csr_array((ones, indices, indptr), shape=shape)

    @reads
    def inverse_transform(self, X: MatrixLike) -> np.ndarray:
        """Draw codes of shape (n, grid * grid * n_filters) as float32 images (n, height, width).

        Each bit stamps its filter at its cell's centre, and overlaps are averaged. Probabilities
        weigh their stamps. A code holds no position or size, so the drawing fills the frame.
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
        cost = 10 * (grid * grid * filters.size + self.n_features_in_)
        for batch in self._batches("Drawing", n, cost, n_threads):
            codes = view(X[batch])
            images[batch] = _core.encoder.draw(codes, filters, grid, *self.image_shape_, n_threads)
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

    def _codebook(self) -> tuple[np.ndarray, int]:
        check_is_fitted(self)
        filters = np.ascontiguousarray(self.filters_, dtype=np.float32)
        return filters, self._checked_grid(len(filters))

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

    def _batches(self, task: str, n: int, cost: int, n_threads: int) -> Iterator[slice]:
        """Slices short enough for Ctrl-C and the progress bar, at `cost` products a row."""
        with tqdm(desc=task, total=n, unit="image", disable=not self.verbose) as progress:
            for batch in gen_batches(n, n_threads * math.ceil(1e9 / cost)):
                yield batch
                progress.update(batch.stop - batch.start)
