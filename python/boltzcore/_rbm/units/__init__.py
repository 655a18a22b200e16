"""Visible unit types. Each checks its data, and says how to start and scale training on it."""

from .bernoulli import BernoulliUnits
from .common import Profile, Units
from .gaussian import GaussianUnits
from .softmax import SoftmaxUnits

__all__ = ["BernoulliUnits", "GaussianUnits", "Profile", "SoftmaxUnits", "Units"]
