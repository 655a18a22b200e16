"""A worker's share of the rows: checking it, describing it and drawing from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._data.labels import check_labels, find_classes
from ..._data.matrix import check_matrix
from ..._data.statistics import ColumnStatistics
from ..._engine.rows import Rows
from ..._engine.units import Units

# Blocks of rows, and the labels of them all. Dask can measure a tuple, and so avoids moving it.
Share = tuple[list[Any], np.ndarray | None]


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
            whole.classes = np.concatenate([p.classes for p in parts])
        return whole


def collect(blocks: list[Any], labels: list[Any], shapes: dict[int, tuple[int, int]]) -> Share:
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
    return matrices, np.concatenate(labels) if labels else None


def summarize(
    share: Share, numbers: list[int], units: list[Units], n_sample: int, n_threads: int
) -> Summary:
    """Raises unless the values suit the units."""
    blocks, labels = share
    parts = (
        Rows.checked(block, f"block {number} of X", units, n_threads).statistics(n_threads)
        for number, block in zip(numbers, blocks, strict=True)
    )
    statistics = reduce(add, parts)
    rows = np.random.default_rng(0).choice(statistics.n_rows, n_sample, replace=False)
    return Summary(
        statistics,
        *take(share, rows),
        None if labels is None else find_classes(check_labels(labels)),
    )


def take(share: Share, rows: np.ndarray) -> tuple[Any, np.ndarray | None]:
    """A copy of these rows, in rising order, and their labels."""
    (blocks, labels), rows = share, np.sort(rows)
    starts = np.cumsum([0, *(block.shape[0] for block in blocks[:-1])])
    runs = zip(blocks, starts, np.split(rows, np.searchsorted(rows, starts[1:])), strict=True)
    X = stack([block[run - start] for block, start, run in runs if len(run)])
    return X, None if labels is None else labels[rows]


def stack(matrices: Sequence[Any]) -> Any:
    if any(map(sp.issparse, matrices)):
        return sp.vstack([sp.csr_array(matrix) for matrix in matrices], "csr")
    return np.concatenate(matrices)
