"""Class labels of any type, as the engine's class numbers."""

from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from .._warnings import warn
from .frames import is_null

NO_CLASS = -1  # the class number of a row whose label is missing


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


def check_labels(y: Any, name: str = "y", unlabeled: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """The labels of the rows that have one, and a mask of those rows."""
    if y is None:
        raise ValueError(
            f"a classifier requires {name} to be passed, but the target {name} is None"
        )
    if unlabeled is not None and not np.isscalar(unlabeled):
        raise ValueError(f"unlabeled must be one value of y, such as -1 or NaN, got {unlabeled!r}")
    if hasattr(y, "isna") and np.any(y.isna()):
        y = y.astype(object)  # scikit-learn would turn pandas's NA into a float, or refuse it
    labels = as_vector(y)
    has_label = np.ones(len(labels), bool)
    if unlabeled is not None or labels.dtype == object:
        values, marks_null = labels.tolist(), unlabeled is not None and is_null(unlabeled)
        if not marks_null and any(map(is_null, values)):
            raise ValueError(
                f"{name} contains NaN or NA: every row needs a label, unless unlabeled=np.nan"
            )
        if unlabeled is not None:  # beside strings, NumPy turns a number into one
            is_mark = (is_null(x) or x == unlabeled or str(x) == str(unlabeled) for x in values)
            has_label = ~np.fromiter(is_mark, bool)
            labels = _narrowed([x for x, has in zip(values, has_label, strict=True) if has])
    assert_all_finite(labels, input_name=name)
    return labels, has_label


def _narrowed(labels: list[Any]) -> np.ndarray:
    """In their own type, now that the mark of the unlabelled rows is not among them."""
    return np.array(labels, object if len({isinstance(x, str) for x in labels}) > 1 else None)


def check_same_kind(labels: np.ndarray, classes: np.ndarray, name: str = "y") -> None:
    """No string equals a number, so every prediction would count as wrong."""
    own = classes.tolist()[0]
    for label in set(labels.tolist()):
        if isinstance(label, str) != isinstance(own, str):
            raise ValueError(
                f"{name} must have labels of the fit's type, {type(own).__name__}, got the "
                f"{type(label).__name__} {label!r}"
            )


def distinct_labels(labels: np.ndarray, name: str) -> np.ndarray:
    try:
        return np.unique(labels)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in labels})
        raise ValueError(f"the labels in {name} must all be of one type, got {kinds}") from None


def find_classes(labels: np.ndarray) -> np.ndarray:
    if not len(labels):
        raise ValueError("y must have a label for some row, got only the value of unlabeled")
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
    is_held &= np.diff(classes[by_class], prepend=NO_CLASS - 1) == 0
    return is_held[np.argsort(by_class)]
