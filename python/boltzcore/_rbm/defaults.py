"""What "auto" stands for. Each choice follows from the shape and statistics of the data.

The constants were chosen on validation rows of images, codes, text and tables. The `spread` of the
data is its total variance, with each feature weighted by its step size.
"""

import math

import numpy as np

from .columns import Columns
from .network import Network

GAIN_LIMIT = 0.5  # of one step of Gaussian units; above 2 they diverge


def n_epochs(n_rows: int, batch_size: int, usual: int) -> int:
    """The model's usual number, or more if a small data set needs them to get its updates."""
    return min(max(usual, math.ceil(1500 / math.ceil(n_rows / batch_size))), 300)


def rarity_power(is_discriminative: bool) -> float:
    """How much larger a rare feature's step is. Chains must keep up with a generative one."""
    return 0.75 if is_discriminative else 0.35


def generative_rate(spread: float, n_visits: int, n_hidden: int) -> float:
    """Chains follow small steps better, and a small model that visits many rows can afford them."""
    return 1.8 * spread ** (-1 / 3) * min(1, math.sqrt(4000 * n_hidden / n_visits))


def discriminative_rate(spread: float) -> float:
    return 15 / math.sqrt(spread)


def rate_factor(batch_size: int, momentum: float, epoch: int, n_epochs: int) -> float:
    """Falls linearly over the fit. Small batches are noisier, and momentum lengthens each step."""
    fall = (n_epochs - epoch) / (n_epochs + 1)
    return fall * min(1, math.sqrt(batch_size / 100), batch_size / 30) * (1 - momentum)


def thinned_factor(n_chains: int) -> float:
    """Thinned chains change slowly, so the noise of a few of them adds up over many steps."""
    return min(1, n_chains / 100) ** 0.25


def generative_weight(spread: float, columns: Columns, network: Network) -> float:
    """log p(x) grows with the data's spread, and log p(y | x) does not.

    The weight is zero for values that Bernoulli units cannot produce, where log p(x) means nothing.
    """
    out_of_range = network.features.units.kind == "bernoulli" and columns.lengths.max() > 1 + 1e-5
    return 0.0 if out_of_range else min(0.01, 0.3 / spread)


def prefers_thinned(hazards: np.ndarray) -> bool:
    """A look costs about as much as ten units of a Gibbs sweep."""
    return bool(hazards.mean() < 0.12)
