"""Whether chains have forgotten where they began, and how fast they forget."""

from typing import NamedTuple

import numpy as np
from scipy import fft, special

from .ensemble import Series

FEWEST_TIMES = 25  # autocorrelation times in a run that is to be believed
_FALSE_ALARM = 1e-4  # of the comparisons at all temperatures together


class Mixing(NamedTuple):
    """For each rung."""

    times: np.ndarray  # the longest integrated autocorrelation time, in steps
    agree: np.ndarray  # whether chains agree with each other and with their own past


def begins_cold(n_chains: int) -> np.ndarray:
    """Every other pair does."""
    return np.arange(n_chains) // 2 % 2 == 1


def by_pair(values: np.ndarray) -> np.ndarray:
    """The mean of each pair of chains, which lie along axis 1."""
    return (values[:, 0::2] + values[:, 1::2]) / 2


def mixing_of(series: Series, every: int, n_stuck: np.ndarray, *, is_symmetric: bool) -> Mixing:
    """Without a field, a state is as good as its mirror image, so signs do not count."""
    energy, *sums, _ = series
    traces = [_rounded(energy), *(np.abs(x) if is_symmetric else x for x in sums)]
    pairs = [by_pair(trace) for trace in traces]
    times = np.max([_autocorrelation_times(trace) for trace in pairs], axis=0)

    n_rungs, n_pairs, n_records = pairs[0].shape
    cold = begins_cold(2 * n_pairs)[::2]
    agree = (n_stuck == 0) & (n_records >= FEWEST_TIMES * times)
    for trace in pairs if n_records > 1 else []:
        means = trace.mean(axis=2)
        gap = means[:, cold].mean(axis=1) - means[:, ~cold].mean(axis=1)
        variance = sum(_variance_of_mean(means[:, side]) for side in (cold, ~cold))
        agree &= np.abs(gap) <= _most_errors(n_rungs, n_pairs) * np.sqrt(variance) + 1e-12
        agree &= _may_be_zero(trace[..., : n_records // 2].mean(axis=2) - means)
    return Mixing(times * every, agree)


def have_same_means(first: Series, second: Series) -> np.ndarray:
    """Of the energy and the absolute magnetisation, in two runs of the same chains and length."""
    energies = _rounded(np.concatenate([first.excess_energy, second.excess_energy], axis=2))
    changes = (
        np.subtract(*np.split(energies, 2, axis=2)),
        np.abs(first.magnetization) - np.abs(second.magnetization),
    )
    return np.all([_may_be_zero(by_pair(x).mean(axis=2)) for x in changes], axis=0)


def _rounded(energy: np.ndarray) -> np.ndarray:
    """Equal energies may differ by rounding, which must not pass for a signal."""
    return np.round(energy / np.maximum(np.abs(energy).max(axis=(1, 2), keepdims=True), 1e-300), 11)


def _most_errors(n_rungs: int, n_pairs: int) -> float:
    """The standard errors by which chance alone may part two means."""
    return -special.stdtrit(max(1, n_pairs - 2), _FALSE_ALARM / (16 * n_rungs))


def _may_be_zero(values: np.ndarray) -> np.ndarray:
    """The mean of each row, which has one value for each pair."""
    limit = _most_errors(*values.shape) * np.sqrt(_variance_of_mean(values))
    return np.abs(values.mean(axis=1)) <= limit + 1e-12


def _variance_of_mean(values: np.ndarray) -> np.ndarray:
    return values.var(axis=1, ddof=1) / values.shape[1]


def _autocorrelation_times(traces: np.ndarray) -> np.ndarray:
    """``1/2 + rho(1) + rho(2) + ...`` for traces of shape (n_rungs, n_chains, n_records).

    Deviations are from the mean of all chains, so chains that stay apart have a time that is about
    as long as the run. The sum ends where Geyer's sums of two terms cease to be positive.
    """
    n = traces.shape[2]
    traces = traces - traces[:, :1, :1]  # a constant trace is then exactly 0
    spectra = fft.rfft(traces - traces.mean(axis=(1, 2), keepdims=True), 2 * n)
    covariances = fft.irfft((spectra.real**2 + spectra.imag**2).sum(axis=1))[:, : n - n % 2]
    variances = covariances[:, :1]
    rho = np.divide(covariances, variances, np.zeros_like(covariances), where=variances > 0)
    sums = np.minimum.accumulate(np.maximum(rho[:, 0::2] + rho[:, 1::2], 0), axis=1)
    return np.maximum(sums.sum(axis=1) - 0.5, 0.5)
