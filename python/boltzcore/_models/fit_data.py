"""The data of a fit, checked once."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._data.features import Features, check_same_features, check_training_matrix
from .._data.labels import check_labels, class_numbers, find_classes, held_out
from .._data.matrix import MatrixLike
from .._engine.rows import Rows, digest
from .._engine.units import Units
from .._training import auto
from .._training.arguments import Arguments


@dataclass(frozen=True)
class FitData:
    features: Features
    units: list[Units]  # which its values suit
    train: Rows
    validation: Rows | None = None
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))  # empty without labels

    @classmethod
    def checked(
        cls,
        model: Any,
        X: MatrixLike,
        X_val: MatrixLike | None,
        units_for: Callable[[int], list[Units]],
        n_threads: int,
        *,
        is_warm: bool,
    ) -> "FitData":
        """`units_for` gives the model's units for a number of features."""
        X, features = check_training_matrix(model, X, is_warm=is_warm)
        units, validation = units_for(X.shape[1]), None
        if X_val is not None:
            X_val = check_same_features(features.stand_in, X_val, "X_val")
            validation = Rows.checked(X_val, "X_val", units, n_threads)
        return cls(features, units, Rows.checked(X, "X", units, n_threads), validation)

    def labelled(self, y: Any, y_val: Any = None, classes: np.ndarray | None = None) -> "FitData":
        """With labels of these `classes`, or of their own."""
        if (self.validation is None) != (y_val is None):
            raise ValueError("X_val and y_val must be passed together, got only one")
        labels = check_labels(y)
        classes = find_classes(labels) if classes is None else classes
        train, validation = _with_classes(self.train, labels, classes, "y"), self.validation
        if validation:
            validation = _with_classes(validation, check_labels(y_val, "y_val"), classes, "y_val")
        return replace(self, train=train, validation=validation, classes=classes)

    def split(self, arguments: Arguments) -> "FitData":
        """With rows held out to stop early by, if the fit needs them and was given none."""
        train, n_held = self.train, auto.n_held_out(arguments, len(self.train))
        if self.validation or not n_held:
            return self
        is_held = held_out(train.classes, len(train), n_held / len(train))
        if is_held.any():
            return replace(self, train=train.subset(~is_held), validation=train.subset(is_held))
        if arguments.must_stop_early:
            raise ValueError(
                f"validation_fraction={arguments.validation_fraction or 0.1} holds out none of the "
                f"{len(train)} rows: raise it, pass validation rows, or set early_stopping=False"
            )
        return self

    def settled(self, arguments: Arguments) -> Arguments:
        """A fit without validation rows cannot stop early."""
        return arguments if self.validation else replace(arguments, stops_early=False)

    def give_to(self, model: Any) -> None:
        self.features.give_to(model)
        if len(self.classes):
            model.classes_ = self.classes

    def digest(self, n_threads: int) -> str:
        classes = repr(self.classes.tolist()) if len(self.classes) else ""
        return digest((self.train, self.validation), classes + self.features.names(), n_threads)


def _with_classes(rows: Rows, labels: np.ndarray, classes: np.ndarray, name: str) -> Rows:
    numbers = class_numbers(labels, classes, name)
    if len(numbers) != len(rows):
        raise ValueError(
            f"{name} must have one label for each of the {len(rows)} rows, got {len(numbers)}"
        )
    return replace(rows, classes=numbers)
