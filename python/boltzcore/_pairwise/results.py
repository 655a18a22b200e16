"""What the methods of an Ising model return."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


class Annealed(NamedTuple):
    """The final state of each read and its energy, lowest energy first."""

    states: np.ndarray
    energies: np.ndarray


class Average(NamedTuple):
    """An estimate and its standard error: floats, or arrays with one for each temperature."""

    value: Any
    stderr: Any


class ThermalAverages(NamedTuple):
    """Averages per spin, each with a `value` and a `stderr`."""

    energy: Average
    magnetization: Average
    heat_capacity: Average
    susceptibility: Average


@dataclass(frozen=True, eq=False)
class Simulation:
    """What `IsingModel.simulate` measured, for each temperature in the order given.

    Attributes
    ----------
    energy, magnetization, heat_capacity, susceptibility : Average
        Per spin. Without a field, the second and the last are those of the absolute magnetisation.
    binder_cumulant : Average
        ``1 - <m^4> / (3 <m^2>^2)``. NaN if the magnetisation was always 0.
    overlap_squared : Average
        ``<q^2>``, where ``q`` is the mean product of the spins of two independent states.
    autocorrelation_time : array of shape (n_temperatures,)
        The longest integrated time of the energy, magnetisation and overlaps, in steps. It is at
        least half of `record_every`.
    converged : bool array of shape (n_temperatures,)
    method : str
        The one that was used.
    energy_series, magnetization_series : arrays of shape (n_temperatures, n_chains, n_records)
        Per spin and with their signs, after the burn-in, at every `record_every` steps.
    states : int8 array of shape (n_temperatures, n_chains, n_spins)
        The last of each chain.
    """

    temperatures: np.ndarray
    energy: Average
    magnetization: Average
    heat_capacity: Average
    susceptibility: Average
    binder_cumulant: Average
    overlap_squared: Average
    autocorrelation_time: np.ndarray
    converged: np.ndarray
    method: str
    energy_series: np.ndarray = field(repr=False)
    magnetization_series: np.ndarray = field(repr=False)
    record_every: int
    states: np.ndarray = field(repr=False)
