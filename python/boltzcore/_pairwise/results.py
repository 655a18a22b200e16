"""What the methods of an Ising model return."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


class Annealed(NamedTuple):
    """The final `states` of the reads and their `energies`, lowest energy first."""

    states: np.ndarray
    energies: np.ndarray


class Average(NamedTuple):
    """A `value` and its `stderr`: floats, or arrays with one for each temperature."""

    value: Any
    stderr: Any


class ThermalAverages(NamedTuple):
    """The `energy`, `magnetization`, `heat_capacity` and `susceptibility` per spin, as averages."""

    energy: Average
    magnetization: Average
    heat_capacity: Average
    susceptibility: Average


@dataclass(frozen=True, eq=False)
class Simulation:
    """What `IsingModel.simulate` measured, for each temperature in the order given.

    Attributes
    ----------
    temperatures : array of shape (n_temperatures,)
    energy : Average
        Per spin, as are the next three.
    magnetization : Average
        Without a field, its absolute value.
    heat_capacity : Average
    susceptibility : Average
        Without a field, that of the absolute magnetisation.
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
    energy_series : array of shape (n_temperatures, n_chains, n_records)
        Per spin, after the burn-in.
    magnetization_series : array of the same shape
        Per spin, and with its sign.
    record_every : int
        The steps between records.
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
