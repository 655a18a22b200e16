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
from .._data.labels import NO_CLASS
from .._data.matrix import Matrix, view
from .._data.statistics import ColumnStatistics
from .._data.weights import n_visits
from .._memory import check_memory
from .network import Network, column_ranges, moved, origin_of
from .units import Units


@dataclass(frozen=True)
class Rows:
    """Some rows of X, seen through the lower layers of a deep net if there are any."""

    X: Any
    matrix: Matrix  # the core's view of X
    numbers: np.ndarray  # which rows of X these are; a heavy one comes several times
    has_unknown: bool = False  # X has NaN, which is summed over
    # For every row of X, unless they are None:
    lacks_groups: np.ndarray | None = None
    classes: np.ndarray | None = None  # int32
    weights: np.ndarray | None = None  # of one visit; float32 and about 1 once they are evened
    below: tuple[Network, ...] = ()

    @classmethod
    def of(cls, X: Any, name: str = "X") -> "Rows":
        """All the rows of a result of `check_matrix`, whose values are known to be good."""
        matrix = view(X, name)
        return cls(X, matrix, np.arange(matrix.n_rows))

    @classmethod
    def checked(
        cls,
        X: Any,
        name: str,
        units: Sequence[Units],
        n_threads: int,
        *,
        marginalizes: bool = False,
    ) -> "Rows":
        """The same, less the origin, if the values suit these blocks of units."""
        rows, gaps = cls.of(X, name), np.array(False)
        if (origin := origin_of(units)) is not None:
            rows = cls.of(moved(X, -origin), name)
        for block, (part, title) in zip(units, column_parts(rows.matrix, name, units), strict=True):
            gaps = gaps | block.check(part, title, n_threads, allow_nan=marginalizes)
        if not gaps.any():
            return rows
        return replace(rows, has_unknown=True) if marginalizes else replace(rows, lacks_groups=gaps)

    def __len__(self) -> int:
        return len(self.numbers)

    def subset(self, positions: np.ndarray | slice) -> "Rows":
        return replace(self, numbers=self.numbers[positions])

    def own(self, values: np.ndarray) -> np.ndarray:
        """Of an array with a value for every row of X."""
        return values[self.numbers]

    def own_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.own(self.weights).astype(float)

    def evened(self, visit_weight: float) -> "Rows":
        """Each row comes as many times as its weight holds this one, with the rest as its own."""
        if self.weights is None and visit_weight == 1:
            return self
        weights = np.zeros(self.matrix.n_rows)
        weights[self.numbers] = self.own_weights() / visit_weight
        counts = n_visits(weights)
        numbers = np.repeat(self.numbers, self.own(counts))
        left = (weights / np.maximum(counts, 1)).astype(np.float32)
        return replace(self, numbers=numbers, weights=None if np.all(left[numbers] == 1) else left)

    def evenly_spaced(self, n: int) -> "Rows":
        """By their weights, so that those which are taken need none."""
        n = min(n, len(self))
        if self.weights is None:
            return self.subset(np.linspace(0, len(self) - 1, n).astype(int))
        return self._at_shares((np.arange(n) + 0.5) / n)

    def drawn(self, n: int, rng: np.random.Generator) -> "Rows":
        """The same at random, and with replacement."""
        if self.weights is None:
            return self.subset(rng.integers(len(self), size=n))
        return self._at_shares(rng.random(n))

    def _at_shares(self, shares: np.ndarray) -> "Rows":
        ends = np.cumsum(self.own_weights())
        positions = np.searchsorted(ends[:-1], shares * ends[-1], side="right")
        return replace(self.subset(positions), weights=None)

    def whole(self) -> "Rows":
        """Those that lack no group."""
        return self if self.lacks_groups is None else self.subset(~self.own(self.lacks_groups))

    def labelled(self) -> "Rows":
        return self if self.classes is None else self.subset(self.own(self.classes) != NO_CLASS)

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
            X = _core.infer.hidden_probabilities(network, view(X), None, n_threads)
        by_row = self.lacks_groups, self.classes, self.weights
        own = (None if values is None else self.own(values) for values in by_row)
        return Rows(X, view(X), np.arange(len(self)), self.has_unknown, *own)  # type: ignore[arg-type]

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
        return reduce(add, (rows._measured(n_threads) for rows in self.chunks(n_threads)))

    def _measured(self, n_threads: int) -> ColumnStatistics:
        sums, squares, highest, lowest, unknown = _core.statistics.column_statistics(
            self.matrix, self.numbers, self.weights, n_threads
        ).reshape(5, -1)
        counts = np.maximum(self.own_weights().sum() - self.has_unknown * unknown, 0)
        lacking, unlabelled = (1 - len(x) / len(self) for x in (self.whole(), self.labelled()))
        return ColumnStatistics(
            len(self), sums, squares, highest, lowest, counts, lacking, unlabelled
        )

    def class_counts(self, n_classes: int) -> np.ndarray:
        """The weight of each class."""
        if self.classes is None:
            return np.zeros(n_classes)
        rows = self.labelled()
        return np.bincount(rows.own(self.classes), rows.own_weights(), n_classes).astype(float)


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
    """A hash of the data of a fit. `names` tells the rest, such as what its columns stand for."""
    total = hashlib.sha256(names.encode(errors="replace"))
    for rows in filter(None, parts):
        total.update(_core.statistics.digest(rows.matrix, n_threads).to_bytes(8, "little"))
        total.update(b"" if rows.classes is None else rows.classes.tobytes())
    return total.hexdigest()
