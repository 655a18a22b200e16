"""Class labels of any type, as the engine's class numbers."""

from collections.abc import Set
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from .._matrix import MatrixLike
from .examples import Examples, Job


class Classifier(ClassifierMixin):
    classes_: np.ndarray

    def predict(self, X: MatrixLike) -> np.ndarray:
        """The most probable label of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: MatrixLike, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. Unlike scikit-learn's metrics, it takes labels that are fractions."""
        predicted = self.predict_proba(X).argmax(axis=1)
        truth = positions(check_labels(y), self.classes_)
        return float(accuracy_score(truth, predicted, sample_weight=sample_weight))


def positions(keys: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The place of each label or id among those `known`, or -1."""
    place = {key: k for k, key in enumerate(known.tolist())}
    return np.array([place.get(key, -1) for key in keys.tolist()], int)


def check_labels(y: Any, name: str = "y") -> np.ndarray:
    if y is None:
        raise ValueError(
            f"a classifier requires {name} to be passed, but the target {name} is None"
        )
    if hasattr(y, "isna") and np.any(y.isna()):
        raise ValueError(f"{name} contains NaN or NA: every row needs a label")
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name=name)
    return labels


def distinct_labels(y: Any, name: str) -> np.ndarray:
    labels = check_labels(list(y) if isinstance(y, Set) else y, name)
    try:
        return np.unique(labels)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in labels})
        raise ValueError(f"the labels in {name} must all be of one type, got {kinds}") from None


def find_classes(y: Any) -> np.ndarray:
    """The sorted classes of the labels `y`."""
    labels = check_labels(y)
    classes = distinct_labels(labels, "y")
    # Floats that repeat are labels. Floats that do not are a regression target, passed by mistake.
    if labels.dtype.kind == "f" and 2 * len(classes) > len(labels):
        check_classification_targets(labels)
    return classes


def class_numbers(y: Any, classes: np.ndarray, name: str = "y") -> np.ndarray:
    labels = check_labels(y, name)
    numbers = positions(labels, classes)
    if np.any(numbers < 0):
        stranger = labels[numbers < 0].tolist()[0]
        raise ValueError(
            f"{name} has the label {stranger!r}, which is not among the classes {classes}"
        )
    return numbers.astype(np.int32)


def labelled(examples: Examples, y: Any, classes: np.ndarray, name: str = "y") -> Examples:
    numbers = class_numbers(y, classes, name)
    if len(numbers) != len(examples):
        raise ValueError(
            f"{name} must have one label for each of the {len(examples)} rows, got {len(numbers)}"
        )
    return replace(examples, classes=numbers)


def hold_out(examples: Examples, fraction: float) -> tuple[Examples, Examples]:
    """Splits off evenly spaced rows of each class, by index. A class keeps at least one row."""
    assert examples.classes is not None
    by_class = np.argsort(examples.classes, kind="stable")
    ordered = examples.classes[by_class]
    is_held = np.diff(np.floor(np.arange(len(examples) + 1) * fraction)) > 0
    is_held &= np.diff(ordered, prepend=-1) == 0
    if not is_held.any():
        raise ValueError(
            f"validation_fraction={fraction} holds out none of the {len(examples)} rows: raise it, "
            "pass X_val and y_val, or set early_stopping=False"
        )
    return examples.subset(np.sort(by_class[~is_held])), examples.subset(np.sort(by_class[is_held]))


def labelled_job(
    job: Job, y: Any, y_val: Any, classes: np.ndarray | None, held_out: float | None
) -> tuple[np.ndarray, Job]:
    """The classes, and the job with labels. Without validation rows, a fraction is `held_out`."""
    if (job.validation is None) != (y_val is None):
        raise ValueError("X_val and y_val must be passed together, got only one")
    classes = find_classes(y) if classes is None else classes
    train, validation = labelled(job.train, y, classes), None
    if job.validation:
        validation = labelled(job.validation, y_val, classes, "y_val")
    elif held_out:
        train, validation = hold_out(train, held_out)
    return classes, Job(job.units, train, validation, repr(classes.tolist()))
