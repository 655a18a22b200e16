"""Estimates of log Z from annealed runs, and the signs that one is doubtful."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

from .._warnings import warn

METHODS = ("auto", "exact", "ais", "reverse_ais")
# Runs whose weights are worth fewer than these have missed what matters, and so has their stderr.
FEWEST_RUNS = 4
MOST_GAP = 1.0  # between the two directions, beyond three of their standard errors
ADVICE = "Raise n_temperatures, and look for a false mode with diagnose."


class LogPartition(NamedTuple):
    """The `value` of log Z and its `stderr`, which is 0 if the sum was exact."""

    value: float
    stderr: float


def log_mean(log_weights: np.ndarray) -> LogPartition:
    """The logarithm of the runs' mean weight, and its error."""
    n_runs = len(log_weights)
    value = logsumexp(log_weights) - np.log(n_runs)
    stderr = np.exp(log_weights - value).std(ddof=1) / np.sqrt(n_runs)
    return LogPartition(float(value), float(stderr))


def cross_checked(
    found: LogPartition, reverse: LogPartition, bound: float, n_runs: int
) -> LogPartition:
    """The forward estimate, unless the reverse one or a lower bound contradicts it."""
    best = max(found, reverse)
    if bound > best.value + MOST_GAP:
        warn(
            f"log Z is doubtful: annealing gives {best.value:.1f}, but one state alone gives "
            f"{bound:.1f}. That lower bound is returned. {ADVICE}",
            ConvergenceWarning,
        )
        return best._replace(value=bound)
    if abs(found.value - reverse.value) > MOST_GAP + 3 * np.hypot(found.stderr, reverse.stderr):
        warn(
            f"log Z is doubtful: annealing gives {found.value:.1f} forwards and "
            f"{reverse.value:.1f} in reverse, and the higher is returned. {ADVICE}",
            ConvergenceWarning,
        )
        return best
    return checked(found, n_runs)


def checked(found: LogPartition, n_runs: int) -> LogPartition:
    # stderr is the weights' relative deviation over the root of their number.
    n_effective = n_runs / (1 + (n_runs - 1) * found.stderr**2)
    if n_effective < min(FEWEST_RUNS, 0.6 * n_runs):
        warn(
            f"log Z is doubtful: {n_effective:.1f} of the {n_runs} runs carry all the weight, so "
            "its error may be far above stderr. Raise n_temperatures or n_runs.",
            ConvergenceWarning,
        )
    return found
