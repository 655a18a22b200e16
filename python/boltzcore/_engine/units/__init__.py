"""Unit types. Each checks its data, and says how to start and scale training on it.

No module outside this package branches on a type: it asks the units.
"""

from typing import Any

from .bernoulli import BernoulliUnits
from .common import Profile, Rescaling, Units, check_finite
from .gaussian import GaussianUnits
from .softmax import SoftmaxUnits

__all__ = [
    "UNIT_TYPES",
    "BernoulliUnits",
    "GaussianUnits",
    "Profile",
    "Rescaling",
    "Units",
    "check_finite",
    "label_units",
    "mixed_units",
    "units_from_state",
]

UNIT_TYPES: dict[str, type[Units]] = {
    kind.name: kind for kind in (BernoulliUnits, GaussianUnits, SoftmaxUnits)
}


def label_units(n_classes: int, units_per_class: int) -> BernoulliUnits | SoftmaxUnits:
    """One group with a unit for each class, or several independent units for each."""
    if units_per_class == 1:
        return SoftmaxUnits.of_size(n_classes, group_sizes=n_classes)
    return BernoulliUnits(n_classes * units_per_class)


def mixed_units(n_real: int, n_boolean: int, group_sizes: list[int]) -> list[Units]:
    """The blocks of a table that has so many columns of each kind."""
    units: list[Units] = [GaussianUnits.of_size(n_real), BernoulliUnits(n_boolean)]
    units += [SoftmaxUnits.of_size(sum(group_sizes), group_sizes)] if group_sizes else []
    return [block for block in units if block.size]


def units_from_state(*, type: str, size: int, **arrays: Any) -> Units:
    return UNIT_TYPES[type].from_state(size, **arrays)
