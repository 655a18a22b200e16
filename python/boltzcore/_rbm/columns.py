"""What is known about the columns of the training data."""

from dataclasses import dataclass

import numpy as np

from .._saving import Saveable


@dataclass(eq=False)
class Columns(Saveable):
    n_rows: int
    sums: np.ndarray
    squares: np.ndarray
    highest: np.ndarray
    lowest: np.ndarray
    has_missing: bool

    def __add__(self, other: "Columns") -> "Columns":
        return Columns(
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
