"""What a network says about rows, without sampling their features."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._checks import check_choice
from .._data.matrix import Matrix, view
from .._memory import check_memory
from .network import Network, joined

PREDICTIONS = ("free_energy", "mean_field", "gibbs")
VOTING_SWEEPS = 20


def hidden_means(network: Network, X: Matrix, n_threads: int) -> np.ndarray:
    check_memory(4 * X.n_rows * network.n_hidden, "the result")
    return _core.infer.hidden_probabilities(network, X, n_threads)


def visible_means(network: Network, H: Matrix, n_threads: int) -> np.ndarray:
    """In the data's own units."""
    check_memory(4 * H.n_rows * network.n_features, "the dense result")
    return network.to_data(_core.infer.visible_means(network, H, n_threads))


def reconstruct(network: Network, X: Matrix, n_threads: int) -> np.ndarray:
    return visible_means(network, view(hidden_means(network, X, n_threads)), n_threads)


def energies(network: Network, X: Matrix, H: Matrix | None, n_threads: int) -> np.ndarray:
    """E(v, h), or without H the free energy, as the estimators document them."""
    return _core.infer.energies(network, X, H, n_threads) + energy_offset(network)


def energy_offset(network: Network) -> float:
    return sum(block.units.energy_offset(block.bias) for block in network.features)


def site_weights(network: Network, n_sites: float) -> Matrix:
    """Which sites a pseudo-likelihood visits: about `n_sites` of each block, and those on."""
    weights = [block.units.site_weights(block.base_bias, n_sites) for block in network.features]
    return view(sp.csr_array(joined(weights)[None]))


def pseudo_likelihood(
    network: Network, X: Matrix, sites: Matrix, n_threads: int, classes: np.ndarray | None = None
) -> np.ndarray:
    return _core.infer.pseudo_likelihood(
        network, X, sites, classes=classes, with_error=False, n_threads=n_threads
    )


def log_posterior(network: Network, X: Matrix, n_threads: int) -> np.ndarray:
    """log p(y | x), of shape (n_rows, n_classes)."""
    return _core.infer.predict_exact(network, X, n_threads).reshape(X.n_rows, -1)


def class_probabilities(
    network: Network, X: Matrix, prediction: str, seed: int, n_threads: int
) -> Iterator[np.ndarray]:
    """For one short slice of the rows after another, the probability of each class."""
    check_choice("prediction", prediction, PREDICTIONS)
    n_sweeps = VOTING_SWEEPS if prediction == "gibbs" else 0
    step = 256 * max(
        1, 2**11 // network.labels.units.size
    )  # the core draws votes 256 rows at a time
    for first in range(0, X.n_rows, step):
        rows = X.row_range(first, min(X.n_rows, first + step))
        if prediction == "free_energy":
            yield np.exp(log_posterior(network, rows, n_threads))
        else:
            votes = _core.infer.predict_votes(network, rows, n_sweeps, first, seed, n_threads)
            votes = (
                votes.reshape(rows.n_rows, network.n_classes, -1).sum(axis=2, dtype=float) + 1e-30
            )
            yield votes / votes.sum(axis=1, keepdims=True)
