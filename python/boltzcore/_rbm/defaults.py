"""What "auto" stands for. Each choice follows from the shape and statistics of the data."""

import math

import numpy as np

from .columns import Columns
from .network import Network
from .units import Profile

G = 1.0
D = 10.0
L = 1.0
A = 0.01
V = 1.0
U = 1500
E = 10
LG = 1.0


def n_epochs(n_rows: int, batch_size: int) -> int:
    """Ten epochs, or enough for a small data set to get its updates."""
    return min(max(E, math.ceil(U / math.ceil(n_rows / batch_size))), 300)


def learning_rate(
    network: Network,
    profile: Profile,
    step_sizes: np.ndarray,
    batch_size: int,
    discriminative: float,
) -> float:
    spread = float(np.sum(step_sizes * profile.variances))
    if discriminative:
        return D / max(spread, 1) ** 0.5 * min(1, batch_size / 100) ** 0.5
    return G * 0.9 * max(spread, 1) ** (-1 / 3) * min(1, batch_size / 100) ** 0.5


def label_step_size(rate: float, network: Network, discriminative: float) -> float:
    return L * 0.1 / rate if discriminative else LG


def generative_weight(columns: Columns, network: Network) -> float:
    """Zero for values that Bernoulli units cannot produce, where log p(x) means nothing."""
    out_of_range = network.features.units.kind == "bernoulli" and columns.lengths.max() > 1 + 1e-5
    return 0.0 if out_of_range else A


def prefers_thinned(hazards: np.ndarray) -> bool:
    """A look costs about as much as ten units of a Gibbs sweep."""
    return bool(hazards.mean() < 0.12)
