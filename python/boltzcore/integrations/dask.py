"""Training over a Dask array. Needs the extra ``dask``."""

from contextlib import closing
from dataclasses import replace
from typing import Any, TypeVar

import dask.array as da
import numpy as np
from dask import delayed
from distributed import Client

from .._checks import check_int
from .._data.labels import check_labels, class_numbers, find_classes
from .._data.weights import check_sample_weight, class_weights, visit_weight
from .._guard import changing
from .._models.classifier import RBMClassifier
from .._models.rbm_base import RBM
from .._models.rbm_fit import RBMFit, arguments_of, check_data, starts_warm
from .._models.visible import is_mixed, marginalizes, units_to_train
from .._training.loop import run_fit
from ._dask import shares
from ._dask.cluster import Cluster
from ._dask.cluster_fit import ClusterFit

__all__ = ["fit"]

_N_FIRST_ROWS = 1000  # that show units what their data is like

_Model = TypeVar("_Model", bound=RBM | RBMClassifier)


def fit(
    estimator: _Model,
    X: da.Array,
    y: Any = None,
    sample_weight: Any = None,
    *,
    client: Client | None = None,
    average_every: int = 100,
) -> _Model:
    """Train an RBM or an `RBMClassifier` on the workers of a Dask cluster, and return it.

    The row blocks are dealt to the workers once. Each trains a copy of the model on its share, and
    the copies are averaged at an interval. The result depends on the blocks and on the number of
    workers at the start, but not on timing or on workers that are lost.

    Parameters
    ----------
    estimator : BernoulliRBM, GaussianRBM, SoftmaxRBM or RBMClassifier
        Fitted in place. With ``n_threads=None``, each worker uses all of its threads.
    X : Dask array of shape (n_samples, n_features)
        Its blocks may be dense or sparse.
    y : Dask array or array-like of shape (n_samples,)
        A classifier's labels.
    sample_weight : Dask array or array-like of shape (n_samples,)
        It is gathered on the client, and so are the labels if there is a ``class_weight``.
    client : distributed.Client, optional
        The current client by default. If there is none, this process is the only worker.
    average_every : int
        The most mini-batches that a worker takes between averages. Every epoch ends with one.
    """
    if not isinstance(estimator, RBM | RBMClassifier):
        raise TypeError(
            "estimator must be a BernoulliRBM, GaussianRBM, SoftmaxRBM or RBMClassifier, got "
            f"{type(estimator).__name__}. Apply earlier steps or layers to X with map_blocks"
        )
    if is_mixed(estimator):
        raise TypeError(
            "estimator must have visible units of one type to train over a Dask array, got mixed "
            "ones: pass the chunks of a table to its partial_fit"
        )
    arguments, average_every = arguments_of(estimator), check_int("average_every", average_every)
    if arguments.must_stop_early:
        raise ValueError(
            "early_stopping must be 'auto' or False to train over a Dask array, got True"
        )
    X = _row_blocks(X)
    y = _label_blocks(y, X) if isinstance(estimator, RBMClassifier) else None
    cluster = Cluster(client, estimator.n_threads)
    with changing(estimator), closing(cluster):
        is_warm, weights = (
            starts_warm(estimator),
            _row_weights(estimator, y, sample_weight, len(X), cluster),
        )
        unit = 1.0 if weights is None else visit_weight(weights)
        weights = None if weights is None else weights / unit
        first = 0 if weights is None else int(np.argmax(weights > 0))
        (first_rows,) = cluster.compute([_rows_between(X, first, first + _N_FIRST_ROWS)])
        units = units_to_train(estimator, first_rows, [], is_warm=is_warm)
        reading = shares.Reading(
            units, marginalizes(estimator), getattr(estimator, "unlabeled", None)
        )
        summary = cluster.deal(X, y, weights, reading)
        data = check_data(estimator, arguments, summary.sample, None, is_warm=is_warm)
        sample = reading.rows(summary.sample, "X", arguments.n_threads)
        data = replace(data, units=units, train=sample, visit_weight=unit)
        if y is not None:
            classes = estimator.classes_ if is_warm else summary.distinct_classes()
            class_numbers(
                summary.classes, classes
            )  # refuses a label that a warm model has not seen
            numbers = reading.class_numbers(summary.sample_labels, classes)
            data = replace(data, train=replace(sample, classes=numbers), classes=classes)
        local = RBMFit.planned(estimator, arguments, data, summary.statistics, is_warm=is_warm)
        fit = ClusterFit(
            **vars(local), cluster=cluster, reading=reading, average_every=average_every
        )
        run_fit(estimator, fit)
    return estimator


def _row_weights(
    estimator: Any, y: da.Array | None, sample_weight: Any, n_rows: int, cluster: Cluster
) -> np.ndarray | None:
    if isinstance(sample_weight, da.Array):
        (sample_weight,) = cluster.compute([sample_weight])
    weights = check_sample_weight(sample_weight, n_rows)
    if y is None or estimator.class_weight is None:
        return weights
    weights = np.ones(n_rows) if weights is None else weights
    labels, has_label = check_labels(cluster.compute([y])[0], "y", estimator.unlabeled)
    classes = find_classes(labels)
    numbers = class_numbers(labels, classes)
    totals = np.bincount(numbers, weights[has_label])
    weights[has_label] *= class_weights(estimator.class_weight, classes, totals)[numbers]
    return check_sample_weight(weights, n_rows)


def _rows_between(X: da.Array, first: int, end: int) -> Any:
    bounds = np.cumsum([0, *X.chunks[0]])
    starts, ends = np.maximum(bounds[:-1], first), np.minimum(bounds[1:], end)
    numbers = np.flatnonzero(starts < ends)
    slices = [slice(starts[k] - bounds[k], ends[k] - bounds[k]) for k in numbers]
    return delayed(shares.rows_of_blocks)(list(X.to_delayed().ravel()[numbers]), slices)


def _row_blocks(X: da.Array) -> da.Array:
    if not isinstance(X, da.Array):
        raise TypeError(
            f"X must be a Dask array, got {type(X).__name__}: use dask.array.from_array, a Dask "
            "data frame's to_dask_array, or the estimator's own fit"
        )
    X = _with_known_shape(X)
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must be a non-empty matrix (n_samples, n_features), got {X.shape}")
    return X.rechunk({1: -1})


def _label_blocks(y: Any, X: da.Array) -> da.Array:
    if y is None:
        raise ValueError("a classifier requires y to be passed, but the target y is None")
    y = _with_known_shape(y) if isinstance(y, da.Array) else np.asarray(y)
    if y.shape != X.shape[:1]:
        raise ValueError(f"y must have shape ({X.shape[0]},), one label a row, got {y.shape}")
    return y.rechunk(X.chunks[:1]) if isinstance(y, da.Array) else da.from_array(y, X.chunks[:1])


def _with_known_shape(array: da.Array) -> da.Array:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array
