"""The scores that a fit takes of its own model."""

import numpy as np

from .. import _core
from .._engine import inference
from .._engine.network import Network
from .._engine.rows import Rows, stacked
from .arguments import Arguments
from .state import FittedRBM
from .streams import VOTES

N_SITES = 256


def pseudo_likelihoods(network: Network, rows: Rows, n_threads: int) -> np.ndarray:
    """Of each row, given its label if the network has labels."""
    sites = inference.site_weights(network, N_SITES)
    parts = (part.gathered(n_threads) for part in rows.slices())
    scores = (
        _core.infer.pseudo_likelihood(
            network,
            part.matrix,
            sites,
            classes=part.classes if network.n_classes else None,
            with_error=False,
            n_threads=n_threads,
        )
        for part in parts
    )
    return stacked(scores, len(rows))


def gains(network: Network, rows: Rows, n_threads: int) -> np.ndarray:
    """How far each row's pseudo-likelihood is above that of independent columns."""
    own, plain = (pseudo_likelihoods(x, rows, n_threads) for x in (network, network.independent))
    return own - plain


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
