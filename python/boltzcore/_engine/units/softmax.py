"""One-hot groups of units. A group of zeros, or of NaN, is missing."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp

from ... import _core
from ..._checks import check_int
from ..._data.matrix import Matrix
from ..._data.statistics import ColumnStatistics
from ..._storage.state import State, check_array, check_keys
from .common import Profile, Units, check_finite, rarities


@dataclass(eq=False)
class SoftmaxUnits(Units):
    name = "softmax"
    hidden_start = 0.0  # learns sooner, and here a sweep costs the same

    group_starts: np.ndarray  # and then the number of units

    @classmethod
    def of_size(cls, size: int, group_sizes: Any = None) -> "SoftmaxUnits":
        sizes = np.asarray(group_sizes)
        if sizes.dtype.kind not in "iu" or sizes.ndim > 1 or np.any(sizes < 1):
            raise ValueError(
                "group_sizes must be a positive integer, or one for each group, such as "
                f"[len(c) for c in encoder.categories_] of a OneHotEncoder, got {group_sizes!r}"
            )
        if sizes.ndim == 0:
            sizes = np.full(-(-size // int(sizes)), sizes)
        if (total := sum(sizes.tolist())) != size:
            need = "divide" if isinstance(group_sizes, Integral) else f"add up (now {total}) to"
            raise ValueError(
                f"group_sizes must {need} the {size} columns of X, got {group_sizes!r}. "
                "Give one size for each group, counting every category"
            )
        return cls(size, np.cumsum([0, *sizes.tolist()], dtype=np.int32))

    @classmethod
    def check_first_rows(cls, rows: Any, names: list[str]) -> None:
        entries = sp.coo_array(rows[:100].astype(np.float32))
        columns, values = entries.col, entries.data
        if len(codes := np.flatnonzero(np.isfinite(values) & (values >= 2))) and np.all(
            values[codes] % 1 == 0
        ):
            column = int(columns[codes[0]])
            raise ValueError(
                f"column {names[column] if names else column!r} of X has the value "
                f"{values[codes[0]]:g}, so it is not one-hot. For the codes of categories, use "
                "MixedRBM(column_types='categorical'), or RBMClassifier with visible='mixed'"
            )

    def state(self) -> State:
        return super().state() | {"group_starts": self.group_starts}

    @classmethod
    def from_state(cls, size: int, **arrays: Any) -> Units:
        check_keys(arrays, ["group_starts"])
        starts = arrays["group_starts"]
        check_array("group_starts", starts, np.int32, len(starts))
        return cls.of_size(check_int("size", size), np.diff(starts))

    def check(self, X: Matrix, name: str, n_threads: int, *, allow_nan: bool = False) -> np.ndarray:
        has_missing, invalid_at = _core.statistics.check_one_hot(X, self.group_starts, n_threads)
        if invalid_at:
            check_finite(X, name, n_threads, allow_nan=True)
            row, start = invalid_at
            group = np.searchsorted(self.group_starts, start)
            raise ValueError(
                f"group {group} (columns {start} to {self.group_starts[group + 1] - 1}) is not "
                f"one-hot in row {row} of {name}: it must hold a single 1, or all zeros or all NaN "
                "if it is missing. Check group_sizes; WhatWhereEncoder needs one_per_cell=True"
            )
        return has_missing.view(bool)

    def check_same(self, other: Units) -> None:
        assert isinstance(other, SoftmaxUnits)
        if not np.array_equal(self.group_starts, other.group_starts):
            fitted, given = np.diff(self.group_starts), np.diff(other.group_starts)
            raise ValueError(f"group_sizes must stay {fitted} to train on, got {given}")

    def over_group(self, reduce: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Replaces each value, along the last axis, by the reduction of its group."""
        reduced = reduce.reduceat(values, self.group_starts[:-1], axis=-1)
        return np.repeat(reduced, np.diff(self.group_starts), axis=-1)

    def missing_sites(
        self, values: np.ndarray, is_marked: np.ndarray, *, has_mask: bool
    ) -> np.ndarray:
        """A group is known or missing as a whole. Without a mask, an empty one is missing."""
        if not has_mask:
            is_marked = is_marked | self.over_group(np.logical_and, values == 0)
        return self.over_group(np.logical_or, is_marked)

    def n_entries(self, statistics: ColumnStatistics | None) -> float:
        return float(statistics.means.sum()) if statistics else 0

    def bias_for(self, frequencies: np.ndarray) -> np.ndarray:
        """The bias that turns each unit on this often."""
        return np.log(frequencies)

    def profile(self, statistics: ColumnStatistics) -> Profile:
        counts, m = statistics.sums + 0.5, statistics.means
        base_bias = np.log(counts / self.over_group(np.add, counts))
        variances = m * (1 - m)
        # Subtracting a mean would step every group, though most rows lack it.
        can_centre = not statistics.mostly_lacks_groups
        return Profile(base_bias, m, variances, np.ones(len(m)), rarities(variances), can_centre)

    def site_weights(self, base_bias: np.ndarray, n_sites: float) -> np.ndarray:
        return np.zeros(len(base_bias), np.float32)  # the units that are on cover every group

    def log2_states(self) -> float:
        return float(np.sum(np.log2(np.diff(self.group_starts))))
