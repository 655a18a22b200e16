"""One-hot groups of units. A group of zeros, or of NaN, is missing."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from ... import _core
from ..._matrix import Matrix
from ..columns import Columns
from .common import Profile, Units, check_finite, rarities


@dataclass(eq=False)
class SoftmaxUnits(Units):
    kind = "softmax"
    hidden_start = 0.0  # learns sooner, and here a sweep costs the same

    group_starts: np.ndarray  # and then the number of units

    @classmethod
    def of_sizes(cls, group_sizes: Any, n_features: int) -> "SoftmaxUnits":
        sizes = np.asarray(group_sizes)
        if sizes.dtype.kind not in "iu" or sizes.ndim > 1 or np.any(sizes < 1):
            raise ValueError(
                "group_sizes must be a positive integer, or one for each group, such as "
                f"[len(c) for c in encoder.categories_] of a OneHotEncoder, got {group_sizes!r}"
            )
        if sizes.ndim == 0:
            sizes = np.full(-(-n_features // int(sizes)), sizes)
        if (total := sum(sizes.tolist())) != n_features:
            need = "divide" if isinstance(group_sizes, Integral) else f"add up (now {total}) to"
            raise ValueError(
                f"group_sizes must {need} the {n_features} columns of X, got {group_sizes!r}. "
                "Give one size for each group, counting every category"
            )
        return cls(np.cumsum([0, *sizes.tolist()], dtype=np.int32))

    def check(self, X: Matrix, name: str, n_threads: int, imputing: bool = False) -> bool:
        has_missing, invalid_at = _core.survey.groups(X, self.group_starts, n_threads)
        if invalid_at:
            check_finite(X, name, n_threads, allow_nan=True)
            row, start = invalid_at
            group = np.searchsorted(self.group_starts, start)
            raise ValueError(
                f"group {group} (columns {start} to {self.group_starts[group + 1] - 1}) is not "
                f"one-hot in row {row} of {name}: it must hold a single 1, or all zeros or all NaN "
                "if it is missing. Check group_sizes; WhatWhereEncoder needs one_per_cell=True"
            )
        return has_missing

    def check_same(self, other: Units) -> None:
        assert isinstance(other, SoftmaxUnits)
        if not np.array_equal(self.group_starts, other.group_starts):
            fitted, given = np.diff(self.group_starts), np.diff(other.group_starts)
            raise ValueError(f"group_sizes must stay {fitted} to train on, got {given}")

    def over_group(self, reduce: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Replaces each value, along the last axis, by the reduction of its group."""
        reduced = reduce.reduceat(values, self.group_starts[:-1], axis=-1)
        return np.repeat(reduced, np.diff(self.group_starts), axis=-1)

    def profile(self, columns: Columns) -> Profile:
        counts, m = columns.sums + 0.5, columns.means
        base_bias = np.log(counts / self.over_group(np.add, counts))
        variances = m * (1 - m)
        # Subtracting a mean would give a missing group a gradient.
        can_centre = not columns.has_missing
        return Profile(base_bias, m, variances, np.ones(len(m)), rarities(variances), can_centre)

    def site_weights(self, base_bias: np.ndarray, n_sites: float) -> np.ndarray:
        return np.zeros(len(base_bias), np.float32)  # the units that are on cover every group

    def log2_states(self, n_units: int) -> float:
        return float(np.sum(np.log2(np.diff(self.group_starts))))
