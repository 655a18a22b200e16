"""Units that are 0 or 1. Values in between are read as probabilities."""

import numpy as np
from scipy.special import expit, logit

from ..._data.matrix import Matrix
from ..._data.statistics import ColumnStatistics
from ..._warnings import warn
from .common import Profile, Units, check_finite, rarities, systematic_sample


class BernoulliUnits(Units):
    name = "bernoulli"
    blind_spot = (
        "Bernoulli units see no structure in values that vary less than coin tosses, such as a "
        "min-max scaled table or tf-idf rows: binarise them, as with X > 0 for text, or put a "
        "GaussianRBM first"
    )

    def check(self, X: Matrix, name: str, n_threads: int, *, allow_nan: bool = False) -> np.ndarray:
        lowest, highest, has_nan = check_finite(X, name, n_threads, allow_nan=allow_nan)
        if lowest < -1e-6 or highest > 1 + 1e-6:
            warn(
                f"{name} has values from {lowest:g} to {highest:g}, but Bernoulli units model "
                "values in [0, 1]. Scale or binarise the data, or use Gaussian units "
                "(GaussianRBM, or visible='gaussian')",
            )
        return has_nan

    def profile(self, statistics: ColumnStatistics) -> Profile:
        m, lengths = statistics.frequencies(), statistics.lengths
        in_range = lengths <= 1
        variances = np.where(in_range, m * (1 - m), statistics.variances / lengths**2)
        means = np.where(in_range, m, statistics.means)
        return Profile(logit(m), means, statistics.variances, lengths, rarities(variances), True)

    def site_weights(self, base_bias: np.ndarray, n_sites: float) -> np.ndarray:
        return systematic_sample(expit(-np.abs(base_bias, dtype=float).clip(0, 50)), n_sites)

    def log2_states(self) -> float:
        return self.size

    def n_entries(self, statistics: ColumnStatistics | None) -> float:
        return float(np.clip(statistics.means, 0, 1).sum()) if statistics else 0

    def bias_for(self, frequencies: np.ndarray) -> np.ndarray:
        """The bias that turns each unit on this often."""
        return np.log(frequencies / (1 - frequencies + 1e-9))

    def hazards(self, base_bias: np.ndarray, power: float) -> np.ndarray:
        """The thinned sampler looks at a unit that is off with probability 1 - exp(-hazard).

        There are four looks for each unit that is on, shared out by this `power` of the means.
        """
        means = expit(base_bias.astype(float)) + 1e-30
        shares = means**power
        return np.clip(4 * means.sum() * (shares / shares.sum()), 1e-9, 1.5).astype(np.float32)
