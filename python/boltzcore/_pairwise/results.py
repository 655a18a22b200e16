"""What annealing and thermal averaging return."""

from typing import NamedTuple

import numpy as np


class Annealed(NamedTuple):
    """The final state of each read and its energy, lowest energy first."""

    states: np.ndarray
    energies: np.ndarray


class Average(NamedTuple):
    """An estimate and its standard error."""

    value: float
    stderr: float


class ThermalAverages(NamedTuple):
    """Averages per spin, each with a `value` and a `stderr`."""

    energy: Average
    magnetization: Average
    heat_capacity: Average
    susceptibility: Average


def mean_of(traces: np.ndarray) -> Average:
    """The mean of independent chains, one a row. Their spread gives an error that needs no
    estimate of autocorrelation."""
    means = traces.mean(axis=1)
    return Average(float(means.mean()), float(means.std(ddof=1) / np.sqrt(len(means))))


def variance_of(traces: np.ndarray) -> Average:
    """The variance over all chains, corrected for the error of the mean that it is taken about."""
    mean = mean_of(traces)
    spread = mean_of((traces - mean.value) ** 2)
    return Average(spread.value + mean.stderr**2, spread.stderr)
