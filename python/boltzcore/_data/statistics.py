"""What is known about the columns of the training data."""

from dataclasses import dataclass, replace

import numpy as np

from .. import _core
from .._checks import check_flag, check_int
from .._storage.state import State, check_array, check_keys
from .matrix import Matrix

_ARRAYS = "sums", "squares", "highest", "lowest"


@dataclass(eq=False, frozen=True)
class ColumnStatistics:
    n_rows: int
    sums: np.ndarray
    squares: np.ndarray
    highest: np.ndarray
    lowest: np.ndarray
    has_missing: bool

    @classmethod
    def measure(
        cls, X: Matrix, rows: np.ndarray, n_threads: int, *, has_missing: bool
    ) -> "ColumnStatistics":
        sums, squares, highest, lowest = _core.statistics.column_statistics(
            X, rows, n_threads
        ).reshape(4, -1)
        return cls(len(rows), sums, squares, highest, lowest, has_missing)

    def state(self) -> State:
        return {key: getattr(self, key) for key in ("n_rows", *_ARRAYS, "has_missing")}

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> "ColumnStatistics":
        check_keys(state, ("n_rows", *_ARRAYS, "has_missing"))
        return cls(
            check_int("n_rows", state["n_rows"], 1, 2**63),
            has_missing=check_flag("has_missing", state["has_missing"]),
            **{key: check_array(key, state[key], np.float64, n_columns) for key in _ARRAYS},
        )

    def __getitem__(self, columns: slice) -> "ColumnStatistics":
        return replace(self, **{name: getattr(self, name)[columns] for name in _ARRAYS})

    def __add__(self, other: "ColumnStatistics") -> "ColumnStatistics":
        return ColumnStatistics(
            self.n_rows + other.n_rows,
            self.sums + other.sums,
            self.squares + other.squares,
            np.maximum(self.highest, other.highest),
            np.minimum(self.lowest, other.lowest),
            self.has_missing or other.has_missing,
        )

    @property
    def means(self) -> np.ndarray:
        return self.sums / self.n_rows

    @property
    def variances(self) -> np.ndarray:
        return np.maximum(self.squares / self.n_rows - self.means**2, 0)

    @property
    def lengths(self) -> np.ndarray:
        """The length of the shortest interval that holds a column, 0 and 1."""
        return np.maximum(self.highest, 1) - np.minimum(self.lowest, 0)

    def frequencies(self) -> np.ndarray:
        """The means, strictly between 0 and 1.

        Columns that never vary share as many counts as there are columns that varied once (the
        Good-Turing estimate), so any number of empty columns adds little to a sample.
        """
        rarer = np.minimum(self.sums, self.n_rows - self.sums)
        n_unseen, n_once = np.sum(rarer <= 0), np.sum((rarer > 0) & (rarer <= 1))
        floor = min(0.5, (n_once + 1) / max(n_unseen, 1))
        return np.clip(self.sums, floor, self.n_rows - floor) / self.n_rows
