"""The scores that a fit takes of its own model."""

import numpy as np

from .._diagnosis.report import Figure
from .._engine import inference
from .._engine.network import Network
from .._engine.rows import Rows, stacked
from .arguments import Arguments
from .state import FittedRBM
from .streams import VOTES

N_SITES = 256


def gain(network: Network, rows: Rows, n_threads: int, slack: float = 0) -> Figure:
    """How far the rows' pseudo-likelihood, given any label, is above independent columns'.

    It is unsound if it is a loss beyond chance, and beyond this `slack` of their own score.
    """
    rows, sites = rows.gathered(n_threads), inference.site_weights(network, N_SITES)
    plain = inference.pseudo_likelihood(network.independent, rows.matrix, sites, n_threads)
    gains = (
        inference.pseudo_likelihood(network, rows.matrix, sites, n_threads, rows.classes) - plain
    )
    chance = 3 * gains.std() / np.sqrt(len(gains) - 1) if len(gains) >= 5 else np.inf
    return Figure(float(gains.mean()), float(-0.5 - chance - slack * abs(plain.mean())))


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
