"""Units that are 0 or 1. Values in between are read as probabilities."""

import warnings

import numpy as np
from scipy.special import expit, logit

from ..._matrix import Matrix
from ..columns import Columns
from .common import Profile, Units, check_finite, rarities, systematic_sample


class BernoulliUnits(Units):
    kind = "bernoulli"

    def check(self, X: Matrix, name: str, n_threads: int, imputing: bool = False) -> bool:
        lowest, highest = check_finite(X, name, n_threads, imputing)
        if lowest < -1e-6 or highest > 1 + 1e-6:
            warnings.warn(
                f"{name} has values from {lowest:g} to {highest:g}, but Bernoulli units model "
                "values in [0, 1]. Scale or binarise the data, or use Gaussian units "
                "(GaussianRBM, or visible='gaussian')",
                stacklevel=6,
            )
        return False

    def profile(self, columns: Columns) -> Profile:
        m, lengths = columns.frequencies(), columns.lengths
        in_range = lengths <= 1
        spread = np.where(in_range, m * (1 - m), columns.variances / lengths**2)
        means = np.where(in_range, m, columns.means)
        return Profile(logit(m), means, columns.variances, lengths, rarities(spread), True)

    def site_weights(self, base_bias: np.ndarray, n_sites: float) -> np.ndarray:
        return systematic_sample(expit(-np.abs(base_bias, dtype=float).clip(0, 50)), n_sites)

    def log2_states(self, n_units: int) -> float:
        return n_units


def hazards(base_bias: np.ndarray) -> np.ndarray:
    """The thinned sampler looks at a unit that is off with probability 1 - exp(-hazard).

    There are four looks for each unit that is on. Shared out in proportion to the means, they would
    leave a rare unit unseen for hundreds of steps, while its weights overshoot.
    """
    means = expit(base_bias.astype(float)) + 1e-30
    shares = np.sqrt(means) / np.sqrt(means).sum()
    return np.clip(4 * means.sum() * shares, 1e-9, 1.5).astype(np.float32)
