"""Checked rows, on their way to the core."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._data.matrix import Matrix, view
from .._data.statistics import ColumnStatistics
from .._memory import check_memory
from .network import Network, column_ranges
from .units import Units

NO_CLASS = -1  # the class number of a row whose label is missing


@dataclass(frozen=True)
class Rows:
    """Some rows of X, seen through the lower layers of a deep net if there are any."""

    X: Any
    matrix: Matrix  # the core's view of X
    numbers: np.ndarray  # which rows of X these are
    has_missing: bool = False
    classes: np.ndarray | None = None  # int32, for every row of X
    weights: np.ndarray | None = None  # float32 with a mean of 1, for every row of X
    below: tuple[Network, ...] = ()

    @classmethod
    def of(cls, X: Any, name: str = "X") -> "Rows":
        """All the rows of a result of `check_matrix`, whose values are known to be good."""
        matrix = view(X, name)
        return cls(X, matrix, np.arange(matrix.n_rows))

    @classmethod
    def checked(cls, X: Any, name: str, units: Sequence[Units], n_threads: int) -> "Rows":
        """The same, if the values suit these blocks of units."""
        rows, has_missing = cls.of(X, name), False
        for block, (part, part_name) in zip(
            units, column_parts(rows.matrix, name, units), strict=True
        ):
            has_missing |= block.check(part, part_name, n_threads)
        return replace(rows, has_missing=has_missing)

    def __len__(self) -> int:
        return len(self.numbers)

    def subset(self, positions: np.ndarray | slice) -> "Rows":
        return replace(self, numbers=self.numbers[positions])

    def evenly_spaced(self, n: int) -> "Rows":
        return self.subset(np.linspace(0, len(self) - 1, min(n, len(self))).astype(int))

    def slices(self, multiple_of: int = 1) -> Iterator["Rows"]:
        """The rows, in runs short enough to hold densely at any layer."""
        widest = max([self.matrix.n_columns, *(net.n_hidden for net in self.below)])
        size = max(1, min(2048, 2**22 // widest) // multiple_of) * multiple_of
        for first in range(0, len(self), size):
            yield replace(self, numbers=self.numbers[first : first + size])

    def gathered(self, n_threads: int) -> "Rows":
        """A copy of just these rows, as the layer above sees them."""
        X = self.X[self.numbers]
        for network in self.below:
            X = _core.infer.hidden_probabilities(network, view(X), n_threads)
        classes, weights = (
            None if x is None else x[self.numbers] for x in (self.classes, self.weights)
        )
        return Rows(X, view(X), np.arange(len(self)), self.has_missing, classes, weights)

    def as_csr(self) -> sp.csr_array:
        """A float32 copy of these rows of X."""
        return sp.csr_array(self.X[self.numbers].astype(np.float32))

    def chunks(self, n_threads: int, batch_size: int = 1) -> Iterator["Rows"]:
        """All the rows: in place if they need no lower layer, and otherwise a few at a time."""
        if self.below:
            yield from (rows.gathered(n_threads) for rows in self.slices(batch_size))
        else:
            yield self

    def statistics(self, n_threads: int) -> ColumnStatistics:
        parts = (
            ColumnStatistics.measure(
                rows.matrix, rows.numbers, n_threads, has_missing=self.has_missing
            )
            for rows in self.chunks(n_threads)
        )
        return reduce(add, parts)

    def class_counts(self, n_classes: int) -> np.ndarray:
        classes = np.empty(0, int) if self.classes is None else self.classes[self.numbers]
        return np.bincount(classes[classes != NO_CLASS], minlength=n_classes)


def column_parts(X: Matrix, name: str, units: Sequence[Units]) -> Iterator[tuple[Matrix, str]]:
    """The columns of each block, and what a message calls them."""
    for columns in column_ranges(units):
        suffix = f"[:, {columns.start}:{columns.stop}]" if len(units) > 1 else ""
        yield X.column_range(columns.start, columns.stop), name + suffix


def stacked(slices: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """One array from the results for successive slices of `n_rows` rows."""
    whole, first = np.empty(0), 0
    for part in slices:
        if first == 0:
            check_memory(n_rows * part[0].nbytes, "the result")
            whole = np.empty((n_rows, *part.shape[1:]), part.dtype)
        whole[first : first + len(part)] = part
        first += len(part)
    return whole


def digest(parts: Iterable[Rows | None], names: str, n_threads: int) -> str:
    """A hash of the data of a fit. `names` says what its columns and class numbers stand for."""
    total = hashlib.sha256(names.encode(errors="replace"))
    for rows in filter(None, parts):
        total.update(_core.statistics.digest(rows.matrix, n_threads).to_bytes(8, "little"))
        for array in (rows.classes, rows.weights):
            total.update(b"" if array is None else array.tobytes())
    return total.hexdigest()
