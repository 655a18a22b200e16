"""What the fit loop runs: a fit, its stages, and the watchers of their epochs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np


class Watcher:
    """Follows the epochs of a stage, as a context that ends with it."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        pass

    def before_epoch(self) -> None:
        pass

    def after_epoch(self, epoch: int) -> None:
        """`epoch` counts from 0 over all the stages of the fit."""

    def has_seen_enough(self) -> bool:
        """True ends the stage."""
        return False


class Progress(Protocol):
    n_iter: int  # the epochs that are done


class Trained(Protocol):
    def fingerprint(self) -> list[np.ndarray]:
        """The parameters, and a count of steps that stands for the chains and velocities."""


@dataclass
class Stage:
    """A run of epochs: the training of one model, or the fine-tuning of a deep net."""

    progress: Progress  # part of the model's state, so that a fit resumes where it stopped
    n_epochs: int
    train: Callable[[int], None]  # runs the epoch of this number
    watchers: list[Watcher] = field(default_factory=list)
    first_epoch: int = 0  # the epochs of the stages before


class Fit(Protocol):
    """A fit whose data and arguments have been checked, and which has changed nothing yet."""

    @property
    def is_warm(self) -> bool:
        """Whether it will change the model's present weights in place."""

    def begin(self) -> None:
        """Give the model new fitted attributes, and leave the objects of the old ones whole."""

    def stages(self) -> Iterator[Stage]:
        """Those that are left, from the model's state. Each is made when the last has ended."""

    def digest(self) -> str:
        """A hash of the data."""

    def trained(self, model: Any) -> Sequence[Trained]:
        """What training changes in a fitted model of this fit's class. A refit replaces them."""

    def parts(self) -> list[Any]:
        """The estimators inside the fitted model."""
