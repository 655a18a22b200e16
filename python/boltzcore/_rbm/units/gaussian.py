"""Real units. The engine works on (v - shift) / scale, so training is free of the data's units."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..._matrix import Matrix
from ..columns import Columns
from .common import Profile, Units, check_finite, systematic_sample


def _empty() -> np.ndarray:
    return np.empty(0, np.float32)


@dataclass(eq=False)
class GaussianUnits(Units):
    kind = "gaussian"
    scores_units_on = False

    shift: np.ndarray = field(default_factory=_empty)
    scale: np.ndarray = field(default_factory=_empty)
    precision: np.ndarray = field(default_factory=_empty)  # of the scaled values, given h

    def check(self, X: Matrix, name: str, n_threads: int, imputing: bool = False) -> bool:
        check_finite(X, name, n_threads, imputing)
        return False

    def calibrate(self, columns: Columns) -> None:
        # Scaled by its deviation alone, a column that is seldom non-zero would have values in the
        # hundreds, and one such row would wreck the weights.
        extent = columns.highest - columns.lowest
        scale = np.clip(np.sqrt(columns.variances), extent / 6, extent).astype(np.float32)
        is_constant = scale == 0
        scale[is_constant] = 1 if is_constant.all() else np.median(scale[~is_constant])
        self.shift, self.scale = columns.means.astype(np.float32), scale
        self.precision = self.precision if len(self.precision) else np.ones_like(scale)

    def recalibrate(self, earlier: Columns, now: Columns) -> None:
        if np.array_equal(self.shift, earlier.means.astype(np.float32)):  # else it was set by hand
            self.calibrate(now)

    def profile(self, columns: Columns) -> Profile:
        zeros, ones = np.zeros(len(self.scale)), np.ones(len(self.scale))
        variances = columns.variances / self.scale.astype(float) ** 2
        return Profile(zeros, zeros, variances, ones, ones, can_centre=False)

    def site_weights(self, base_bias: np.ndarray, n_sites: float) -> np.ndarray:
        return systematic_sample(np.ones(len(base_bias)), n_sites / 8)  # each takes an integral

    def log2_states(self, n_units: int) -> float:
        return math.inf

    def to_data(self, values: np.ndarray) -> np.ndarray:
        values *= self.scale
        values += self.shift
        return values

    def energy_offset(self, bias: np.ndarray) -> float:
        return float(np.sum(bias.astype(float) ** 2 / self.precision) / 2)

    def log_volume(self) -> float:
        return float(np.sum(np.log(self.scale, dtype=float)))
