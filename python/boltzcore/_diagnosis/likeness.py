"""Compares samples with rows of data. It knows nothing of the model that drew them."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances
from threadpoolctl import threadpool_limits

from .report import Figure

FEWEST_ROWS, MOST_ROWS = 10, 2000
MOST_COLUMNS = 800  # those that vary most, for all that takes columns in pairs
N_CLUSTERS = 6
STRONG, LEAST_KEPT = 4, 0.5  # standard errors of a covariance; the share that samples must have


def rows_to_compare(X: Any, rng: np.random.Generator) -> np.ndarray:
    """The numbers of as many rows as a diagnosis needs, in random order."""
    if X.shape[0] < FEWEST_ROWS:
        raise ValueError(f"X must have {FEWEST_ROWS} rows or more to compare, got {X.shape[0]}")
    return rng.permutation(X.shape[0])[:MOST_ROWS]


class Likeness:
    """Real values are standardised by the data's columns. Binary samples are set beside binary
    rows, which are drawn from the data if that holds probabilities."""

    def __init__(
        self,
        rows: sp.csr_array,
        samples: np.ndarray,
        rng: np.random.Generator,
        sites: np.ndarray | None = None,
    ) -> None:
        """Columns with the same number in `sites` exclude each other, so their covariances say
        nothing and are left out."""
        samples = rng.permutation(samples)  # some figures take only the first
        self.is_binary = bool(np.all((samples == 0) | (samples == 1)))
        rows = rows.astype(float)
        if self.is_binary:
            rows.data = (rng.random(rows.nnz) < rows.data).astype(float)
        self.centre = rows.mean(axis=0)
        variances = sp.csr_array(rows.multiply(rows)).mean(axis=0) - self.centre**2
        self.varies = (rows.max(axis=0) != rows.min(axis=0)).toarray().ravel()
        self.deviations = np.sqrt(np.where(self.varies & (variances > 0), variances, 1))
        self.scale = np.ones_like(self.centre) if self.is_binary else self.deviations
        self.busiest = _busiest(variances * self.varies / self.scale**2)
        owners = self.busiest if sites is None else sites[self.busiest]
        self.pairs = np.triu(owners[:, None] != owners)
        self.means = self.centre, samples.mean(axis=0, dtype=float)
        self.activities = self.activity(rows), self.activity(samples)
        self.rows, self.samples = (self._narrowed(x, self.busiest) for x in (rows, samples))
        self.pooled = self._pooled(rows, samples)
        # With every column: few rows vary most in the very columns that samples seldom share.
        self.whole = [
            sp.csr_array(x) @ sp.diags_array(1 / self.scale) for x in (rows, samples[:500])
        ]

    def activity(self, rows: Any) -> np.ndarray:
        """The units that are on in each row, or its squared distance from the data's mean."""
        if self.is_binary:
            return np.asarray(rows.sum(axis=1), float)
        values = rows.toarray() if sp.issparse(rows) else rows
        return np.sum(((values - self.centre) / self.scale)[:, self.varies] ** 2, axis=1)

    def figures(self) -> dict[str, Figure]:
        with threadpool_limits(1):  # so that they do not depend on the threads
            return {
                "activity": self.activity_ratio(self.activities[1]),
                "outliers": self._outliers(),
                "mean_error": self._mean_error(),
                "covariance_r": self._covariance_r(),
                "cluster_gap": self._cluster_gap(),
                "cluster_share": self._cluster_share(),
                "novelty": self._novelty(),
            } | self.strong_pairs()

    def strong_pairs(self) -> dict[str, Figure]:
        """The share of the rows' clearest covariances that the samples have, if there are any.

        A few such pairs vanish in a correlation over all. One half of the rows picks them, and the
        other measures them.
        """
        sets = *np.array_split(self.rows, 2), self.samples
        picking, *compared = (x - x.mean(axis=0) for x in sets)
        with threadpool_limits(1):
            covariances = picking.T @ picking / len(picking)
            deviations = picking.std(axis=0)
            errors = np.outer(deviations, deviations) / np.sqrt(len(picking))
            weights = covariances * (self.pairs & (np.abs(covariances) > STRONG * errors))
            own, drawn = (np.sum((x @ weights) * x, axis=1) for x in compared)
        if own.mean() <= STRONG * own.std() / np.sqrt(len(own)):
            return {}
        chance = 3 * np.sqrt(LEAST_KEPT**2 * own.var() / len(own) + drawn.var() / len(drawn))
        return {"strong_pairs": Figure(drawn.mean() / own.mean(), LEAST_KEPT - chance / own.mean())}

    def pictures(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """What `plot.diagnosis` draws, of the data and of the samples."""
        padding = (0, 0), (0, 1)  # gives a single column a second component
        pair = np.pad(self.rows, padding), np.pad(self.samples, padding)
        with threadpool_limits(1), np.errstate(invalid="ignore"):
            project = PCA(2, random_state=0).fit(pair[0]).transform
            components = project(pair[0]), project(pair[1])
        return {
            "means": self.means,
            "covariances": self._covariances,
            "activity": self.activities,
            "components": components,
        }

    def activity_ratio(self, activities: np.ndarray) -> Figure:
        """Their mean over the data's. The limits leave room for the chance in both."""
        own = self.activities[0]
        mean = max(own.mean(), 1 / len(own))
        chance = 3 * own.std() * np.sqrt(1 / len(own) + 1 / len(activities)) / mean
        margin = max(1.25, 1 + chance)
        return Figure(max(activities.mean(), 1 / len(own)) / mean, 1 / margin, margin)

    def _narrowed(self, rows: Any, columns: np.ndarray) -> np.ndarray:
        values = rows[:, columns]
        values = values.toarray() if sp.issparse(values) else values
        return (values - self.centre[columns]) / self.scale[columns]

    def _pooled(self, rows: sp.csr_array, samples: np.ndarray) -> np.ndarray:
        """As many rows as samples, to find clusters in. Both favour the points that they were
        fitted to: the clusters, and the choice of columns."""
        n = min(rows.shape[0], len(samples))
        points = sp.vstack([rows[:n], sp.csr_array(samples[:n])], "csr")
        variances = sp.csr_array(points.multiply(points)).mean(axis=0) - points.mean(axis=0) ** 2
        return self._narrowed(points, _busiest(variances / self.scale**2))

    def _outliers(self) -> Figure:
        """The share of the samples that lie well beyond the data's most remote row."""
        own, drawn = (np.sum(x**2, axis=1) for x in (self.rows, self.samples))
        return Figure(np.mean(drawn > 1.5 * own.max() + 4), highest=0.02 + 3 / len(own))

    def _mean_error(self) -> Figure:
        """The mean gap between the columns' means, in deviations of the data."""
        errors = np.abs(self.means[1] - self.centre) / self.deviations
        chance = np.sqrt(1 / len(self.rows) + 1 / len(self.samples))
        return Figure(errors[self.busiest].mean(), highest=0.1 + 1.5 * chance)

    @cached_property
    def _covariances(self) -> tuple[np.ndarray, np.ndarray]:
        return self._covariances_of(self.rows), self._covariances_of(self.samples)

    def _covariances_of(self, rows: np.ndarray) -> np.ndarray:
        centred = rows - rows.mean(axis=0)
        return (centred.T @ centred / len(rows))[self.pairs]

    def _covariance_r(self) -> Figure:
        """The correlation of the two sets' covariances. Two parts of the rows set its limit."""
        n = min(len(self.rows) // 2, len(self.samples))
        own = _correlation(*map(self._covariances_of, (self.rows[:n], self.rows[n:])))
        chance = 3 * (1 - own**2) / np.sqrt(max(1, len(self._covariances[0])))
        return Figure(_correlation(*self._covariances), lowest=own - max(0.2, chance))

    @cached_property
    def _cluster_counts(self) -> list[np.ndarray]:
        """How many rows, and how many samples, lie in each cluster."""
        n = min(N_CLUSTERS, len(np.unique(self.pooled, axis=0)))
        labels = KMeans(n, n_init=2, random_state=0).fit_predict(self.pooled)
        return [np.bincount(half, minlength=n) for half in np.split(labels, 2)]

    def _cluster_gap(self) -> Figure:
        """The total variation between the two sets' shares of the clusters."""
        own, drawn = (counts / counts.sum() for counts in self._cluster_counts)
        variances = (own * (1 - own) + drawn * (1 - drawn)) / self._cluster_counts[0].sum()
        chance = np.sqrt(variances / (2 * np.pi)).sum()
        return Figure(np.abs(own - drawn).sum() / 2, highest=chance + max(0.1, 1.5 * chance))

    def _cluster_share(self) -> Figure:
        """The most starved cluster's share of the samples over its share of the rows, at the most
        that chance allows. The root of a count has a deviation of 1/2."""
        own, drawn = self._cluster_counts
        least = np.maximum(np.sqrt(own) - 1, 1e-3) ** 2 / own.sum()
        most = (np.sqrt(drawn) + 1) ** 2 / drawn.sum()
        return Figure(min(1.0, np.min(most / least)), lowest=0.5)

    def _novelty(self) -> Figure:
        """A sample's squared distance from the nearest row, over that between the rows."""
        rows, samples = self.whole
        between, to_samples = (pairwise_distances(x[:500], rows) ** 2 for x in (rows, samples))
        np.fill_diagonal(between, np.inf)
        own, drawn = between.min(axis=1).mean(), to_samples.min(axis=1).mean()
        return Figure((drawn + 1) / (own + 1), lowest=0.7)


def _busiest(variances: np.ndarray) -> np.ndarray:
    return np.argsort(-variances, kind="stable")[:MOST_COLUMNS]


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 2 and a.std() > 0 and b.std() > 0 else 0.0
