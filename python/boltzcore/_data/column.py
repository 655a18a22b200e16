"""One column of a table: what kind it is, and its cells as codes and back."""

import re
from dataclasses import dataclass, fields, replace

import numpy as np

from .._checks import check_choice
from .._storage.state import State, check_keys
from .._warnings import warn
from . import frames
from .frames import Cells, DataType
from .labels import positions

KINDS = REAL, BOOLEAN, CATEGORICAL = "real", "boolean", "categorical"
FEW_VALUES = 30  # a column with no more distinct values is never taken for ids
FEW_STEPS = 10  # rounding can give one of so few values a large share
OUTLIER = 20  # times the range of the middle nine tenths, from the median
MOST_MARKS = 3  # words among a column's numbers that may stand for holes
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\.?([eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class Column:
    kind: str
    levels: np.ndarray  # the values that its codes stand for; empty if it is real
    dtype: DataType
    is_whole: bool = False  # a real column held only whole numbers
    top_share: float = 0.0  # that its commonest value had, if it had many values

    @classmethod
    def from_state(cls, state: State) -> "Column":
        check_keys(state, [field.name for field in fields(cls)])
        check_choice("kind", state["kind"], KINDS)
        return replace(cls(**state), dtype=DataType(**state["dtype"]))

    @classmethod
    def learned(cls, cells: Cells, kind: str | None) -> "Column":
        try:
            levels, counts = np.unique(cells.known(), return_counts=True)
        except TypeError:
            types = sorted({type(x).__name__ for x in cells.known()})
            raise ValueError(f"{cells.title} must hold values of one type, got {types}") from None
        kind = kind or _guessed_kind(cells, levels)
        if kind == BOOLEAN and cells.is_numeric and set(levels.tolist()) <= {0, 1}:
            levels = np.array([0, 1], levels.dtype)
        if kind == BOOLEAN and len(levels) != 2:
            raise ValueError(f"{cells.title} must have two values to be boolean, got {levels}")
        if not len(levels):
            raise ValueError(f"{cells.title} has no values, so nothing can be learned: drop it")
        if kind != REAL:
            return cls(kind, levels, cells.dtype)
        numbers = cells.numbers()
        _check_outliers(cells, numbers)
        is_plain = cells.is_numeric and not cells.is_category and levels.dtype != bool
        dtype = cells.dtype if is_plain else DataType(None, "float64", None, False)
        is_whole = bool(np.all(numbers == np.rint(numbers)))
        top_share = float(counts.max() / counts.sum()) if len(levels) > FEW_STEPS else 0.0
        return cls(kind, np.empty(0), dtype, is_whole, top_share)

    @property
    def n_units(self) -> int:
        return len(self.levels) if self.kind == CATEGORICAL else 1

    def codes(self, cells: Cells) -> np.ndarray:
        """A level that the fit did not see is missing."""
        codes, known = np.full(len(cells.values), np.nan), cells.known()
        if self.kind == REAL:
            codes[~cells.is_missing] = cells.numbers()
            return codes
        numbers = positions(known, self.levels)
        strangers = known[numbers < 0].tolist()
        if strangers and isinstance(strangers[0], str) != isinstance(self.levels[0], str):
            raise ValueError(
                f"{cells.title} has the value {strangers[0]!r}, but was {self.kind} in the fit, "
                f"with values such as {self.levels[:2].tolist()}"
            )
        if strangers and self.kind == BOOLEAN:
            warn(
                f"{cells.title} has the value {strangers[0]!r}, which the model takes as unknown, "
                f"since the fit saw only {self.levels.tolist()}. Give its type in column_types"
            )
        codes[~cells.is_missing] = np.where(numbers < 0, np.nan, numbers)
        return codes

    def values(self, means: np.ndarray) -> np.ndarray:
        """From the means of its units: a real column's mean, or else the likeliest level."""
        if self.kind == REAL:
            return frames.nearest(means[:, 0], self.dtype)
        return self.levels[
            means.argmax(axis=1) if self.kind == CATEGORICAL else 1 * (means[:, 0] > 0.5)
        ]


def _check_outliers(cells: Cells, numbers: np.ndarray) -> None:
    """A real unit's scale follows the range of its column."""
    low, median, high = np.quantile(numbers, [0.05, 0.5, 0.95])
    farthest = numbers[np.argmax(np.abs(numbers - median))]
    if abs(farthest - median) > OUTLIER * (high - low) > 0:
        warn(
            f"{cells.title} has the value {farthest:g}, though nine tenths of it lie from {low:g} "
            f"to {high:g}. The model cannot tell those apart well: mark such a value as missing, "
            "or take the column's logarithm"
        )


def _check_for_marked_holes(cells: Cells, levels: np.ndarray) -> None:
    """One "?" in a file makes a reader take the whole column for text."""
    words = [x for x in levels.tolist() if isinstance(x, str) and not _NUMBER.fullmatch(x)]
    if not cells.is_category and 0 < len(words) <= MOST_MARKS < len(levels) - len(words):
        warn(
            f"{cells.title} holds numbers as text, beside {words}, so it is taken for categories. "
            "If those mark holes, read them as missing (in pandas, with na_values). Otherwise give "
            "its type in column_types"
        )


def _guessed_kind(cells: Cells, levels: np.ndarray) -> str:
    n_known, n_levels = int(np.sum(~cells.is_missing)), len(levels)
    remedy = f"Drop it, or give its type, as in column_types={{{cells.name!r}: "
    if not cells.is_numeric or cells.is_category:
        _check_for_marked_holes(cells, levels)
        if n_levels > max(FEW_VALUES, n_known / 2):
            raise ValueError(
                f"{cells.title} looks like ids or free text: {n_levels} of its {n_known} values "
                f"are distinct. {remedy}'categorical'}}"
            )
        return CATEGORICAL
    if (n_levels and set(levels.tolist()) <= {0, 1}) or (n_levels == 2 and n_known > FEW_VALUES):
        return BOOLEAN
    is_dense = levels.dtype.kind in "iu" and int(levels[-1]) - int(levels[0]) < 4 * n_levels
    if is_dense and n_levels == n_known > FEW_VALUES:
        raise ValueError(
            f"{cells.title} looks like ids: its {n_known} integers are all distinct, from "
            f"{levels[0]} to {levels[-1]}. {remedy}'real'}}"
        )
    return REAL
