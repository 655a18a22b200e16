"""What both classifiers make of class probabilities, which come a slice of rows at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score

from .._data.labels import check_labels, positions


def most_probable(slices: Iterable[np.ndarray]) -> np.ndarray:
    """The class number of each row."""
    return np.concatenate([probabilities.argmax(axis=1) for probabilities in slices])


def accuracy(predicted: np.ndarray, y: Any, classes: np.ndarray, sample_weight: Any) -> float:
    truth = positions(check_labels(y), classes)
    return float(accuracy_score(truth, predicted, sample_weight=sample_weight))
