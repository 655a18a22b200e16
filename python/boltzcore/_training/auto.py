"""What "auto" stands for. Each choice follows from the shape and statistics of the data.

The constants were chosen on validation rows of images, codes, text and tables. `total_variance`
sums the variances of the features, each weighted by its step size.
"""

import math

import numpy as np

from .._data.statistics import ColumnStatistics
from .._engine.units import Profile, Units
from .arguments import Arguments

GAIN_LIMIT = 0.5  # of one step of unbounded units; above 2 they diverge
MOST_HISTORY_ROWS = 100


def n_epochs(arguments: Arguments, statistics: ColumnStatistics) -> int:
    """The model's usual number, or more if a small data set needs them to get its updates."""
    if arguments.discriminative:
        usual = 5
    elif arguments.units_per_class:  # the label is a small part of p(x, y), and is learned last
        usual = 30
    else:  # rows with missing groups are cheap, and each tells less
        usual = 30 if statistics.has_missing else 10
    n_batches = math.ceil(statistics.n_rows / arguments.batch_size)
    return min(max(usual, math.ceil(1500 / n_batches)), 300)


def n_chains(batch_size: int, n_rows: int) -> int:
    return min(batch_size, max(n_rows, 100))


def history_rows(n_rows: int, units: list[Units]) -> int:
    """Scoring a row costs as much as training on several, so a small fit can afford few."""
    rows_per_score = max(block.rows_per_score for block in units)
    return min(max(2, n_rows // rows_per_score), MOST_HISTORY_ROWS)


def rarity_power(arguments: Arguments) -> float:
    """How much larger a rare feature's step is. Chains must keep up with a generative one."""
    return 0.75 if arguments.discriminative else 0.35


def generative_rate(total_variance: float, n_visits: int, n_hidden: int) -> float:
    """Chains follow small steps better, and a small model that visits many rows can afford them."""
    return 1.8 * total_variance ** (-1 / 3) * min(1, math.sqrt(4000 * n_hidden / max(1, n_visits)))


def discriminative_rate(total_variance: float) -> float:
    return 15 / math.sqrt(total_variance)


def rate_factor(batch_size: int, momentum: float, epoch: int, n_epochs: int) -> float:
    """Falls linearly over the fit. Small batches are noisier, and momentum lengthens each step."""
    fall = (n_epochs - epoch) / (n_epochs + 1)
    return fall * min(1, math.sqrt(batch_size / 100), batch_size / 30) * (1 - momentum)


def thinned_factor(n_chains: int) -> float:
    """Thinned chains change slowly, so the noise of a few of them adds up over many steps."""
    return min(1, n_chains / 100) ** 0.25


def label_step_size(arguments: Arguments, total_variance: float) -> float:
    """A rate that suits a few features would shake a label unit, which every row touches.

    The units of one class move together, so they share a step.
    """
    if arguments.discriminative:
        return min(1.0, 0.2 / discriminative_rate(total_variance))
    return 1 / arguments.units_per_class


def generative_weight(total_variance: float, profiles: list[Profile]) -> float:
    """log p(x) grows with the data's variance, and log p(y | x) does not.

    The weight is zero for values that the units cannot produce, where log p(x) means nothing.
    """
    out_of_range = any(profile.lengths.max() > 1 + 1e-5 for profile in profiles)
    return 0.0 if out_of_range else min(0.01, 0.3 / total_variance)


def prefers_thinned(hazards: np.ndarray | None) -> bool:
    """A look costs about as much as ten units of a Gibbs sweep."""
    return hazards is not None and bool(hazards.mean() < 0.12)
