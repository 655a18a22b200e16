"""The interface of a unit type."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ... import _core
from ..._matrix import Matrix
from ..._saving import Saveable
from ..columns import Columns


@dataclass
class Profile:
    """The training data as the engine sees it, by column."""

    base_bias: np.ndarray  # of the best model without weights
    means: np.ndarray
    variances: np.ndarray
    lengths: np.ndarray  # weights start smaller by this factor
    rarities: np.ndarray
    can_centre: bool

    def step_sizes(self, power: float) -> np.ndarray:
        return self.rarities**power / self.lengths**2


class Units(Saveable, ABC):
    kind: ClassVar[str]
    hidden_start: ClassVar[
        float
    ] = -2.0  # a first bias; sweeps are quicker with few hidden units on
    scores_units_on: ClassVar[bool] = True  # a pseudo-likelihood visits every non-zero

    @abstractmethod
    def check(self, X: Matrix, name: str, n_threads: int, imputing: bool = False) -> bool:
        """Raise unless the values suit these units. True if a row has missing groups."""

    @abstractmethod
    def profile(self, columns: Columns) -> Profile: ...

    @abstractmethod
    def site_weights(self, base_bias: np.ndarray, n_sites: float) -> np.ndarray:
        """Weights, non-zero on about `n_sites` units, of a sum that stands for all the others."""

    @abstractmethod
    def log2_states(self, n_units: int) -> float: ...

    def calibrate(self, columns: Columns) -> None:
        """Fix whatever the units take from their first training data."""

    def recalibrate(self, earlier: Columns, now: Columns) -> None:
        """Follow a stream, whose first rows may have been few or unusual."""

    def check_same(self, other: "Units") -> None:
        """Raise if the arguments now describe `other` units of this kind."""

    def to_data(self, values: np.ndarray) -> np.ndarray:
        """Convert the engine's values, in place, to the data's own units."""
        return values

    def energy_offset(self, bias: np.ndarray) -> float:
        """What the documented energy has beyond the engine's."""
        return 0.0

    def log_volume(self) -> float:
        """The logarithm of the data's volume for each unit of the engine's."""
        return 0.0


def check_finite(X: Matrix, name: str, n_threads: int, allow_nan: bool) -> tuple[float, float]:
    """The lowest and highest values."""
    lowest, highest, nan_at, infinity_at = _core.survey.values(X, n_threads)
    if infinity_at:
        raise ValueError(
            f"{name} contains infinity, or a value too large for float32, at row "
            f"{infinity_at[0]}, column {infinity_at[1]}: every value must be finite"
        )
    if nan_at and not allow_nan:
        raise ValueError(
            f"{name} contains NaN at row {nan_at[0]}, column {nan_at[1]}: every value must be "
            "finite. Only SoftmaxRBM trains on missing values; a fitted model's impute fills them"
        )
    return lowest, highest


def rarities(variances: np.ndarray) -> np.ndarray:
    """At least 1, and larger for a binary feature that seldom varies."""
    return np.maximum(1, 0.25 / (variances + 0.001))


def systematic_sample(importance: np.ndarray, size: float) -> np.ndarray:
    """Inverse inclusion probabilities on a fixed sample drawn by importance, and 0 elsewhere."""
    if len(importance) <= size:
        return np.ones(len(importance), np.float32)
    inclusion = np.clip(importance * (size / importance.sum()), 1e-30, 1)
    is_drawn = np.diff(np.floor(np.cumsum(inclusion) + 0.5), prepend=0) > 0
    return (is_drawn / inclusion).astype(np.float32)
