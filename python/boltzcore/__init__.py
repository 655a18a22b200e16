"""Fast stochastic networks for high-dimensional sparse data."""

from ._encoder import WhatWhereEncoder
from ._pairwise.ising import IsingModel
from ._runtime import show_config
from ._version import __version__

__all__ = [
    "IsingModel",
    "WhatWhereEncoder",
    "__version__",
    "show_config",
]
