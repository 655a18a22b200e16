"""Fast stochastic networks for high-dimensional sparse data."""

from ._encoder import WhatWhereEncoder
from ._runtime import show_config
from ._version import __version__

__all__ = [
    "WhatWhereEncoder",
    "__version__",
    "show_config",
]
