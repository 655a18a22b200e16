"""Checked rows, on their way to the engine."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._matrix import Matrix, view
from .columns import Columns
from .network import Network
from .units import Units

if TYPE_CHECKING:
    from .trainer import Trainer

Chunk = tuple[Matrix, np.ndarray, np.ndarray | None]  # a matrix, rows of it, and all its classes


@dataclass(frozen=True)
class Examples:
    """Some rows of X, seen through the lower layers of a deep net if there are any."""

    X: Any
    matrix: Matrix
    rows: np.ndarray
    has_missing: bool = False
    classes: np.ndarray | None = None  # int32, for every row of X
    below: tuple[Network, ...] = ()

    @classmethod
    def of(cls, X: Any, name: str, units: Units, n_threads: int) -> "Examples":
        """All the rows of a result of `check_matrix`, if their values suit the units."""
        matrix = view(X, name)
        return cls(X, matrix, np.arange(matrix.n_rows), units.check(matrix, name, n_threads))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def n_features(self) -> int:
        return self.below[-1].n_hidden if self.below else self.matrix.n_columns

    def subset(self, positions: np.ndarray) -> "Examples":
        return replace(self, rows=self.rows[positions])

    def evenly_spaced(self, n: int) -> "Examples":
        return self.subset(np.linspace(0, len(self) - 1, min(n, len(self))).astype(int))

    def slices(self, multiple_of: int = 1) -> Iterator[np.ndarray]:
        """The rows, in runs short enough to hold densely at any layer."""
        widest = max([self.matrix.n_columns, *(net.n_hidden for net in self.below)])
        size = max(1, min(2048, 2**22 // widest) // multiple_of) * multiple_of
        return (self.rows[first : first + size] for first in range(0, len(self), size))

    def gather(self, rows: np.ndarray, n_threads: int) -> Chunk:
        """A copy of some rows, as the layer above sees them."""
        matrix = view(self.X[rows])
        for network in self.below:
            matrix = view(_core.infer.hidden_probabilities(network, matrix, n_threads))
        classes = None if self.classes is None else self.classes[rows]
        return matrix, np.arange(len(rows)), classes

    def chunks(self, n_threads: int, batch_size: int = 1) -> Iterator[Chunk]:
        """All the rows: in place if they need no lower layer, and otherwise a few at a time."""
        if self.below:
            yield from (self.gather(rows, n_threads) for rows in self.slices(batch_size))
        else:
            yield self.matrix, self.rows, self.classes

    def columns(self, n_threads: int) -> Columns:
        def survey(matrix: Matrix, rows: np.ndarray) -> Columns:
            sums, squares, high, low = _core.survey.columns(matrix, rows, n_threads).reshape(4, -1)
            return Columns(len(rows), sums, squares, high, low, self.has_missing)

        return reduce(add, (survey(matrix, rows) for matrix, rows, _ in self.chunks(n_threads)))


@dataclass(frozen=True)
class Job:
    """The data of one fit, checked against the units that will model it."""

    units: Units
    train: Examples
    validation: Examples | None = None
    names: str = ""  # what the class or id numbers stand for

    def columns(self, n_threads: int) -> Columns:
        return self.train.columns(n_threads)

    def run_epoch(self, trainer: "Trainer", epoch: int, n_epochs: int) -> None:
        trainer.run_epoch(self.train, epoch, n_epochs)

    def digest(self, n_threads: int) -> str:
        digest = hashlib.sha256(self.names.encode(errors="replace"))
        for part in filter(None, (self.train, self.validation)):
            digest.update(_core.survey.digest(part.matrix, n_threads).to_bytes(8, "little"))
            digest.update(b"" if part.classes is None else part.classes.tobytes())
        return digest.hexdigest()
