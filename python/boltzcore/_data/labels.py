"""Class labels of any type, as the engine's class numbers."""

from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from .._warnings import warn


def as_vector(y: Any, dtype: type | None = None) -> np.ndarray:
    vector = column_or_1d(y, dtype=dtype)
    if np.asarray(y).ndim == 2:
        warn(
            "A column-vector y was passed when a 1d array was expected: give it shape (n_samples,)",
            DataConversionWarning,
        )
    return vector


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
    labels = as_vector(y)
    assert_all_finite(labels, input_name=name)
    return labels


def distinct_labels(labels: np.ndarray, name: str) -> np.ndarray:
    try:
        return np.unique(labels)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in labels})
        raise ValueError(f"the labels in {name} must all be of one type, got {kinds}") from None


def find_classes(labels: np.ndarray) -> np.ndarray:
    classes = distinct_labels(labels, "y")
    # Floats that repeat are labels. Floats that do not are a regression target, passed by mistake.
    if labels.dtype.kind == "f" and 2 * len(classes) > len(labels):
        check_classification_targets(labels)
    return classes


def class_numbers(labels: np.ndarray, classes: np.ndarray, name: str = "y") -> np.ndarray:
    numbers = positions(labels, classes)
    if np.any(numbers < 0):
        stranger = labels[numbers < 0].tolist()[0]
        raise ValueError(
            f"{name} has the label {stranger!r}, which is not among the classes {classes}"
        )
    return numbers.astype(np.int32)


def held_out(classes: np.ndarray | None, n_rows: int, fraction: float) -> np.ndarray:
    """A mask of evenly spaced rows of each class number, which keeps at least one row.

    Without classes the rows are a fixed random choice, since a table's order may repeat.
    """
    is_held = np.diff(np.floor(np.arange(n_rows + 1) * fraction)) > 0
    if classes is None:
        return np.random.default_rng(0).permutation(is_held)
    by_class = np.argsort(classes, kind="stable")
    is_held &= np.diff(classes[by_class], prepend=-1) == 0
    return is_held[np.argsort(by_class)]
