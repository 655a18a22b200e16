"""Annealing schedules that cover every scale of a problem."""

import time
from typing import Any

import numpy as np

from .._checks import check_choice, check_real
from .inputs import check_finite, check_numbers
from .problem import Problem

MAX_LEVELS = 2**16  # a longer run spends several sweeps at each temperature
# A spin with the barrier d in a local minimum freezes between the temperatures d / 3.5 and d / 9.
_FREEZES_FROM, _FREEZES_BY = 3.5, 9
_BIN = 0.02  # in log T


def cost_range(problem: Problem) -> tuple[float, float]:
    """The least and the most that a flip costs, unless it is free."""
    costs = _positive(problem.flips.costs)
    return float(costs.min()), float(costs.max())


def cooling(problem: Problem, n_levels: int) -> np.ndarray:
    """Falling temperatures that pass quickly where few spins freeze, and skip where none do.

    The time at each grows more slowly than their number, so that a scale which few spins feel
    gets a fair share.
    """
    logs = np.log(_positive(problem.flips.barriers))
    counts = np.bincount(np.rint((logs.max() - logs) / _BIN).astype(int))
    n_freezing = np.convolve(counts, np.ones(round(np.log(_FREEZES_BY / _FREEZES_FROM) / _BIN)))
    time = np.r_[0, np.cumsum(n_freezing**0.75)]
    bins = np.interp(np.linspace(0, time[-1], n_levels), time, np.arange(len(time)))
    return np.exp(logs.max() - _BIN * bins) / _FREEZES_FROM


def default_schedule(problem: Problem, n_levels: int, *, linear: bool = False) -> np.ndarray:
    """`cooling`, or an even rise of 1/T between its ends, and then a short quench."""
    n_quench = -(-n_levels // 50)
    n_warm = n_levels - n_quench
    warm = cooling(problem, max(2, n_warm))
    if linear:
        warm = 1 / np.linspace(1 / warm[0], 1 / warm[-1], len(warm))
    # Other minima may have cheaper flips than those that were seen.
    frozen = max(min(problem.least_term, cost_range(problem)[0]) / 40, 1e-305)
    return np.concatenate([warm[:n_warm], np.geomspace(warm[-1], frozen, n_quench + 1)[1:]])


def two_phase_schedule(problem: Problem, n_levels: int) -> np.ndarray:
    """A fast fall from where nearly every flip is accepted, then a slow one to zero."""
    n_fast, hot = n_levels // 10, cooling(problem, 2)[0]
    fast = np.geomspace(50 * hot, hot, n_fast, endpoint=False)
    return np.concatenate([fast, np.linspace(0, hot, n_levels - n_fast)[::-1]])


def resolve_schedule(temperatures: Any, n_levels: int, problem: Problem) -> np.ndarray:
    """The temperatures that `IsingModel.anneal` passes through: `n_levels`, or all those given."""
    if temperatures is None:
        return default_schedule(problem, n_levels)
    if isinstance(temperatures, str):
        check_choice("temperatures", temperatures, ["two_phase"])
        return two_phase_schedule(problem, n_levels)
    given = check_temperatures(temperatures)
    if given.size >= n_levels:
        return given
    return np.interp(np.linspace(0, given.size - 1, n_levels), np.arange(given.size), given)


def check_temperatures(temperatures: Any) -> np.ndarray:
    given = np.atleast_1d(check_numbers(temperatures, "temperatures"))
    if given.ndim != 1 or given.size == 0:
        raise ValueError(f"temperatures must be a non-empty sequence, got shape {given.shape}")
    check_finite(given, "temperatures")
    if given.min() < 0:
        raise ValueError(f"temperatures must be >= 0, got {given.min()}")
    return given


def _positive(costs: np.ndarray) -> np.ndarray:
    costs = costs[costs > 0]
    return np.clip(costs, 1e-300, 1e300) if costs.size else np.ones(1)


def seconds_left(time_limit: float | None, began: float) -> float:
    """What remains of a limit set at `began`, and never 0, which stands for no limit."""
    if time_limit is None:
        return 0.0
    return max(1e-9, began + check_real("time_limit", time_limit, above=0) - time.perf_counter())
