"""The parameters of an RBM, in the layout that the core reads."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import _core
from .units import Units

NEVER = -1e30  # the bias of the hidden units that pad a row to whole vectors


def padded(n_hidden: int) -> int:
    return n_hidden + -n_hidden % _core.system.padding


def aligned_zeros(*shape: int) -> np.ndarray:
    """float32 zeros that start on a cache line."""
    buffer = np.zeros(math.prod(shape) + 16, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + math.prod(shape)].reshape(shape)


def padded_copy(values: np.ndarray, fill: float = 0) -> np.ndarray:
    """Pads the last axis, which has an entry for each hidden unit."""
    n_hidden = values.shape[-1]
    copy = aligned_zeros(*values.shape[:-1], padded(n_hidden))
    copy[..., :n_hidden], copy[..., n_hidden:] = values, fill
    return copy


def column_ranges(units: Sequence[Units]) -> Iterator[slice]:
    """The columns of the data that belong to each of these blocks of units."""
    first = 0
    for size in (block.size for block in units):
        yield slice(first, first + size)
        first += size


def origin_of(units: Sequence[Units]) -> np.ndarray | None:
    """What is taken from each column before the engine sees it, if any loses anything."""
    origins = [block.far_origin() for block in units]
    if all(origin is None for origin in origins):
        return None
    pairs = zip(units, origins, strict=True)
    return np.concatenate([np.zeros(block.size) if x is None else x for block, x in pairs])


@dataclass(eq=False)
class Block:
    """Visible units of one type."""

    units: Units
    weights: np.ndarray  # (units, padded hidden units)
    bias: np.ndarray
    base_bias: np.ndarray  # of the model without weights, where tempering and AIS end

    @classmethod
    def unconnected(cls, units: Units, bias: np.ndarray, n_hidden: int) -> "Block":
        weights = aligned_zeros(units.size, padded(n_hidden))
        return cls(units, weights, bias.astype(np.float32), bias.astype(np.float32))


@dataclass(eq=False)
class Network:
    n_hidden: int
    hidden_bias: np.ndarray  # padded
    blocks: list[Block]  # the features, in the order of their columns, and then any labels
    n_classes: int = 0  # above 0, the last block has as many units for each class

    @property
    def features(self) -> list[Block]:
        return self.blocks[:-1] if self.n_classes else self.blocks

    @property
    def labels(self) -> Block:
        return self.blocks[-1]

    @property
    def feature_units(self) -> list[Units]:
        return [block.units for block in self.features]

    @property
    def n_features(self) -> int:
        return sum(units.size for units in self.feature_units)

    @property
    def width(self) -> int:
        return len(self.hidden_bias)

    @property
    def is_standardized(self) -> bool:
        """Whether the engine's values and parameters differ from those that users see."""
        return any(units.is_standardized for units in self.feature_units)

    @property
    def unlabelled(self) -> "Network":
        """The same model and arrays, with any label units as more features."""
        return replace(self, n_classes=0)

    @property
    def independent(self) -> "Network":
        """The best model of the same features that has no weights."""
        blocks = [Block.unconnected(x.units.unlearned(), x.base_bias, 1) for x in self.features]
        return Network(1, padded_copy(np.zeros(1), NEVER), blocks)

    def by_columns(self) -> Iterator[tuple[Block, slice]]:
        """Each block of features, and its columns of the data."""
        return zip(self.features, column_ranges(self.feature_units), strict=True)

    def to_data(self, values: np.ndarray) -> np.ndarray:
        """Converts rows of the engine's values, in place, to the data's own units."""
        for block, columns in self.by_columns():
            block.units.to_data(values[:, columns])
        return values

    def from_origin(self, values: Any) -> Any:
        """Rows in the data's own units, with its origin back. Far from 0, they are float64."""
        return moved(values, origin_of(self.feature_units))


def joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """The arrays of several blocks as one, which is no copy if there is just one."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def moved(X: Any, change: np.ndarray | None) -> Any:
    """X with `change` added to each row, and as sparse as it can stay."""
    if change is None:
        return X
    if sp.issparse(X):
        return X + sp.kron(np.ones((X.shape[0], 1)), sp.csr_array(change[None]), "csr")
    return X + change
