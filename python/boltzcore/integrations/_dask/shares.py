"""A worker's share of the rows: checking it, describing it and drawing from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._data.labels import NO_CLASS, check_labels, class_numbers, distinct_labels, find_classes
from ..._data.matrix import check_matrix, view
from ..._data.statistics import ColumnStatistics
from ..._data.weights import n_visits
from ..._engine.rows import Rows
from ..._engine.units import Units

# Blocks of rows, and the labels and weights of them all. Dask can measure a tuple, and so avoids
# moving it.
Share = tuple[list[Any], np.ndarray | None, np.ndarray | None]


@dataclass(frozen=True)
class Reading:
    """How the model reads rows and labels."""

    units: list[Units]
    marginalizes: bool
    unlabeled: Any

    def rows(self, X: Any, name: str, n_threads: int) -> Rows:
        return Rows.checked(X, name, self.units, n_threads, marginalizes=self.marginalizes)

    def class_numbers(self, y: np.ndarray, classes: np.ndarray) -> np.ndarray:
        labels, has_label = check_labels(y, "y", self.unlabeled)
        numbers = np.full(len(y), NO_CLASS, np.int32)
        numbers[has_label] = class_numbers(labels, classes)
        return numbers


@dataclass
class Summary:
    """What the client needs to know of the rows to begin a fit."""

    statistics: ColumnStatistics
    sample: Any
    sample_labels: Any = None
    classes: Any = None  # may repeat

    @classmethod
    def joined(cls, parts: Sequence["Summary"]) -> "Summary":
        whole = cls(reduce(add, (p.statistics for p in parts)), stack([p.sample for p in parts]))
        if parts[0].classes is not None:
            whole.sample_labels = np.concatenate([p.sample_labels for p in parts])
            whole.classes = np.concatenate([p.classes for p in parts if len(p.classes)] or [[]])
        return whole

    def distinct_classes(self) -> np.ndarray:
        return (
            distinct_labels(self.classes, "y") if len(self.classes) else find_classes(self.classes)
        )


def rows_of_blocks(blocks: list[Any], slices: list[slice]) -> Any:
    """Dask itself cannot slice or join every kind of sparse block."""
    parts = []
    for block, rows in zip(blocks, slices, strict=True):
        X = check_matrix(block.to_scipy_sparse() if hasattr(block, "to_scipy_sparse") else block)
        view(X)
        parts.append(X[rows])
    return stack(parts)


def collect(
    blocks: list[Any],
    labels: list[Any],
    weights: list[np.ndarray],
    shapes: dict[int, tuple[int, int]],
) -> Share:
    """The blocks as checked matrices, uncopied. `shapes` has their numbers and declared shapes."""
    matrices = []
    for block, (number, shape) in zip(blocks, shapes.items(), strict=True):
        if hasattr(block, "to_scipy_sparse"):  # an array of the package `sparse`
            block = block.to_scipy_sparse()
        if np.shape(block) != shape:
            raise ValueError(
                f"block {number} of X has shape {np.shape(block)}, and its Dask array says "
                f"{shape}: pass the right chunks to map_blocks, or shape to from_delayed"
            )
        matrices.append(check_matrix(block, f"block {number} of X"))
    return (
        matrices,
        np.concatenate(labels) if labels else None,
        np.concatenate(weights) if weights else None,
    )


def summarize(
    share: Share, numbers: list[int], reading: Reading, n_sample: int, n_threads: int
) -> Summary:
    """Raises unless the values suit the units."""
    blocks, y, weights = share
    parts, first = [], 0
    for number, block in zip(numbers, blocks, strict=True):
        rows = reading.rows(block, f"block {number} of X", n_threads)
        own = None if weights is None else weights[first : first + len(rows)]
        parts.append(replace(rows, weights=own).evened(1).statistics(n_threads))
        first += len(rows)
    statistics, classes = reduce(add, parts), None
    if y is not None:
        labels, has_label = check_labels(
            y if weights is None else np.repeat(y, n_visits(weights)), "y", reading.unlabeled
        )
        classes = find_classes(labels) if len(labels) else labels
        statistics = replace(statistics, unlabelled_share=1 - float(has_label.mean()))
    visits = np.random.default_rng(0).choice(statistics.n_rows, n_sample, replace=False)
    return Summary(statistics, *take(share, visits)[:2], classes)


def take(share: Share, visits: np.ndarray) -> tuple[Any, np.ndarray | None, np.ndarray | None]:
    """A copy of the rows of these visits, in rising order, and their labels and weights."""
    (blocks, labels, weights), rows = share, np.sort(visits)
    if weights is not None:
        rows = np.searchsorted(np.cumsum(n_visits(weights)), rows, side="right")
        weights = (weights[rows] / n_visits(weights[rows])).astype(np.float32)
    starts = np.cumsum([0, *(block.shape[0] for block in blocks[:-1])])
    runs = zip(blocks, starts, np.split(rows, np.searchsorted(rows, starts[1:])), strict=True)
    X = stack([block[run - start] for block, start, run in runs if len(run)])
    return X, None if labels is None else labels[rows], weights


def stack(matrices: Sequence[Any]) -> Any:
    if any(map(sp.issparse, matrices)):
        return sp.vstack([sp.csr_array(matrix) for matrix in matrices], "csr")
    return np.concatenate(matrices)
