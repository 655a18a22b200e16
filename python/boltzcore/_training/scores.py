"""The scores that a fit takes of its own model."""

import numpy as np

from .._engine import inference
from .._engine.network import Network
from .._engine.rows import Rows, stacked
from .arguments import Arguments
from .state import FittedRBM
from .streams import VOTES

N_SITES = 256


def gains(network: Network, rows: Rows, n_threads: int) -> np.ndarray:
    """How far each row's pseudo-likelihood, given any label, is above independent columns'."""
    rows, sites = rows.gathered(n_threads), inference.site_weights(network, N_SITES)
    own = inference.pseudo_likelihood(network, rows.matrix, sites, n_threads, rows.classes)
    return own - inference.pseudo_likelihood(network.independent, rows.matrix, sites, n_threads)


def lowest_sound_mean(gains: np.ndarray) -> float:
    """Below it, their mean is a loss beyond chance. A model that has learned nothing gains 0."""
    if len(gains) < 5:
        return -np.inf
    return float(-0.5 - 3 * gains.std(ddof=1) / np.sqrt(len(gains)))


def class_scores(rbm: FittedRBM, arguments: Arguments, rows: Rows) -> tuple[float, float]:
    """The accuracy, and the mean log p(y | x)."""
    seed, n_right, log_p = rbm.streams.fixed(VOTES), 0, 0.0
    for part in (part.gathered(arguments.n_threads) for part in rows.slices()):
        slices = inference.class_probabilities(
            rbm.network, part.matrix, arguments.prediction, seed, arguments.n_threads
        )
        p = stacked(slices, len(part))
        n_right += int(np.sum(p.argmax(axis=1) == part.classes))
        log_p += float(np.log(p[part.numbers, part.classes] + 1e-30).sum())
    return n_right / len(rows), log_p / len(rows)
