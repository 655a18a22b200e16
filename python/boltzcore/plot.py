"""Pictures of filters, images, curves, diagnoses and contacts. Needs the extra ``plot``.

Each function draws on `ax`, or on a new figure without one, and returns the axes.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._checks import check_choice, check_int
from ._data.images import check_images
from ._data.matrix import MatrixLike
from ._diagnosis.report import Diagnosis

try:
    from matplotlib import colormaps, pyplot
    from matplotlib.axes import Axes
    from matplotlib.colors import ListedColormap
    from matplotlib.ticker import MaxNLocator
except ModuleNotFoundError as error:
    raise ImportError("boltzcore.plot needs matplotlib: pip install matplotlib") from error

__all__ = [
    "contacts",
    "diagnosis",
    "energy_traces",
    "filters",
    "images",
    "learning_curves",
    "reconstructions",
]


def images(
    X: MatrixLike,
    *,
    image_shape: tuple[int, ...] | None = None,
    n_columns: int | None = None,
    max_images: int = 100,
    ax: Axes | None = None,
) -> Axes:
    """The first `max_images` images in a grid, on one grey scale with high values dark.

    `X` has shape (n, height, width) or (n, height, width, channels), or is flat with `image_shape`
    unless grey and square. Three channels are drawn as red, green and blue on one scale, with high
    values light, as are the first three of four. Any other number is drawn side by side.
    """
    tiles = _first(X, image_shape, max_images)
    return _mosaic(_stretched(tiles) if tiles.ndim == 4 else tiles, n_columns, ax, "gray_r")


def filters(
    model: Any,
    *,
    image_shape: tuple[int, ...] | None = None,
    n_columns: int | None = None,
    max_images: int = 100,
    ax: Axes | None = None,
) -> Axes:
    """An encoder's ``filters_``, an RBM's ``components_`` or those of a DBN's first layer.

    Each has a scale of its own: red is positive, white is zero and blue is negative. Colour
    filters are drawn in their own colours, around mid-grey for zero.
    """
    check_is_fitted(model)
    model = getattr(model, "layers_", [model])[0]
    weights = model.filters_ if hasattr(model, "filters_") else model.components_
    tiles = _first(weights, image_shape, max_images)
    largest = np.abs(tiles).max(axis=tuple(range(1, tiles.ndim)), keepdims=True)
    tiles = tiles / np.where(largest, largest, 1)
    tiles = (tiles + 1) / 2 if tiles.ndim == 4 else tiles
    return _mosaic(tiles, n_columns, ax, "RdBu_r", vmin=-1, vmax=1)


def reconstructions(
    rows: Mapping[str, MatrixLike],
    *,
    image_shape: tuple[int, ...] | None = None,
    max_images: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Versions of the same images, one labelled row each, on a scale for each row.

    For example, ``{"noisy": X, "denoised": rbm.reconstruct(X)}``. Shapes are as in `images`.
    """
    if not isinstance(rows, Mapping) or not rows:
        raise ValueError(f"rows must be a dict from labels to images, got {type(rows).__name__}")
    stacks = [_first(X, image_shape, max_images) for X in rows.values()]
    if len({stack.shape for stack in stacks}) > 1:
        raise ValueError(f"rows must all have one shape, got {[stack.shape for stack in stacks]}")
    n, height = stacks[0].shape[:2]
    ax = _mosaic(np.concatenate([_stretched(stack) for stack in stacks]), n, ax, "gray_r")
    ax.set_yticks((np.arange(len(rows)) + 0.5) * (height + 1), list(map(str, rows)))
    return ax


def learning_curves(
    models: Any, metric: str = "pseudo_likelihood", *, ax: Axes | None = None
) -> Axes:
    """``history_[metric]`` by epoch, of a fitted model or of a dict from labels to such models."""
    labelled = models if isinstance(models, Mapping) else {None: models}
    for model in labelled.values():
        check_is_fitted(model)
        check_choice("metric", metric, model.history_)
    ax = _curve_axes(ax, "epoch", metric.replace("_", " "))
    for label, model in labelled.items():
        values = model.history_[metric]
        ax.plot(np.arange(1, len(values) + 1), values, marker=".", label=label)
    if isinstance(models, Mapping):
        ax.legend()
    return ax


def energy_traces(
    energies: Any, *, labels: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Energy by step: one trace of shape (n_steps,), or one trace for each row of `energies`."""
    if not len(energies):
        raise ValueError("energies must hold at least one trace, got none")
    traces = [energies] if np.ndim(energies[0]) == 0 else energies
    if labels is not None and len(labels) != len(traces):
        raise ValueError(f"labels must name each of {len(traces)} traces, got {len(labels)}")
    ax = _curve_axes(ax, "step", "energy")
    lines = [ax.plot(trace)[0] for trace in traces]
    if labels is not None:
        ax.legend(lines, list(map(str, labels)))
    return ax


def diagnosis(diagnosis: Diagnosis, *, ax: Any = None) -> Any:
    """A model's samples beside its data, on four axes.

    They show the columns' means, their covariances, the activity of each row and the data's first
    two principal components.
    """
    if not isinstance(diagnosis, Diagnosis):
        raise ValueError(f"diagnosis must come from diagnose(X), got {type(diagnosis).__name__}")
    if ax is None:
        ax = pyplot.subplots(1, 4, figsize=(13, 3.3), layout="constrained")[1]
    if np.size(ax) != 4:
        raise ValueError(f"ax must hold 4 axes, got {np.size(ax)}")
    panels, pictures = np.ravel(ax), diagnosis._pictures
    for panel, name in zip(panels, ("means", "covariances"), strict=False):
        panel.plot(*pictures[name], ".", markersize=3, alpha=0.5, rasterized=True)
        panel.axline((panel.get_xlim()[0],) * 2, slope=1, color="black", linewidth=0.8)
        panel.set(title=name, xlabel="data", ylabel="samples")
    bins = np.histogram_bin_edges(np.concatenate(pictures["activity"]), 30)
    for k, label in enumerate(("data", "samples")):
        panels[2].hist(pictures["activity"][k], bins, density=True, alpha=0.5, label=label)
        panels[3].plot(*pictures["components"][k].T, ".", markersize=3, alpha=0.5)
    panels[2].set(title="activity", yticks=[])
    panels[2].legend()
    panels[3].set(title="principal components")
    return ax


def contacts(
    scores: Any,
    *,
    n_contacts: int | None = None,
    truth: Any = None,
    min_separation: int = 5,
    ax: Axes | None = None,
) -> Axes:
    """A contact map: the best pairs of sites by `scores`, symmetric of shape (n_sites, n_sites).

    Draws the `n_contacts` pairs of highest score with ``|i - j| >= min_separation``, by default as
    many as there are sites, on both sides of the diagonal. Sites count from 0. `truth`, a boolean
    array of the same shape, shades the true contacts, tells right pairs from wrong ones and puts
    the precision in the title.
    """
    scores = _symmetric("scores", scores)
    n_sites = len(scores)
    i, j = np.triu_indices(n_sites, check_int("min_separation", min_separation, 1, n_sites - 1))
    if n_contacts is None:
        n_contacts = min(n_sites, len(i))
    best = np.argsort(-scores[i, j], kind="stable")[
        : check_int("n_contacts", n_contacts, 1, len(i))
    ]
    pairs = np.column_stack([i[best], j[best]])
    if truth is not None:
        truth = _check_truth(truth, scores.shape)

    if ax is None:
        ax = pyplot.subplots(figsize=(5.5, 5.8), layout="constrained")[1]
    title = f"{n_contacts} best pairs"
    groups = [(pairs, "o", "tab:blue", "predicted")]
    if truth is not None:
        right = truth[tuple(pairs.T)]
        title += f": precision {right.mean():.1%}"
        groups = [
            (pairs[right], "o", "tab:blue", "right"),
            (pairs[~right], "X", "tab:red", "wrong"),
        ]
        ax.imshow(truth, cmap=ListedColormap(["white", "#cfd6de"]), vmin=0, vmax=1)
    size = float(np.clip(280 / n_sites, 2, 8))
    for group, marker, colour, label in groups:
        x, y = np.concatenate([group, group[:, ::-1]]).T
        ax.plot(x, y, marker, color=colour, markersize=size, markeredgewidth=0, label=label)
    if truth is not None:
        ax.legend(loc="upper right", bbox_to_anchor=(1, -0.12), ncols=2, markerscale=7 / size)
    limits = (-0.5, n_sites - 0.5)
    ax.set(xlim=limits, ylim=limits[::-1], aspect=1, xlabel="site", ylabel="site", title=title)
    ax.locator_params(integer=True)
    return ax


def _symmetric(name: str, value: Any) -> np.ndarray:
    matrix = np.asarray(value)
    if matrix.dtype.kind not in "biuf" or matrix.ndim != 2 or not 1 < len(matrix) == len(matrix.T):
        raise ValueError(
            f"{name} must be a dense array of numbers of shape (n_sites, n_sites), with 2 sites or "
            f"more, got {type(value).__name__} of shape {matrix.shape} and type {matrix.dtype}"
        )
    matrix = matrix.astype(float)
    if not np.isfinite(matrix).all():
        i, j = np.argwhere(~np.isfinite(matrix))[0]
        raise ValueError(f"{name} must be finite, got {matrix[i, j]} at [{i}, {j}]")
    errors = np.abs(matrix - matrix.T)
    if errors.max() > 1e-5 * np.abs(matrix).max():
        i, j = np.argwhere(errors == errors.max())[0]
        raise ValueError(
            f"{name} must be symmetric, got {matrix[i, j]:g} at [{i}, {j}] "
            f"and {matrix[j, i]:g} at [{j}, {i}]"
        )
    return matrix


def _check_truth(truth: Any, shape: tuple[int, ...]) -> np.ndarray:
    truth = _symmetric("truth", truth)
    if truth.shape != shape:
        raise ValueError(f"truth must have the shape of scores, {shape}, got {truth.shape}")
    if (others := truth[(truth != 0) & (truth != 1)]).size:
        raise ValueError(
            f"truth must be boolean, got the value {others[0]:g}. "
            "For distances, pass a comparison such as distances < 8"
        )
    return truth == 1


def _first(X: MatrixLike, image_shape: Any, max_images: int) -> np.ndarray:
    """Tiles of shape (n, height, width), or (n, height, width, 3) in colour."""
    pixels = check_images(X, image_shape).pixels(slice(check_int("max_images", max_images)))
    if pixels.shape[3] in (3, 4):
        return pixels[..., :3]
    return pixels.swapaxes(2, 3).reshape(*pixels.shape[:2], -1)


def _stretched(tiles: np.ndarray) -> np.ndarray:
    """On a scale from 0 to 1."""
    tiles = tiles - np.nanmin(tiles)
    return tiles / (np.nanmax(tiles) or 1)


def _mosaic(
    tiles: np.ndarray, n_columns: int | None, ax: Axes | None, colours: str, **limits: Any
) -> Axes:
    """Draws the tiles as one picture, with a line of one pixel around each."""
    n, height, width, *channels = tiles.shape
    if n_columns is None:
        n_columns = min(n, max(10, math.ceil(math.sqrt(n))))
    n_rows = math.ceil(n / check_int("n_columns", n_columns))
    picture = np.full((n_rows * (height + 1) + 1, n_columns * (width + 1) + 1, *channels), np.nan)
    for k, tile in enumerate(tiles):
        top, left = 1 + k // n_columns * (height + 1), 1 + k % n_columns * (width + 1)
        picture[top : top + height, left : left + width] = tile
    if ax is None:
        size = 1 + 7 * np.array(picture.shape[1::-1]) / max(picture.shape[:2])
        ax = pyplot.subplots(figsize=tuple(size), layout="constrained")[1]
    colour_map = colormaps[colours].with_extremes(bad="#cfd6de")
    if channels:
        picture = np.where(np.isnan(picture), colour_map.get_bad()[:3], picture)
    ax.imshow(picture, cmap=colour_map, interpolation="nearest", **limits)
    ax.set(xticks=[], yticks=[], frame_on=False)
    ax.tick_params(length=0)
    return ax


def _curve_axes(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    if ax is None:
        ax = pyplot.subplots(layout="constrained")[1]
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.grid(alpha=0.3)
    return ax
