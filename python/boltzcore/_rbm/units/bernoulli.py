"""Units that are 0 or 1. Values in between are read as probabilities."""

import warnings

import numpy as np
from scipy.special import expit, logit

from ..._matrix import Matrix
from ..columns import Columns
from .common import Profile, Units, boost_rare, check_finite, systematic_sample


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
        step_sizes = boost_rare(spread) / lengths**2
        return Profile(logit(m), means, columns.variances, lengths, step_sizes, can_centre=True)

    def site_weights(self, base_bias: np.ndarray, n_sites: float) -> np.ndarray:
        return systematic_sample(expit(-np.abs(base_bias, dtype=float).clip(0, 50)), n_sites)

    def log2_states(self, n_units: int) -> float:
        return n_units


def hazards(base_bias: np.ndarray) -> np.ndarray:
    """The thinned sampler looks at a unit that is off with probability 1 - exp(-hazard)."""
    return np.clip(4 * expit(base_bias), 1e-9, 1.5)
