"""The two orders in which a recommender lists items, each from an RBM of its own."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from .._data.ratings import UNKNOWN, History, RatingTable
from .._engine.network import Network
from .scoring import Scoring, Side

SLICE_FLOATS = 2**22  # the most that the vectors of the users in one call of the core may take
# The ridge penalties that place a new user: as if by this many items that tell nothing, and as a
# multiple of the mean eigenvalue of the items' scatter matrix.
RATING_PRIOR, RELEVANCE_PRIOR = 5, 20


class Order(ABC):
    """Where items are the RBM's rows, it keeps their hidden means, so it must not outlive a change
    of the weights. A user is then a visible site, and a new one gets weights by regression."""

    def __init__(
        self, network: Network, rows: sp.csr_array, levels: np.ndarray, *, by_item: bool
    ) -> None:
        self.network, self.rows, self.by_item = network, rows, by_item
        self.levels = levels.astype(np.float32)
        self.slice = max(1, SLICE_FLOATS // (network.width * len(levels)))
        self._item_rows: Side | None = None

    @property
    def sites(self) -> Side:
        return Side.of_sites(self.network, len(self.levels))

    def best_items(
        self, users: np.ndarray, seen: sp.csr_array, n: int, n_threads: int
    ) -> list[np.ndarray]:
        """For each of these users' numbers, up to `n` items that are not in its row of `seen`."""
        is_known, lists = self.knows(users), dict[int, np.ndarray]()
        for places, scoring_of in [
            (np.flatnonzero(is_known), self.of_known),
            (np.flatnonzero(~is_known), self.of_unknown),
        ]:
            for first in range(0, len(places), self.slice):
                part = places[first : first + self.slice]
                best = scoring_of(users[part], n_threads).best_items(seen[part], n, n_threads)
                lists.update(zip(part.tolist(), best, strict=True))
        return [lists[place] for place in range(len(users))]

    def knows(self, users: np.ndarray) -> np.ndarray:
        return users != UNKNOWN

    def of_known(self, users: np.ndarray, n_threads: int) -> Scoring:
        if self.by_item:
            return Scoring(self.sites.take(users), self.item_rows(n_threads), self.levels)
        return self.of_user_rows(self.rows[users], n_threads)

    @abstractmethod
    def of_unknown(self, users: np.ndarray, n_threads: int) -> Scoring: ...

    @abstractmethod
    def of_history(self, history: History, n_threads: int) -> Scoring: ...

    def of_user_rows(self, rows: sp.csr_array, n_threads: int) -> Scoring:
        return Scoring(Side.of_rows(self.network, rows, n_threads), self.sites, self.levels)

    def item_rows(self, n_threads: int) -> Side:
        if self._item_rows is None:
            self._item_rows = Side.of_rows(self.network, self.rows, n_threads)
        return self._item_rows

    def user_row(self, items: np.ndarray, values: np.ndarray) -> sp.csr_array:
        """`values` has a row for each of these items, and a column for each level."""
        units = items[:, None] * len(self.levels) + np.arange(len(self.levels))
        entries = values.ravel(), units.ravel(), [0, values.size]
        return sp.csr_array(entries, shape=(1, self.rows.shape[1]))


class ByRating(Order):
    """The expected rating under a `SoftmaxRBM`, on a scale from 0 to 1."""

    def __init__(self, network: Network, table: RatingTable) -> None:
        self.table, self.lowest, self.span = table, table.levels[0], np.ptp(table.levels)
        levels = (table.levels - self.lowest) / self.span
        super().__init__(network, table.one_hot, levels, by_item=table.by_item)

    def predict(self, users: np.ndarray, items: np.ndarray, n_threads: int) -> np.ndarray:
        """In the ratings' own scale. An unknown row is an empty one."""
        rows, sites = (items, users) if self.by_item else (users, items)
        expected = self.table.row_means[rows]  # stands where the site is unknown
        known = np.flatnonzero(sites != UNKNOWN)
        known = known[np.argsort(rows[known], kind="stable")]
        step = max(1, SLICE_FLOATS // self.network.width)
        for pairs in (known[first : first + step] for first in range(0, len(known), step)):
            distinct, inverse = np.unique(rows[pairs], return_inverse=True)
            hidden = Side.of_rows(self.network, rows_of(self.rows, distinct), n_threads)
            if self.by_item:
                scoring, numbers = Scoring(self.sites, hidden, self.levels), (sites[pairs], inverse)
            else:
                scoring, numbers = Scoring(hidden, self.sites, self.levels), (inverse, sites[pairs])
            scores = scoring.scores(*numbers, n_threads)
            expected[pairs] = self.lowest + self.span * scores.astype(float)
        return expected

    def of_unknown(self, users: np.ndarray, n_threads: int) -> Scoring:
        if self.by_item:
            return same_for_all(self.item_means, len(users))
        return self.of_user_rows(rows_of(self.rows, users), n_threads)

    def of_history(self, history: History, n_threads: int) -> Scoring:
        if not len(history.items):
            return self.of_unknown(np.array([UNKNOWN]), n_threads)
        if not self.by_item:
            return self.of_user_rows(self.user_row(*history), n_threads)
        items = self.item_rows(n_threads).vectors
        hidden = items[history.items, 0].astype(float)
        hidden -= hidden.mean(axis=0)  # which leaves the user's own mean out of the regression
        surprises = history.shares @ self.levels - self.item_means[history.items]
        user = ridge(hidden.T @ hidden, surprises @ hidden, RATING_PRIOR * self.spread(n_threads))
        return Scoring(user, Side(items, Side.of_biases(self.item_means).bias))

    def spread(self, n_threads: int) -> float:
        """The variance of the hidden means of a rated item, summed over the units."""
        hidden, counts = self.item_rows(n_threads).vectors[:, 0], np.diff(self.rows.indptr)
        mean = np.einsum("i,ij->j", counts / counts.sum(), hidden)
        return float(np.average(np.square(hidden - mean).sum(axis=1), weights=counts))

    @cached_property
    def item_means(self) -> np.ndarray:
        return (self.table.row_means[:-1] - self.lowest) / self.span


class ByRelevance(Order):
    """The log odds of a click under a `BernoulliRBM`, given the hidden means of its row."""

    def __init__(self, network: Network, clicks: sp.csr_array, likings: np.ndarray) -> None:
        """`clicks` is users by items, and `likings` gives that of each level of a history."""
        super().__init__(network, click_rows(clicks), np.ones(1), by_item=has_item_rows(clicks))
        self.popularity, self.likings = clicks.sum(axis=0, dtype=float), likings
        self.has_clicks = np.append(np.diff(clicks.indptr) > 0, False)  # the last is UNKNOWN's
        self._scatter: tuple[np.ndarray, np.ndarray] | None = None

    def knows(self, users: np.ndarray) -> np.ndarray:
        return self.has_clicks[users]

    def of_unknown(self, users: np.ndarray, n_threads: int) -> Scoring:
        return same_for_all(self.popularity, len(users))

    def of_history(self, history: History, n_threads: int) -> Scoring:
        clicks = history.shares @ self.likings
        if not clicks.any():
            return same_for_all(self.popularity, 1)
        if not self.by_item:
            return self.of_user_rows(self.user_row(history.items, clicks), n_threads)
        items, (mean, scatter) = self.item_rows(n_threads), self.scatter(n_threads)
        moments = clicks @ (items.vectors[history.items, 0] - mean)
        penalty = RELEVANCE_PRIOR * np.trace(scatter) / self.network.n_hidden
        return Scoring(ridge(scatter, moments, penalty), items)

    def scatter(self, n_threads: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean of the items' hidden means, and their scatter matrix about it."""
        if self._scatter is None:
            hidden = self.item_rows(n_threads).vectors[:, 0]
            mean = hidden.mean(axis=0, dtype=float)
            parts = (hidden[k : k + self.slice] - mean for k in range(0, len(hidden), self.slice))
            self._scatter = mean, np.asarray(sum(part.T @ part for part in parts))
        return self._scatter


class ByPopularity:
    """Stands in for an RBM of the clicks where a model has none."""

    def __init__(self, clicks: sp.csr_array) -> None:
        self.popularity = clicks.sum(axis=0, dtype=float)

    def best_items(
        self, users: np.ndarray, seen: sp.csr_array, n: int, n_threads: int
    ) -> list[np.ndarray]:
        return same_for_all(self.popularity, len(users)).best_items(seen, n, n_threads)

    def of_history(self, history: History, n_threads: int) -> Scoring:
        return same_for_all(self.popularity, 1)


def has_item_rows(clicks: sp.csr_array) -> bool:
    """An RBM learns more from many short rows than from a few long ones, and has fewer weights.
    Saved models depend on this rule."""
    return clicks.shape[1] > clicks.shape[0]


def click_rows(clicks: sp.csr_array) -> sp.csr_array:
    return clicks.T.tocsr() if has_item_rows(clicks) else clicks


def rows_of(matrix: sp.csr_array, numbers: np.ndarray) -> sp.csr_array:
    """The rows of these numbers, and an empty one for UNKNOWN."""
    rows = matrix[numbers]
    rows.data[np.repeat(numbers == UNKNOWN, np.diff(rows.indptr))] = 0
    return rows


def same_for_all(scores: np.ndarray, n_users: int) -> Scoring:
    return Scoring(Side.of_biases(np.zeros(n_users)), Side.of_biases(scores))


def ridge(scatter: np.ndarray, moments: np.ndarray, penalty: float) -> Side:
    """One user, whose weights solve these normal equations. Items that are all alike give no
    penalty, and no weights."""
    weights = np.linalg.solve(scatter + (penalty or 1) * np.eye(len(scatter)), moments)
    return Side(weights.astype(np.float32)[None, None], np.zeros((1, 1), np.float32))
