"""Real units. The engine works on (v - shift) / scale, so training is free of the data's units.

It reads v in float32. A column too far from 0 for that, such as a time, first loses its origin.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import gen_batches

from ..._checks import check_int
from ..._data.matrix import Matrix
from ..._data.statistics import ColumnStatistics
from ..._storage.state import State, check_array, check_keys
from .common import Parameters, Profile, Rescaling, Units, check_finite, systematic_sample

_ARRAYS = "shift", "scale", "precision"
FEW_ROWS = 100  # a scale taken from fewer is a guess
FAR = 1000  # times its extent, from which a column loses its origin
FULL_RATE = 1e-3  # below this learning rate, a model follows such a scale only in proportion


@dataclass(eq=False)
class GaussianUnits(Units):
    name = "gaussian"
    is_standardized = True
    rows_per_score = 120

    shift: np.ndarray
    scale: np.ndarray
    precision: np.ndarray  # of the scaled values, given h; training changes it in place
    origin: np.ndarray  # float64, and mostly zeros

    @classmethod
    def of_size(cls, size: int, group_sizes: Any = None) -> "GaussianUnits":
        cls.refuse_groups(group_sizes, cls.name)
        return cls.around(np.zeros(size), 1.0)

    @classmethod
    def around(cls, means: np.ndarray, variance: Any) -> "GaussianUnits":
        scale = np.full(len(means), np.sqrt(variance), np.float32)
        origin = np.where(np.abs(means) > FAR * scale, means, 0).astype(float)
        shift = (means - origin).astype(np.float32)
        return cls(len(means), shift, scale, np.ones_like(scale), origin)

    @property
    def variance(self) -> np.ndarray:
        return self.scale.astype(self._whole_shift.dtype) ** 2 / self.precision

    def state(self) -> State:
        return super().state() | {key: getattr(self, key) for key in (*_ARRAYS, "origin")}

    @classmethod
    def from_state(cls, size: int, **arrays: Any) -> Units:
        origin = check_array("origin", arrays.pop("origin"), np.float64, size)
        check_keys(arrays, _ARRAYS)
        copies = {key: np.array(check_array(key, x, np.float32, size)) for key, x in arrays.items()}
        return cls(check_int("size", size), origin=origin, **copies)

    def check(self, X: Matrix, name: str, n_threads: int, *, allow_nan: bool = False) -> np.ndarray:
        return check_finite(X, name, n_threads, allow_nan=allow_nan)[2]

    def located(self, X: Any, columns: slice) -> Units:
        if np.can_cast(X.dtype, np.float32):
            return self
        lowest = highest = np.full(self.size, np.nan)
        for part in gen_batches(X.shape[0], max(2, 2**18 // self.size)):
            rows = X[part, columns].toarray() if sp.issparse(X) else X[part, columns]
            lowest = np.fmin(lowest, np.fmin.reduce(rows))
            highest = np.fmax(highest, np.fmax.reduce(rows))
            if not np.isnan(lowest).any():
                break
        with np.errstate(invalid="ignore"):  # an infinity is refused later
            extent = highest - lowest
            # One value, as in a stream's first row, says nothing of the extent.
            is_far = np.abs(lowest) > FAR * np.where(extent == 0, FAR, extent)
        return replace(self, origin=np.where(is_far, lowest, 0.0))

    def far_origin(self) -> np.ndarray | None:
        return self.origin if self.origin.any() else None

    def calibrated(self, statistics: ColumnStatistics) -> Units:
        # Scaled by its deviation alone, a column that is seldom non-zero would have values in the
        # hundreds, and one such row would wreck the weights.
        extent = statistics.extents
        scale = np.clip(np.sqrt(statistics.variances), extent / 6, extent).astype(np.float32)
        is_constant = scale == 0
        scale[is_constant] = 1 if is_constant.all() else np.median(scale[~is_constant])
        return replace(self, shift=statistics.means.astype(np.float32), scale=scale)

    def unlearned(self) -> Units:
        return replace(self, precision=np.ones_like(self.precision))

    def recalibrated(self, earlier: ColumnStatistics, now: ColumnStatistics) -> Units:
        follows_the_data = np.array_equal(self.shift, earlier.means.astype(np.float32))
        return self.calibrated(now) if follows_the_data else self  # else it was set by hand

    def rescaling(
        self, new: Units, earlier: ColumnStatistics, rate: float, *, learn_variance: bool
    ) -> Rescaling | None:
        """The model stays the same in the data's units, and only learning moves it.

        Where the old scale was a guess, or stands for a variance that no gradient learns, moving
        with the scale is how the model learns. So there it does, unless the rate is too small.
        """
        if new is self:
            return None
        assert isinstance(new, GaussianUnits)
        is_guess = (earlier.n_rows < FEW_ROWS) | (earlier.extents == 0)
        kept = np.where(is_guess | (not learn_variance), 1 - min(1, rate / FULL_RATE), 1)
        factors = (new.scale / self.scale.astype(float)) ** kept
        shift_change = kept * (new.shift - self.shift.astype(float)) / new.scale
        precision = self.precision * factors**2
        units = replace(new, precision=precision.astype(np.float32))
        return Rescaling(units, factors, -shift_change * precision, shift_change)

    def profile(self, statistics: ColumnStatistics) -> Profile:
        zeros, ones = np.zeros(len(self.scale)), np.ones(len(self.scale))
        variances = statistics.variances / self.scale.astype(float) ** 2
        return Profile(zeros, zeros, variances, ones, ones, can_centre=False)

    def site_weights(self, base_bias: np.ndarray, n_sites: float) -> np.ndarray:
        return systematic_sample(np.ones(len(base_bias)), n_sites / 8)  # each takes an integral

    def log2_states(self) -> float:
        return math.inf

    def n_entries(self, statistics: ColumnStatistics | None) -> float:
        return self.size

    def most_rate(self) -> float:
        """Chains that overshoot have no bound, and the probe rows see that too late."""
        return min(0.4, 2.5 / math.sqrt(self.size))

    def to_data(self, values: np.ndarray) -> np.ndarray:
        values *= self.scale
        values += self.shift
        return values

    def to_public(self, weights: np.ndarray, bias: np.ndarray) -> Parameters:
        shift = self._whole_shift
        stretch = self.scale.astype(shift.dtype) / self.precision
        input_of_shift = np.sum(weights * (shift / self.scale), axis=1)
        return weights * stretch, shift + bias * stretch, -input_of_shift

    def from_public(self, weights: np.ndarray, bias: np.ndarray) -> Parameters:
        shift = self._whole_shift
        stretch = self.scale.astype(shift.dtype) / self.precision
        weights = weights.astype(shift.dtype) / stretch
        input_of_shift = np.sum(weights * (shift / self.scale), axis=1, dtype=float)
        return weights, (bias.astype(shift.dtype) - shift) / stretch, input_of_shift

    @property
    def _whole_shift(self) -> np.ndarray:
        """Far from 0 it is float64, and so are the parameters that users see."""
        return self.shift + self.origin if self.origin.any() else self.shift

    def energy_offset(self, bias: np.ndarray) -> float:
        return float(np.sum(bias.astype(float) ** 2 / self.precision) / 2)

    def log_volume(self) -> float:
        return float(np.sum(np.log(self.scale, dtype=float)))
