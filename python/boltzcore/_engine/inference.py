"""What a network says about rows. Any unknown values of theirs are summed over."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._checks import check_choice
from .._data.labels import NO_CLASS
from .._data.matrix import Matrix, view
from .._memory import check_memory
from .._warnings import warn
from . import holes
from .holes import Effort
from .network import Network, joined
from .rows import Rows

PREDICTIONS = ("free_energy", "mean_field", "gibbs")
VOTING_SWEEPS = 20
MOST_DEVIATION = (
    3  # of the log weights of a row's runs; its free energy is then good to a nat or two
)


def hidden_means(network: Network, X: Matrix | Rows, n_threads: int) -> np.ndarray:
    matrix, effort = _with_effort(X, holes.FOR_MEANS)
    check_memory(4 * matrix.n_rows * network.n_hidden, "the result")
    return _core.infer.hidden_probabilities(network, matrix, effort, n_threads)


def visible_means(network: Network, H: Matrix, n_threads: int) -> np.ndarray:
    """In the data's own units."""
    check_memory(4 * H.n_rows * network.n_features, "the dense result")
    return network.to_data(_core.infer.visible_means(network, H, n_threads))


def reconstruct(network: Network, X: Matrix | Rows, n_threads: int) -> np.ndarray:
    return visible_means(network, view(hidden_means(network, X, n_threads)), n_threads)


def energies(network: Network, X: Matrix | Rows, H: Matrix | None, n_threads: int) -> np.ndarray:
    """E(v, h), or without H the free energy, as the estimators document them."""
    matrix, effort = _with_effort(X, holes.FOR_ENERGY)
    if effort is None:
        return _core.infer.energies(network, matrix, H, n_threads) + energy_offset(network)
    if H is not None:
        values = _core.infer.marginal_joint_energies(network, matrix, H, n_threads)
        return values + energy_offset(network)
    figures = _core.infer.marginal_energies(network, matrix, effort, n_threads)
    values, deviations = figures.reshape(-1, 2).T
    if len(doubtful := np.flatnonzero(deviations > MOST_DEVIATION)):
        warn(
            f"The free energy of {len(doubtful)} rows, first row {doubtful[0]}, may be too high by "
            "several nats: the runs that sum over their missing values disagree. Compare only "
            "rows that miss fewer.",
            ConvergenceWarning,
        )
    return values + energy_offset(network)


def energy_offset(network: Network) -> float:
    return sum(block.units.energy_offset(block.bias) for block in network.features)


def site_weights(network: Network, n_sites: float) -> Matrix:
    """Which sites a pseudo-likelihood visits: about `n_sites` of each block, and those on."""
    weights = [block.units.site_weights(block.base_bias, n_sites) for block in network.features]
    return view(sp.csr_array(joined(weights)[None]))


def pseudo_likelihood(
    network: Network,
    rows: Rows,
    sites: Matrix,
    n_threads: int,
    *,
    effort: Effort = holes.FOR_SCORES,
    with_error: bool = False,
) -> np.ndarray:
    """Given each row's label, or else its likeliest. `with_error` appends the squared errors."""
    classes = known_or_likeliest(network, rows, n_threads) if network.n_classes else None
    matrix, own = _with_effort(rows, effort)
    return _core.infer.pseudo_likelihood(
        network,
        matrix,
        sites,
        classes=classes,
        holes=own,
        with_error=with_error,
        n_threads=n_threads,
    )


def score_one_site(network: Network, rows: Rows, seed: int, n_threads: int) -> np.ndarray:
    matrix, effort = _with_effort(rows, holes.FOR_SCORES)
    return _core.infer.score_one_site(network, matrix, effort, seed, n_threads)


def log_posterior(network: Network, X: Matrix | Rows, n_threads: int) -> np.ndarray:
    """log p(y | x), of shape (n_rows, n_classes)."""
    matrix, effort = _with_effort(X, holes.FOR_MEANS)
    return _core.infer.predict_exact(network, matrix, effort, n_threads).reshape(matrix.n_rows, -1)


def known_or_likeliest(network: Network, rows: Rows, n_threads: int) -> np.ndarray:
    """A class for each row: its label, or else as the model reads it."""
    if rows.classes is not None and NO_CLASS not in rows.classes:
        return rows.classes
    likeliest = log_posterior(network, rows, n_threads).argmax(axis=1).astype(np.int32)
    return (
        likeliest
        if rows.classes is None
        else np.where(rows.classes == NO_CLASS, likeliest, rows.classes)
    )


def class_log_probabilities(
    network: Network,
    X: Rows,
    prediction: str,
    seed: int,
    n_threads: int,
    most_effort: Effort = holes.FOR_MEANS,
) -> Iterator[np.ndarray]:
    """For one short slice of the rows after another, the log probability of each class."""
    check_choice("prediction", prediction, PREDICTIONS)
    n_sweeps = VOTING_SWEEPS if prediction == "gibbs" else 0
    matrix, effort = _with_effort(X, most_effort)
    if effort and prediction != "free_energy":
        raise ValueError(
            f"rows with missing values need prediction='free_energy', got {prediction!r}"
        )
    # The core draws votes 256 rows at a time.
    step = 256 * max(1, 2**11 // network.labels.units.size)
    for first in range(0, matrix.n_rows, step):
        rows = matrix.row_range(first, min(matrix.n_rows, first + step))
        if prediction == "free_energy":
            yield _core.infer.predict_exact(network, rows, effort, n_threads).reshape(
                rows.n_rows, -1
            )
        else:
            votes = _core.infer.predict_votes(network, rows, n_sweeps, first, seed, n_threads)
            votes = (
                votes.reshape(rows.n_rows, network.n_classes, -1).sum(axis=2, dtype=float) + 1e-30
            )
            yield np.log(votes / votes.sum(axis=1, keepdims=True))


def _with_effort(X: Matrix | Rows, effort: Effort) -> tuple[Matrix, Effort | None]:
    """Rows stand for all of their matrix. Only they can have unknown values."""
    if not isinstance(X, Rows):
        return X, None
    return X.matrix, effort if X.has_unknown else None
