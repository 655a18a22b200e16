"""What both classifiers make of their classes' log probabilities, which come in slices of rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score

from .._data.labels import check_labels, check_same_kind, positions
from .._data.matrix import MatrixLike
from .._data.weights import check_sample_weight
from .._engine.rows import stacked
from .._guard import reads


@reads
def predict_log_proba(self: Any, X: MatrixLike) -> np.ndarray:
    """The log probability of each class, of shape (n_samples, n_classes)."""
    n_rows, slices = self._log_probabilities(X)
    return stacked(slices, n_rows)


@reads
def predict_proba(self: Any, X: MatrixLike) -> np.ndarray:
    """The probability of each class, of shape (n_samples, n_classes)."""
    log_probabilities = predict_log_proba(self, X)
    return np.exp(log_probabilities, out=log_probabilities)


@reads
def decision_function(self: Any, X: MatrixLike) -> np.ndarray:
    """`predict_log_proba`, or for two classes the log odds of the second: (n_samples,)."""
    scores = predict_log_proba(self, X)
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


@reads
def predict(self: Any, X: MatrixLike) -> np.ndarray:
    """The most probable label of each row."""
    predicted = _most_probable(self._log_probabilities(X)[1])
    return self.classes_[predicted]


@reads
def score(self: Any, X: MatrixLike, y: Any, sample_weight: Any = None) -> float:
    """The accuracy on the rows that have a label. Labels may be floats."""
    predicted = _most_probable(self._log_probabilities(X)[1])
    labels, has_label = check_labels(y, "y", self.unlabeled)
    if len(has_label) != len(predicted):
        raise ValueError(
            f"y must have one label for each of the {len(predicted)} rows, got {len(has_label)}"
        )
    check_same_kind(labels, self.classes_)
    if not has_label.any():
        raise ValueError("y must have a label for some row, got only the value of unlabeled")
    weights = check_sample_weight(sample_weight, len(predicted))
    weights = None if weights is None else weights[has_label]
    truth = positions(labels, self.classes_)
    return float(accuracy_score(truth, predicted[has_label], sample_weight=weights))


def _most_probable(slices: Iterator[np.ndarray]) -> np.ndarray:
    return np.concatenate([scores.argmax(axis=1) for scores in slices])
