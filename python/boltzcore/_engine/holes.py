"""Unknown values, which are NaN. The core sums over those of a row if it can, or samples them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._data.matrix import MatrixLike, check_mask, dense, view
from .._memory import check_memory
from .network import Network
from .rows import Rows


@dataclass(frozen=True)
class Effort:
    """How hard a row's holes are sampled, as ``cpp/rbm/holes.hpp`` describes it."""

    least_runs: int = 1
    most_runs: int = 1
    n_cooling: int = 1
    n_measured: int = 1
    most_cooling: int = 0
    seed: int = 0
    by_content: bool = True  # so a row's answer is always the same, whatever rows come with it


FOR_MEANS = Effort(most_runs=16, n_cooling=20, n_measured=60)
FOR_ENERGY = Effort(least_runs=16, most_runs=64, n_cooling=32, most_cooling=1024)
FOR_SCORES = Effort(least_runs=16, most_runs=16, n_cooling=30)
FOR_HISTORY = Effort(least_runs=2, most_runs=2, n_cooling=20)
FOR_VALIDATION = Effort(n_cooling=10, n_measured=20)
DRAW_SWEEPS = 30


def completed(
    network: Network, rows: Rows, seed: int, n_threads: int, n_sweeps: int = DRAW_SWEEPS
) -> Rows:
    """The rows with their holes drawn, given their known values and any label."""
    if not rows.has_unknown:
        return rows
    rows = rows.gathered(n_threads)
    n_cooling = n_sweeps // 3 + 1
    effort = Effort(1, 1, n_cooling, max(1, n_sweeps - n_cooling), seed=seed, by_content=False)
    X = _filled(network, rows, effort, n_threads, with_means=False)
    return replace(rows, X=X, matrix=view(X), has_unknown=False)


def means(network: Network, rows: Rows, effort: Effort, n_threads: int) -> np.ndarray:
    """A dense copy of the rows' X, with its conditional mean in each hole."""
    check_memory(12 * len(rows) * network.n_features, "the dense result")
    X = _filled(network, rows, effort, n_threads, with_means=True)
    return X.toarray() if sp.issparse(X) else X


def effort_of(n_sweeps: int, seed: int) -> Effort:
    """For `impute`, whose every call and row draws afresh."""
    n_cooling = n_sweeps // 4 + 1
    n_measured = max(1, n_sweeps - n_cooling)
    return replace(
        FOR_MEANS, n_cooling=n_cooling, n_measured=n_measured, seed=seed, by_content=False
    )


def impute(
    network: Network, X: Any, missing: MatrixLike | None, effort: Effort, n_threads: int
) -> np.ndarray:
    check_memory(26 * X.shape[0] * X.shape[1], "the dense result")
    filled = dense(X, "X").astype(np.result_type(X.dtype, np.float32))  # keeps known values whole
    is_missing = np.isnan(filled)
    if missing is not None:
        is_missing |= check_mask(missing, X.shape)
    for block, columns in network.by_columns():
        is_missing[:, columns] = block.units.missing_sites(
            filled[:, columns], is_missing[:, columns], has_mask=missing is not None
        )
    filled[is_missing] = np.nan
    rows = Rows.checked(filled, "X", network.feature_units, n_threads, marginalizes=True)
    np.copyto(
        filled, network.from_origin(means(network, rows, effort, n_threads)), where=is_missing
    )
    return filled


def _filled(
    network: Network, rows: Rows, effort: Effort, n_threads: int, *, with_means: bool
) -> Any:
    X = rows.X.astype(np.float32)
    if sp.issparse(X):
        X.sum_duplicates()  # the order in which the core reads it
    values = X.data if sp.issparse(X) else X
    values[np.isnan(values)] = _core.infer.fill_holes(
        network, view(X), effort, classes=rows.classes, with_means=with_means, n_threads=n_threads
    )
    return X
