"""Fast stochastic networks for high-dimensional sparse data."""

from . import datasets
from ._encoder import WhatWhereEncoder
from ._pairwise.ising import IsingModel
from ._runtime import show_config
from ._saving import load
from ._version import __version__

__all__ = [
    "IsingModel",
    "WhatWhereEncoder",
    "__version__",
    "datasets",
    "load",
    "show_config",
]
