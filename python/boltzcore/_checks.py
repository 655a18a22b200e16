"""Checks of scalar arguments. Each error names the argument, the value and the requirement."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_int(name: str, value: Any, low: int = 1, high: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be an integer from {low} to {high}, got {value!r}")
    return int(value)


def check_real(
    name: str,
    value: Any,
    *,
    at_least: float = -math.inf,
    above: float = -math.inf,
    at_most: float = math.inf,
    below: float = math.inf,
) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and at_least <= value <= at_most and above < value < below:
        return float(value)
    limits = {">=": at_least, ">": above, "<=": at_most, "<": below}
    wanted = " and".join(f" {sign} {x:g}" for sign, x in limits.items() if math.isfinite(x))
    raise ValueError(f"{name} must be a finite number{wanted}, got {value!r}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
    return value


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}")
    return bool(value)
