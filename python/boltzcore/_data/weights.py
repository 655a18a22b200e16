"""Weights of rows. A heavy row is visited several times an epoch, so that no step is long."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._checks import check_real

FEW_PATTERNS = 100


def check_sample_weight(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from None
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(
            f"sample_weight must have one weight for each of the {n_rows} rows, got shape "
            f"{weights.shape}"
        )
    weights = np.full(n_rows, weights)
    is_valid = (weights >= 0) & (weights < 1e200)
    if not is_valid.all():
        row = np.argmin(is_valid)
        raise ValueError(
            f"sample_weight must be finite and 0 or more, got {weights[row]} in row {row}"
        )
    if not weights.any():
        raise ValueError("sample_weight is zero for every row: at least one must be above zero")
    return weights


def class_weights(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """One for each class, given the total weight of its rows."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            "class_weight must be None, 'balanced' or a dict from label to weight, got "
            f"{class_weight!r}"
        )
    labels = classes.tolist()
    strangers = [label for label in class_weight if label not in labels]
    if strangers and not all(label in class_weight for label in labels):  # a fold may lack a class
        raise ValueError(
            f"class_weight has the label {strangers[0]!r}, which is not among the classes {classes}"
        )
    return np.array(
        [check_real(f"class_weight[{x!r}]", class_weight.get(x, 1), at_least=0) for x in labels]
    )


def are_counts(weights: np.ndarray) -> bool:
    """Large whole numbers on many rows, as from a survey, are not: an epoch cannot repeat the rows
    that often, and their copies would hide overfitting."""
    weights = weights[weights > 0]
    if np.any(weights != np.rint(weights)) or weights.max() >= 2**53:
        return False
    n_copies = weights.sum() / np.gcd.reduce(weights.astype(int))
    return bool(len(weights) < FEW_PATTERNS or n_copies <= _most_visits(len(weights)))


def visit_weight(weights: np.ndarray, earlier: float | None = None) -> float:
    """The weight that one visit to a row stands for. A stream keeps its `earlier` one if it can."""
    weights = weights[weights > 0]
    own = np.gcd.reduce(weights.astype(int)) if are_counts(weights) else weights.mean()
    return float(max(earlier or own, weights.sum() / _most_visits(len(weights))))


def _most_visits(n_rows: int) -> int:
    return max(10 * n_rows, 100_000)


def n_visits(weights: np.ndarray) -> np.ndarray:
    """For each row, given its weight in visits."""
    return np.maximum(weights > 0, np.rint(weights)).astype(int)


def resample(weights: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """`n` positions in order. Any run of neighbours gets its share of them, to within one."""
    points = (rng.random() + np.arange(n)) / n * weights.sum()
    return np.searchsorted(np.cumsum(weights)[:-1], points, side="right")
