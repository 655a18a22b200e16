"""Checks (user, item) pairs and their ratings, and numbers the ids."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Number
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp

from .._checks import check_real
from .._warnings import warn
from .labels import as_vector

PRIOR_RATINGS = 10  # every mean and histogram is shrunk as if by this many typical ratings
MOST_USUAL_LEVELS = 32
MANY_IDS = 10  # fewer may well all be new
UNKNOWN = -1  # the number of an id that the fit did not see


class History(NamedTuple):
    """One user's ratings."""

    items: np.ndarray  # their numbers
    shares: np.ndarray  # (items, levels). A rating between two levels is shared between them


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
        names = list(getattr(X, "columns", []))
        if ["user" in str(name).lower() for name in names] == [False, True]:
            warn(f"X has the columns {names}, but the first counts as the user: swap them")
        ratings = check_ratings(y, len(users))
        rows, groups = (items, users) if by_item else (users, items)
        n_groups = int(groups.max()) + 1
        last = len(rows) - 1 - np.unique((rows * n_groups + groups)[::-1], return_index=True)[1]
        levels, numbers = np.unique(ratings[last], return_inverse=True)
        if len(levels) > MOST_USUAL_LEVELS:
            warn(
                f"y has {len(levels):,} distinct values, and each is a rating level with weights "
                f"of its own for every {'user' if by_item else 'item'}. Round them to a few "
                "levels, such as np.round(np.log2(1 + y)) for play counts, or leave y out to fit "
                "the pairs as clicks"
            )
        places = rows[last], groups[last] * len(levels) + numbers
        shape = rows.max() + 1, n_groups * len(levels)
        one_hot = sp.csr_array((np.ones(len(last), bool), places), shape=shape)
        return cls(user_ids, item_ids, levels, one_hot, by_item)

    @property
    def holds_clicks(self) -> bool:
        return len(self.levels) == 1

    @cached_property
    def users(self) -> "Numbering":
        return Numbering("user", self.user_ids)

    @cached_property
    def items(self) -> "Numbering":
        return Numbering("item", self.item_ids)

    @cached_property
    def by_user(self) -> sp.csr_array:
        """Users by items: the number of each rating's level, counted from 1."""
        one_hot, shape = self.one_hot, (len(self.user_ids), len(self.item_ids))
        groups, numbers = np.divmod(one_hot.indices, len(self.levels))
        rows = sp.csr_array(
            (numbers + 1, groups, one_hot.indptr), shape=shape[::-1] if self.by_item else shape
        )
        rows.check_format()  # it may come from a file, and SciPy's conversions trust it
        return rows.T.tocsr() if self.by_item else rows

    @cached_property
    def row_means(self) -> np.ndarray:
        """The shrunk mean rating of each row, and last of all the overall mean."""
        ratings = self._with_values(self.levels)
        totals, counts = ratings.sum(axis=0 if self.by_item else 1), np.diff(self.one_hot.indptr)
        overall = totals.sum() / counts.sum()
        return np.append((totals + PRIOR_RATINGS * overall) / (counts + PRIOR_RATINGS), overall)

    @cached_property
    def likings(self) -> np.ndarray:
        """How far each level counts as a click. It follows the share of the ratings that are
        lower, whatever their scale: 0 at the lowest level, and 1 at the top or above the median."""
        if self.holds_clicks:
            return np.ones(1, np.float32)
        counts = np.bincount(self.by_user.data - 1, minlength=len(self.levels))
        n_lower = np.cumsum(counts) - counts
        return np.minimum(1, n_lower / min(counts.sum() / 2, n_lower[-1])).astype(np.float32)

    def clicks(self) -> sp.csr_array:
        """Users by items: the liking of each rating."""
        clicks = self._with_values(self.likings).copy()
        clicks.eliminate_zeros()
        return clicks

    def history(self, given: Any) -> History:
        """From a mapping of items to ratings, or from a list of items, which get the top level.
        Items that the fit did not see are left out."""
        if isinstance(given, Mapping):
            ids, ratings = list(given), [self._checked_rating(*pair) for pair in given.items()]
        elif hasattr(given, "columns"):
            raise ValueError(
                f"history must be a mapping or a list of items, got a {type(given).__name__}: "
                "pass dict(zip(items, ratings))"
            )
        elif hasattr(given, "keys"):
            raise ValueError(
                f"history is a {type(given).__name__}, whose values could be items or ratings: "
                "pass its to_list() for items, or its to_dict() for ratings by item"
            )
        else:
            ids = id_list(given, "history", "a mapping from item to rating, or a list of item ids")
            ratings = [self.levels[-1]] * len(ids)
        items, first = np.unique(self.items.numbers(ids, "history"), return_index=True)
        is_known, steps = items != UNKNOWN, np.arange(len(self.levels))
        if ids and not is_known.any() and self.items.has_kinds_of(ids):
            warn(f"the fit saw no item of history, such as {ids[0]!r}, so it tells nothing")
        places = np.interp(np.array(ratings)[first[is_known]], self.levels, steps)
        return History(items[is_known], np.maximum(0, 1 - np.abs(places[:, None] - steps)))

    def _with_values(self, of_levels: np.ndarray) -> sp.csr_array:
        rated = self.by_user
        return sp.csr_array((of_levels[rated.data - 1], rated.indices, rated.indptr), rated.shape)

    def _checked_rating(self, item: Any, rating: Any) -> float:
        name = f"history[{item!r}]"
        rating = check_real(name, int(rating) if isinstance(rating, bool | np.bool_) else rating)
        if not self.levels[0] <= rating <= self.levels[-1]:
            wanted = f"from {self.levels[0]:g} to {self.levels[-1]:g}, as the fitted ratings are"
            if self.holds_clicks:
                wanted = f"{self.levels[0]:g} after a fit on clicks (or pass a list of the items)"
            raise ValueError(f"{name} must be {wanted}, got {rating:g}")
        return rating


class Numbering:
    """Finds the numbers of the users, or of the items, from their ids."""

    def __init__(self, name: str, ids: np.ndarray) -> None:
        self.name, self.number_of = name, {key: k for k, key in enumerate(ids.tolist())}
        self.example = next(iter(self.number_of))

    def numbers(self, ids: list[Any], argument: str) -> np.ndarray:
        """Warns of ids that could not have been known, such as "1" among integers."""
        if not self.has_kinds_of(ids):
            odd = next(key for key in ids if not self.has_kinds_of([key]))
            warn(
                f"{argument} has the {type(odd).__name__} {odd!r}, but the {self.name} ids of the "
                f"fit are of type {type(self.example).__name__}, such as {self.example!r}. It "
                f"counts as an unknown {self.name}: convert the ids"
            )
        return np.array([self.number_of.get(key, UNKNOWN) for key in ids], np.int64)

    def numbers_of_many(self, ids: list[Any], argument: str) -> np.ndarray:
        """Also warns if none of many ids is known."""
        numbers = self.numbers(ids, argument)
        if np.all(numbers == UNKNOWN) and len(set(ids)) >= MANY_IDS and self.has_kinds_of(ids):
            warn(
                f"the fit saw no {self.name} of {argument}, such as {ids[0]!r}, so each counts as "
                f"a typical one. Its own {self.name}s are like {self.example!r}"
            )
        return numbers

    def has_kinds_of(self, ids: list[Any]) -> bool:
        return set(map(_kind, set(map(type, ids)))) <= {_kind(type(self.example))}


def _kind(id_type: type) -> type:
    """Ids of two kinds are never equal."""
    if issubclass(id_type, np.bool_):
        return Number
    return next((kind for kind in (Number, str, bytes) if issubclass(id_type, kind)), object)


def id_list(ids: Any, name: str, wanted: str) -> list[Any]:
    is_flat = getattr(ids, "ndim", 1) == 1 and not hasattr(ids, "columns")
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable) or not is_flat:
        got = repr(ids) if np.isscalar(ids) else f"a {type(ids).__name__}"
        shape = f" of shape {ids.shape}" if getattr(ids, "shape", ()) else ""
        raise ValueError(f"{name} must be {wanted}, got {got}{shape}")
    listed = ids.to_pylist() if hasattr(ids, "to_pylist") else list(ids)  # Arrow's are wrapped
    for key in listed:
        if not np.isscalar(key):
            raise ValueError(f"{name} must be {wanted}, got the entry {key!r}")
    return listed


def id_columns(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """The user ids and the item ids, each in its own type."""
    if sp.issparse(X):
        raise ValueError(
            "X must list (user, item) pairs, got a sparse matrix: pass np.column_stack(X.nonzero())"
        )
    pairs = nw.from_native(X, pass_through=True)
    if isinstance(pairs, nw.LazyFrame):
        raise ValueError(f"X must be in memory, got a lazy {type(X).__name__}: collect it first")
    if not isinstance(pairs, np.ndarray | nw.DataFrame):
        pairs = np.asarray(X, object)
    if len(pairs.shape) != 2 or pairs.shape[1] != 2 or len(pairs) == 0:
        raise ValueError(
            f"X must have shape (n_ratings, 2): a user and an item id in each row, "
            f"got {pairs.shape}"
        )
    users, items = pairs[:, 0], pairs[:, 1]
    if isinstance(pairs, nw.DataFrame):  # a common type would turn integer ids into floats
        users, items = users.to_numpy().astype(object), items.to_numpy().astype(object)
    return _ids(users, "user"), _ids(items, "item")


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
    """Without y the pairs are clicks, which all have the rating 1."""
    if y is None:
        return np.ones(n)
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
