"""Fast stochastic networks for high-dimensional sparse data."""

from ._runtime import show_config
from ._version import __version__

__all__ = [
    "__version__",
    "show_config",
]
