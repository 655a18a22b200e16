"""What is known about the columns of the training data."""

from dataclasses import dataclass, replace

import numpy as np

from .._checks import check_int, check_real
from .._storage.state import State, check_array, check_keys

_ARRAYS = "sums", "squares", "highest", "lowest", "counts"
_SHARES = "lacking_share", "unlabelled_share"


@dataclass(eq=False, frozen=True)
class ColumnStatistics:
    """The sums and the counts are weighted, and leave out unknown values."""

    n_rows: int
    sums: np.ndarray
    squares: np.ndarray
    highest: np.ndarray
    lowest: np.ndarray
    counts: np.ndarray
    lacking_share: float = 0.0  # of the rows, which lack a group
    unlabelled_share: float = 0.0  # of a classifier's rows

    def state(self) -> State:
        return {key: getattr(self, key) for key in ("n_rows", *_ARRAYS, *_SHARES)}

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> "ColumnStatistics":
        check_keys(state, ("n_rows", *_ARRAYS, *_SHARES))
        arrays = (check_array(key, state[key], np.float64, n_columns) for key in _ARRAYS)
        shares = (check_real(key, state[key], at_least=0, at_most=1) for key in _SHARES)
        return cls(check_int("n_rows", state["n_rows"], 1, 2**63), *arrays, *shares)  # type: ignore[arg-type]

    def __getitem__(self, columns: slice) -> "ColumnStatistics":
        return replace(self, **{name: getattr(self, name)[columns] for name in _ARRAYS})

    def __add__(self, other: "ColumnStatistics") -> "ColumnStatistics":
        n_rows = self.n_rows + other.n_rows
        return ColumnStatistics(
            n_rows,
            self.sums + other.sums,
            self.squares + other.squares,
            np.maximum(self.highest, other.highest),
            np.minimum(self.lowest, other.lowest),
            self.counts + other.counts,
            *(sum(getattr(x, key) * x.n_rows for x in (self, other)) / n_rows for key in _SHARES),
        )

    @property
    def mostly_lacks_groups(self) -> bool:
        """As ratings do. The complete rows are then too few for a model of their own."""
        return self.lacking_share > 0.5

    @property
    def means(self) -> np.ndarray:
        return self.sums / np.maximum(self.counts, 1e-30)

    @property
    def variances(self) -> np.ndarray:
        return np.maximum(self.squares / np.maximum(self.counts, 1e-30) - self.means**2, 0)

    @property
    def extents(self) -> np.ndarray:
        return np.maximum(self.highest - self.lowest, 0)  # a column may have no known value

    @property
    def lengths(self) -> np.ndarray:
        """The length of the shortest interval that holds a column, 0 and 1."""
        return np.maximum(self.highest, 1) - np.minimum(self.lowest, 0)

    def frequencies(self) -> np.ndarray:
        """The means, strictly between 0 and 1.

        Columns that never vary share as many counts as there are columns that varied once (the
        Good-Turing estimate), so any number of empty columns adds little to a sample.
        """
        counts = np.maximum(self.counts, 1)
        sums = self.sums + (counts - self.counts) / 2
        rarer = np.minimum(sums, counts - sums)
        n_unseen, n_once = np.sum(rarer <= 0), np.sum((rarer > 0) & (rarer <= 1))
        floor = min(0.5, (n_once + 1) / max(n_unseen, 1))
        return np.clip(sums, floor, counts - floor) / counts
