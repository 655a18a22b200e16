"""Checks (user, item) pairs and their ratings, and numbers the ids."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from .labels import as_vector


@dataclass(frozen=True)
class RatingTable:
    """Ratings as rows of one-hot groups: a row for each item and a group for each user, or the
    other way round. A pair that is rated twice keeps its last rating."""

    user_ids: np.ndarray  # sorted, like the next two
    item_ids: np.ndarray
    levels: np.ndarray
    one_hot: sp.csr_array
    by_item: bool

    @classmethod
    def of(cls, X: Any, y: Any, *, by_item: bool) -> "RatingTable":
        (user_ids, users), (item_ids, items) = (
            np.unique(ids, return_inverse=True) for ids in id_columns(X)
        )
        ratings = check_ratings(y, len(users))
        rows, groups = (items, users) if by_item else (users, items)
        n_groups = int(groups.max()) + 1
        last = len(rows) - 1 - np.unique((rows * n_groups + groups)[::-1], return_index=True)[1]
        levels, numbers = np.unique(ratings[last], return_inverse=True)
        places = rows[last], groups[last] * len(levels) + numbers
        shape = rows.max() + 1, n_groups * len(levels)
        one_hot = sp.csr_array((np.ones(len(last), bool), places), shape=shape)
        return cls(user_ids, item_ids, levels, one_hot, by_item)


def id_columns(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """The user ids and the item ids, each in its own type."""
    if sp.issparse(X):
        raise ValueError(
            "X must list (user, item) pairs, got a sparse matrix: pass np.column_stack(X.nonzero())"
        )
    if hasattr(X, "columns"):
        X = X.astype(object)  # a common type would turn integer ids into floats
    pairs = X if isinstance(X, np.ndarray) else np.asarray(X, object)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or len(pairs) == 0:
        raise ValueError(
            f"X must have shape (n_ratings, 2): a user and an item id in each row, "
            f"got {pairs.shape}"
        )
    return _ids(pairs[:, 0], "user"), _ids(pairs[:, 1], "item")


def _ids(column: np.ndarray, name: str) -> np.ndarray:
    if column.dtype == object:
        kinds = {np.dtype(kind).kind for kind in set(map(type, column))}
        if not (kinds == {"U"} or kinds <= set("biuf")):
            types = sorted({type(x).__name__ for x in column})
            raise ValueError(
                f"the {name} ids in X must be all strings or all numbers, none missing, got {types}"
            )
        numbers = column if kinds == {"U"} else np.array(column.tolist())
        if "f" in kinds or numbers.dtype.kind != "f":  # as floats, huge integers would merge
            column = numbers
    if column.dtype.kind == "f" and not np.isfinite(column).all():
        row = np.argmin(np.isfinite(column))
        raise ValueError(
            f"the {name} id in row {row} of X is {column[row]}: ids cannot be NaN or infinite"
        )
    return column


def check_ratings(y: Any, n: int) -> np.ndarray:
    if y is None:
        raise ValueError("RBMRecommender requires y to be passed, but the target y is None")
    ratings = as_vector(y, np.float64)
    if len(ratings) != n:
        raise ValueError(
            f"y must have one rating for each of the {n} rows of X, got {len(ratings)}"
        )
    if not np.isfinite(ratings).all():
        row = np.argmin(np.isfinite(ratings))
        raise ValueError(
            f"y has the rating {ratings[row]} in row {row}: ratings cannot be NaN or infinite. "
            "Leave out the pairs that have no rating"
        )
    return ratings
