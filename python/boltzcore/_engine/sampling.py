"""Samples from a network."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._checks import check_int
from .._data.matrix import Matrix
from .._memory import check_memory
from .network import Network
from .units import Units

Hazards = list[np.ndarray | None]  # of the thinned sampler, for each block that it moves


def gibbs(
    network: Network,
    start: Matrix | int,
    n_sweeps: int,
    seed: int,
    n_threads: int,
    *,
    classes: np.ndarray | None = None,
    keep_labels: bool = False,
    hazards: Hazards | None = None,
) -> sp.csr_array:
    """The features, in the engine's values, of independent chains after their sweeps.

    The chains `start` from rows and their `classes`. Given just their number, they cool from a
    model without weights during the first half of the sweeps.
    """
    parts = _core.infer.gibbs(
        network,
        start if isinstance(start, int) else start.n_rows,
        initial=None if isinstance(start, int) else start,
        classes=classes,
        keep_labels=keep_labels,
        n_sweeps=n_sweeps,
        hazards=hazards or [],
        seed=seed,
        n_threads=n_threads,
    )
    return to_csr(parts, network.n_features)


def sample_visible(network: Network, H: Matrix, seed: int, n_threads: int) -> sp.csr_array:
    return to_csr(_core.infer.sample_visible(network, H, seed, n_threads), network.n_features)


def to_csr(parts: tuple[np.ndarray, np.ndarray, np.ndarray], n_columns: int) -> sp.csr_array:
    data, indices, indptr = parts
    if len(data) < 2**31:  # most of scikit-learn refuses 64-bit indices
        indptr = indptr.astype(np.int32)
    return sp.csr_array((data, indices, indptr), shape=(len(indptr) - 1, n_columns))


def as_data(network: Network, samples: sp.csr_array, like: Any = None) -> Any:
    """Samples in the data's own units: sparse if `like` is, and otherwise dense."""
    container = sp.csr_matrix if sp.isspmatrix(like) else sp.csr_array
    if sp.issparse(like) and not network.is_standardized:
        return container(samples)
    check_memory(4 * samples.shape[0] * samples.shape[1], "the dense result")
    dense = network.to_data(samples.toarray())
    return container(dense) if sp.issparse(like) else dense


def check_n_samples(n_samples: int, n_features: int) -> int:
    n_samples = check_int("n_samples", n_samples)
    check_memory(4 * n_samples * n_features, f"n_samples={n_samples}")
    return n_samples


def thinned_hazards(
    units: list[Units], base_biases: list[np.ndarray], power: float = 0.5
) -> Hazards:
    """Those of every block that the thinned sampler can move, of which there must be one."""
    hazards = [block.hazards(bias, power) for block, bias in zip(units, base_biases, strict=True)]
    if all(values is None for values in hazards):
        names = " and ".join(sorted({block.name for block in units}))
        raise ValueError(f"sampler='thinned' needs Bernoulli units, and these are {names}")
    return hazards
