"""Tables of real, boolean and categorical columns, as the engine's rows and back.

A table passes through codes: one float for each cell, which is its value, or the number of its
category, or NaN if it is missing. The engine's row has the real columns, then the boolean ones, and
then a one-hot group for each categorical one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._checks import check_choice
from .._memory import check_memory
from .._storage.state import State
from .._warnings import warn
from . import frames
from .column import CATEGORICAL, KINDS, REAL, Column
from .frames import Frame

MOST_TOP_SHARE = 0.4  # of a real column that is sampled


@dataclass(frozen=True)
class Table:
    library: str  # that the fit's table came from
    names: list[Any]
    columns: list[Column]

    @classmethod
    def learned(cls, frame: Frame, column_types: Any, rows: np.ndarray) -> "Table":
        """From these rows of the frame."""
        names = [cells.name for cells in frame.columns]
        pairs = zip(frame.columns, _given_kinds(column_types, names), strict=True)
        return cls(
            frame.library, names, [Column.learned(cells[rows], kind) for cells, kind in pairs]
        )

    def sizes(self, kind: str) -> list[int]:
        """The units of each column of this kind."""
        return [column.n_units for column in self.columns if column.kind == kind]

    def kinds(self) -> dict[Any, str]:
        return {name: x.kind for name, x in zip(self.names, self.columns, strict=True)}

    def codes(self, frame: Frame) -> np.ndarray:
        pairs = zip(self.columns, frame.columns, strict=True)
        return np.column_stack([column.codes(cells) for column, cells in pairs])

    def encoded(self, codes: np.ndarray) -> sp.csr_array:
        """Every unit of a missing cell is NaN."""
        order, starts = self._layout()
        codes, sizes = codes[:, order], np.diff(starts)
        is_group = np.array([self.columns[k].kind == CATEGORICAL for k in order])
        is_hot = is_group & ~np.isnan(codes)
        lengths = np.where(is_hot, 1, sizes).ravel()
        check_memory(40 * int(lengths.sum()), "the table, with a unit for each category,")
        ends = np.cumsum(lengths)
        firsts = (starts[:-1] + np.where(is_hot, codes, 0).astype(int)).ravel()
        indices = np.repeat(firsts - (ends - lengths), lengths) + np.arange(ends[-1])
        values = np.repeat(np.where(is_hot, 1, codes).ravel(), lengths)
        indptr = np.append(0, ends[len(order) - 1 :: len(order)])
        return sp.csr_array((values, indices, indptr), shape=(len(codes), starts[-1]))

    def decoded(self, means: np.ndarray) -> Any:
        """Rows of the engine, in the form of the fit's table."""
        pairs = zip(self._values(means), self.columns, strict=True)
        return frames.built(self.library, self.names, [(x, column.dtype) for x, column in pairs])

    def sampled(self, states: np.ndarray) -> Any:
        """The same for samples, in which whole numbers stay whole."""
        columns = []
        for name, column, x in zip(self.names, self.columns, self._values(states), strict=True):
            if column.top_share > MOST_TOP_SHARE:
                warn(
                    f"{column.top_share:.0%} of column {name!r} is one value, which samples of a "
                    "real column cannot match. Fit on a boolean column that marks that value, "
                    "beside the column with NaN in its place"
                )
            columns.append((x.round() if column.is_whole else x, column.dtype))
        return frames.built(self.library, self.names, columns)

    def filled(self, frame: Frame, codes: np.ndarray, means: np.ndarray) -> Any:
        """A copy of the frame, with values from `means` wherever the codes are missing.

        A number that is new to a column of 0 and 1 is no hole, and stays.
        """
        columns = []
        parts = zip(self.columns, frame.columns, codes.T, self._values(means), strict=True)
        for column, cells, own, values in parts:
            is_hole = np.isnan(own)
            if column.kind != CATEGORICAL and cells.is_numeric:
                is_hole = cells.is_missing
            elif column.kind == REAL:
                cells = replace(cells, values=own)
            if (
                column.kind == CATEGORICAL
                and (new := cells.values[is_hole & ~cells.is_missing]).size
            ):
                warn(
                    f"{cells.title} has {len(new)} values that the fit did not see, such as "
                    f"{new.tolist()[0]!r}. They are replaced, as if they were missing"
                )
            dtype = column.dtype if frame.library == self.library else None
            columns.append(cells.filled(is_hole, values, dtype))
        library = self.library if self.library == "numpy" else frame.library
        return frames.built(library, [x.name for x in frame.columns], columns, frame.index)

    def _values(self, means: np.ndarray) -> list[np.ndarray]:
        order, starts = self._layout()
        parts = np.split(means, starts[1:-1], axis=1)
        return [x.values(parts[k]) for x, k in zip(self.columns, np.argsort(order), strict=True)]

    def _layout(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns in the engine's order, and where their units start and end."""
        order = np.argsort([KINDS.index(column.kind) for column in self.columns], kind="stable")
        return order, np.cumsum([0, *(self.columns[k].n_units for k in order)])

    def state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, *, library: str, names: list[Any], columns: list[State]) -> "Table":
        library = check_choice("library", library, frames.LIBRARIES)
        return cls(library, names, [Column.from_state(column) for column in columns])


def _given_kinds(column_types: Any, names: list[Any]) -> list[str | None]:
    """None for a column whose kind is to be guessed."""
    given = column_types
    if isinstance(given, str):
        given = [given] * len(names)
    if isinstance(given, Sequence | np.ndarray) and len(given) == len(names):
        given = dict(zip(names, given, strict=True))
    if not isinstance(given, Mapping):
        raise ValueError(
            f"column_types must be 'auto', a type, a dict from column to type, or a list of "
            f"{len(names)} types, got {column_types!r}"
        )
    if strangers := [name for name in given if name not in names]:
        raise ValueError(f"column_types names {strangers[0]!r}, which is not among {names}")
    kinds = [check_choice("column_types", given.get(x, "auto"), ("auto", *KINDS)) for x in names]
    return [None if kind == "auto" else kind for kind in kinds]
