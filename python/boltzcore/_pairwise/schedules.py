"""Annealing schedules that follow the scale of a problem."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import check_choice
from .inputs import check_finite, check_numbers

MAX_LEVELS = 2**16  # a longer run spends several sweeps at each temperature


class Scales(NamedTuple):
    """Three temperatures, in falling order."""

    hot: float  # spins move freely, but only just
    cold: float  # most spins have settled
    frozen: float  # the smallest term of the energy is obeyed


def scales_of(couplings: Any, field: np.ndarray) -> Scales:
    # Only couplings raise barriers between states, so they set the range that needs time.
    terms = np.abs(np.concatenate([couplings.data, field[field != 0]]))
    if terms.size == 0:
        return Scales(1.0, 1.0, 1.0)
    sizes = terms[: couplings.nnz] if couplings.nnz else terms
    largest = sizes.max()
    typical_input = largest * np.sqrt(np.sum((sizes / largest) ** 2) / len(field))
    hot, cold = 0.8 * max(typical_input, largest), np.median(sizes) / 3
    return Scales(*(max(float(t), 1e-300) for t in (hot, cold, terms.min() / 20)))


def default_schedule(
    scales: Scales, n_levels: int, interpolate: Callable[..., np.ndarray] = np.geomspace
) -> np.ndarray:
    """From hot to cold, with 1/T spaced by `interpolate`, then a short quench."""
    n_quench = -(-n_levels // 25)
    cooling = 1 / interpolate(1 / scales.hot, 1 / scales.cold, n_levels - n_quench)
    return np.concatenate([cooling, np.geomspace(scales.cold, scales.frozen, n_quench + 1)[1:]])


def two_phase_schedule(scales: Scales, n_levels: int) -> np.ndarray:
    """A fast fall from where nearly every flip is accepted, then a slow one to zero."""
    n_fast = n_levels // 10
    fast = np.geomspace(50 * scales.hot, scales.hot, n_fast, endpoint=False)
    return np.concatenate([fast, np.linspace(0, scales.hot, n_levels - n_fast)[::-1]])


def resolve_schedule(
    temperatures: Any, n_levels: int, couplings: Any, field: np.ndarray
) -> np.ndarray:
    """The temperatures that `IsingModel.anneal` passes through: `n_levels`, or all those given."""
    if temperatures is None:
        return default_schedule(scales_of(couplings, field), n_levels)
    if isinstance(temperatures, str):
        check_choice("temperatures", temperatures, ["two_phase"])
        return two_phase_schedule(scales_of(couplings, field), n_levels)
    given = np.atleast_1d(check_numbers(temperatures, "temperatures"))
    if given.ndim != 1 or given.size == 0:
        raise ValueError(f"temperatures must be a non-empty sequence, got shape {given.shape}")
    check_finite(given, "temperatures")
    if given.min() < 0:
        raise ValueError(f"temperatures must be >= 0, got {given.min()}")
    if given.size >= n_levels:
        return given
    return np.interp(np.linspace(0, given.size - 1, n_levels), np.arange(given.size), given)
