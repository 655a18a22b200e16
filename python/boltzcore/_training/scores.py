"""The scores that a fit takes of its own model."""

import numpy as np

from .._diagnosis.report import Figure
from .._engine import holes, inference
from .._engine.network import Network
from .._engine.rows import Rows, stacked
from .arguments import Arguments
from .state import FittedRBM
from .streams import VOTES

N_SITES = 256
LOWEST_LOG_P = -70  # so that no one row decides a mean


def gain(network: Network, rows: Rows, n_threads: int, slack: float = 0) -> Figure:
    """How far the rows' pseudo-likelihood, given any label, is above independent columns'.

    It is unsound if it is a loss beyond chance, and beyond this `slack` of their own score.
    """
    rows, sites = rows.gathered(n_threads), inference.site_weights(network, N_SITES)
    plain, own = (
        inference.pseudo_likelihood(x, rows, sites, n_threads, effort=holes.FOR_HISTORY)
        for x in (network.independent, network)
    )
    gains = own - plain
    chance = 3 * gains.std() / np.sqrt(len(gains) - 1) if len(gains) >= 5 else np.inf
    return Figure(float(gains.mean()), float(-0.5 - chance - slack * abs(plain.mean())))


def class_scores(rbm: FittedRBM, arguments: Arguments, rows: Rows) -> tuple[float, float]:
    """The accuracy, and the mean log p(y | x), of rows that all have a label."""
    seed, totals = rbm.streams.fixed(VOTES), np.zeros(2)
    for part in (part.gathered(arguments.n_threads) for part in rows.slices()):
        slices = inference.class_log_probabilities(
            rbm.network, part, arguments.prediction, seed, arguments.n_threads, holes.FOR_VALIDATION
        )
        log_p = stacked(slices, len(part))
        own = np.maximum(log_p[part.numbers, part.classes], LOWEST_LOG_P)
        totals += [
            np.sum(x * part.own_weights()) for x in (log_p.argmax(axis=1) == part.classes, own)
        ]
    accuracy, mean = totals / rows.own_weights().sum()
    return float(accuracy), float(mean)
