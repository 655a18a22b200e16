"""The interface of a unit type."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ... import _core
from ..._checks import check_int
from ..._data.matrix import Matrix
from ..._data.statistics import ColumnStatistics
from ..._storage.state import State, check_keys

Parameters = tuple[np.ndarray, np.ndarray, Any]  # weights, bias, and a term of the hidden bias


@dataclass
class Profile:
    """A block's training data as the engine sees it, by column."""

    base_bias: np.ndarray  # of the best model without weights
    means: np.ndarray
    variances: np.ndarray
    lengths: np.ndarray  # above 1 if the values exceed the units' range; weights shrink by it
    rarities: np.ndarray
    can_centre: bool

    def step_sizes(self, power: float) -> np.ndarray:
        return self.rarities**power / self.lengths**2


@dataclass
class Rescaling:
    """What keeps a model the same when its units take a new shift and scale."""

    units: "Units"
    factors: np.ndarray  # of each unit's weights and bias
    bias_change: np.ndarray  # added after that
    shift_change: np.ndarray  # in the engine's new values; its input goes to the hidden biases


@dataclass(eq=False)
class Units(ABC):
    """The type of a block of visible units, and what it has taken from their data."""

    name: ClassVar[str]  # to the core, in files, and as a classifier's `visible`
    is_standardized: ClassVar[bool] = False  # the engine's values are not the data's
    # The first bias of the hidden units. Sweeps are quicker with few of them on.
    hidden_start: ClassVar[float] = -2.0
    # The training rows that take ten times as long as the scoring of one.
    rows_per_score: ClassVar[int] = 50
    # Why the hidden units might come out the same for every row, if these units are to blame.
    blind_spot: ClassVar[str | None] = None

    size: int

    @classmethod
    def of_size(cls, size: int, group_sizes: Any = None) -> "Units":
        """Units that have seen no data."""
        cls.refuse_groups(group_sizes, cls.name)
        return cls(size)

    @classmethod  # noqa: B027
    def check_first_rows(cls, rows: Any, names: list[str]) -> None:
        """Raise if the first of these rows are for another model, whatever the arguments say."""

    @staticmethod
    def refuse_groups(group_sizes: Any, visible: str) -> None:
        if group_sizes is not None:
            raise ValueError(f"group_sizes needs visible='softmax', got visible={visible!r}")

    def state(self) -> State:
        return {"type": self.name, "size": self.size}

    @classmethod
    def from_state(cls, size: int, **arrays: Any) -> "Units":
        check_keys(arrays, ())
        return cls(check_int("size", size))

    @abstractmethod
    def check(self, X: Matrix, name: str, n_threads: int, *, allow_nan: bool = False) -> np.ndarray:
        """Raise unless the values suit these units. Says which rows have gaps, or if any has."""

    @abstractmethod
    def profile(self, statistics: ColumnStatistics) -> Profile: ...

    @abstractmethod
    def site_weights(self, base_bias: np.ndarray, n_sites: float) -> np.ndarray:
        """Weights, non-zero on about `n_sites` units, of a sum that stands for all the others."""

    @abstractmethod
    def log2_states(self) -> float: ...

    @abstractmethod
    def n_entries(self, statistics: ColumnStatistics | None) -> float:
        """How many entries the engine holds for a row; without statistics, at the least."""

    def far_origin(self) -> np.ndarray | None:
        """What is taken from the data before the engine sees it, if anything."""
        return None

    def most_rate(self) -> float:
        """The highest automatic rate of a generative term, however little its steps change."""
        return 2.0

    def hazards(self, base_bias: np.ndarray, power: float) -> np.ndarray | None:
        """What the thinned sampler needs for each unit, or None if it cannot move them."""
        return None

    def calibrated(self, statistics: ColumnStatistics) -> "Units":
        """These units, with whatever they take from their first training data."""
        return self

    def located(self, X: Any, columns: slice) -> "Units":
        """These units, with the origin that the first known values in their columns call for."""
        return self

    def unlearned(self) -> "Units":
        """These units, as they were before any training step."""
        return self

    def recalibrated(self, earlier: ColumnStatistics, now: ColumnStatistics) -> "Units":
        """The same for a stream, whose first rows may have been few or unusual."""
        return self

    def rescaling(
        self, new: "Units", earlier: ColumnStatistics, rate: float, *, learn_variance: bool
    ) -> Rescaling | None:
        """How the parameters follow from these units to the recalibrated ones, if they must."""
        return None

    def check_same(self, other: "Units") -> None:  # noqa: B027
        """Raise if the arguments now describe `other` units of this type."""

    def missing_sites(
        self, values: np.ndarray, is_marked: np.ndarray, *, has_mask: bool
    ) -> np.ndarray:
        """Which entries to impute, given those that are NaN or in the user's mask."""
        return is_marked

    def to_data(self, values: np.ndarray) -> np.ndarray:
        """Convert the engine's values, in place, to the data's own units."""
        return values

    def to_public(self, weights: np.ndarray, bias: np.ndarray) -> Parameters:
        """From the engine's parameters to users'. The weights have a row for each hidden unit."""
        return weights, bias, 0

    def from_public(self, weights: np.ndarray, bias: np.ndarray) -> Parameters:
        return weights, bias, 0

    def energy_offset(self, bias: np.ndarray) -> float:
        """What the documented energy has beyond the engine's."""
        return 0.0

    def log_volume(self) -> float:
        """The logarithm of the data's volume for each unit of the engine's."""
        return 0.0


def check_finite(
    X: Matrix, name: str, n_threads: int, *, allow_nan: bool
) -> tuple[float, float, np.ndarray]:
    """The lowest and highest values, and whether any is NaN."""
    lowest, highest, nan_at, infinity_at = _core.statistics.value_range(X, n_threads)
    if infinity_at:
        raise ValueError(
            f"{name} contains infinity, or a value too large for float32, at row "
            f"{infinity_at[0]}, column {infinity_at[1]}: every value must be finite"
        )
    if nan_at and not allow_nan:
        raise ValueError(
            f"{name} contains NaN at row {nan_at[0]}, column {nan_at[1]}: every value must be "
            "finite. For missing values, set missing='marginalize' in BernoulliRBM or GaussianRBM, "
            "or use MixedRBM, RBMImputer or RBMClassifier(visible='mixed')"
        )
    return lowest, highest, np.array(bool(nan_at))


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
