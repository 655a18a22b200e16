"""Samples of a fitted RBM, with its modes in their right proportions or else with a warning."""

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from .._data.matrix import view
from .._data.weights import resample
from .._diagnosis.report import STUCK_REMEDY
from .._engine import inference, mixing, sampling
from .._engine.network import Network
from .._engine.pool import effective_share, evened
from .._training.state import FittedRBM
from .._warnings import warn

LEAST_POOL_SHARE = 0.05  # with a lower effective share, the pool has lost its model
STRAY, STRAY_SHARE = 1e-3, 0.1  # a class's probability over its even share; of the samples


def draw(
    rbm: FittedRBM,
    n_samples: int,
    n_sweeps: int,
    seed: int,
    n_threads: int,
    classes: np.ndarray | None = None,
    *,
    warns: bool = True,
) -> np.ndarray:
    """Features in the data's own units. `classes` clamps each sample's label.

    Chains start from the pool, or else a classifier's from its training chains, or else they cool
    from no weights. Those that would be caught in a class take the training rows' classes.
    """
    network, training, rng = rbm.network, rbm.training, np.random.default_rng(seed)
    pool, counts = (training.pool, training.class_counts) if training else (None, np.zeros(0))
    rows = weights = None  # to start from
    if pool:
        rows = pool.members[:, : network.n_features]
        weights = evened(pool.log_weights(network.unlabelled, n_threads))
    elif training and counts.any():
        if (chains := training.chains).visible.nnz:
            rows = sampling.as_data(network, chains.visible[: chains.n_chains], like=chains.visible)
            weights = np.ones(chains.n_chains)
        if classes is None and _labels_stick(network, rows, n_sweeps, seed, n_threads):
            classes = rng.choice(len(counts), n_samples, p=counts / counts.sum()).astype(np.int32)
    if weights is None:
        ends = _cooled(network, n_samples, n_sweeps, seed, n_threads, classes)
    else:
        starts = _starts(network, rows, weights, n_samples, classes, rng, n_threads)
        ends = sweep(network, starts, n_sweeps, seed, n_threads, classes)
    samples = sampling.as_data(network, ends)
    if warns and classes is not None:
        _check_classes(network, samples, classes, n_threads)
    if warns and n_samples >= mixing.FEWEST_CHAINS and not is_weighted(rbm, n_threads):
        n, n_more = min(n_samples, mixing.N_CHAINS), n_sweeps // 4 + 1
        groups = None if classes is None else classes[:n]
        checked = _half_scattered(network, samples[:n], n_more, rng, n_threads, groups)
        if memory(network, checked, n_more, seed ^ 1, n_threads, groups) > mixing.limit(n):
            warn(
                f"The samples may come in the wrong proportions: their chains remember their place "
                f"after {n_more} more sweeps, and the model has no weighted samples to start them "
                f"from. {STUCK_REMEDY}",
                ConvergenceWarning,
            )
    return samples


def is_weighted(rbm: FittedRBM, n_threads: int) -> bool:
    """Whether the RBM has a pool that still stands for it, as it may not after an edit."""
    if not rbm.training or not rbm.training.pool:
        return False
    log_weights = rbm.training.pool.log_weights(rbm.network.unlabelled, n_threads)
    return effective_share(softmax(log_weights)) >= LEAST_POOL_SHARE


def memory(
    network: Network,
    rows: np.ndarray,
    n_sweeps: int,
    seed: int,
    n_threads: int,
    classes: np.ndarray | None = None,
) -> float:
    """How well chains remember these rows after their sweeps, in the hidden layer."""
    ends = sampling.as_data(network, sweep(network, rows, n_sweeps, seed, n_threads, classes))
    before, after = (inference.hidden_means(network, view(x), n_threads) for x in (rows, ends))
    return mixing.memory(before, after, classes)


def sweep(
    network: Network,
    rows: np.ndarray | sp.csr_array,
    n_sweeps: int,
    seed: int,
    n_threads: int,
    classes: np.ndarray | None = None,
) -> sp.csr_array:
    """Chains from these features. Any label is clamped to `classes`, or else drawn and free."""
    matrix, keep_labels = view(rows), classes is not None
    if network.n_classes and classes is None:
        scores = inference.log_posterior(network, matrix, n_threads)
        scores += np.random.default_rng(seed).gumbel(size=scores.shape)
        classes = scores.argmax(axis=1).astype(np.int32)
    return sampling.gibbs(
        network, matrix, n_sweeps, seed, n_threads, classes=classes, keep_labels=keep_labels
    )


def _cooled(
    network: Network, n: int, n_sweeps: int, seed: int, n_threads: int, classes: np.ndarray | None
) -> sp.csr_array:
    return sampling.gibbs(
        network, n, n_sweeps, seed, n_threads, classes=classes, keep_labels=classes is not None
    )


def _check_classes(
    network: Network, samples: np.ndarray, classes: np.ndarray, n_threads: int
) -> None:
    """A clamped label cannot pull a chain out of another class's mode."""
    log_posterior = inference.log_posterior(network, view(samples), n_threads)
    is_stray = log_posterior[np.arange(len(classes)), classes] < np.log(STRAY / network.n_classes)
    if is_stray.mean() > STRAY_SHARE:
        warn(
            f"{is_stray.sum()} of the {len(classes)} samples do not belong to their class, as the "
            "model itself reads them: their chains did not find its mode. Fit with "
            "objective='generative', and raise n_chains if the class is rare.",
            ConvergenceWarning,
        )


def _labels_stick(
    network: Network, chains: sp.csr_array | None, n_sweeps: int, seed: int, n_threads: int
) -> bool:
    """Whether chains stay in their class once it is let go. Then they cannot weigh the classes.

    Cooling may miss a class, and so may the training chains, so both are tried.
    """
    n, n_sweeps = mixing.N_CHAINS, n_sweeps // 4 + 1
    classes = np.arange(n, dtype=np.int32) % network.n_classes
    tried = [sampling.as_data(network, _cooled(network, n, n_sweeps, seed ^ 2, n_threads, classes))]
    if chains is not None:
        tried.append(chains[:n].toarray())
    return any(
        memory(network, rows, n_sweeps, seed ^ 3, n_threads) > mixing.limit(len(rows))
        for rows in tried
    )


def _half_scattered(
    network: Network,
    samples: np.ndarray,
    n_sweeps: int,
    rng: np.random.Generator,
    n_threads: int,
    classes: np.ndarray | None,
) -> np.ndarray:
    """Every other sample gives way to a chain from random hidden units, since chains that have
    all cooled into one mode would seem to mix."""
    n, seed = len(samples[::2]), int(rng.integers(2**63))
    H = rng.random((n, network.n_hidden)) < rng.random((n, 1))
    starts = sampling.as_data(network, sampling.sample_visible(network, view(H), seed, n_threads))
    own_classes = None if classes is None else classes[::2].copy()
    ends = sweep(network, starts, n_sweeps, seed, n_threads, own_classes)
    rows = samples.copy()
    rows[::2] = sampling.as_data(network, ends)
    return rows


def _starts(
    network: Network,
    rows: sp.csr_array,
    weights: np.ndarray,
    n_samples: int,
    classes: np.ndarray | None,
    rng: np.random.Generator,
    n_threads: int,
) -> sp.csr_array:
    """Rows drawn by their weights, given each sample's class."""
    if classes is None:
        return rows[rng.permutation(resample(weights, n_samples, rng))]
    log_posterior = inference.log_posterior(network, view(rows), n_threads)
    given_class = softmax(np.log(weights + 1e-300)[:, None] + log_posterior, axis=0)
    chosen = np.empty(n_samples, int)
    for number, count in zip(*np.unique(classes, return_counts=True), strict=True):
        chosen[classes == number] = rng.permutation(resample(given_class[:, number], count, rng))
    return rows[chosen]
