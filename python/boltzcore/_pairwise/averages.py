"""What a run in equilibrium gives: averages with errors, samples and log Z, or else a warning."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logsumexp
from sklearn.exceptions import ConvergenceWarning

from .._engine.estimates import LogPartition
from .._warnings import warn
from .engine import random_spins
from .equilibrium import MOST_WORK, Equilibrium
from .ladder import distances
from .mixing import by_pair
from .results import Average, Simulation

_SAMPLE_SPACING = 8  # autocorrelation times between two samples of a chain
_NEVER = 400  # temperatures: twice this energy has a chance of 0 in float64
_WIDEST_GAP = 3.5  # between rungs, in standard deviations of the energy, that log Z can bridge


def warn_unless_converged(found: Equilibrium, result: str, advice: str) -> None:
    if found.mixing.agree.all():
        return
    temperatures = found.ensemble.temperatures[found.rungs][~found.mixing.agree]
    where = f"temperature {temperatures[0]:.4g}"
    if len(temperatures) > 1:
        where = (
            f"{len(temperatures)} temperatures from {temperatures[0]:.4g} to {temperatures[-1]:.4g}"
        )
    warn(
        f"The chains are not in equilibrium at {where}: over their last {found.n_steps} steps, "
        f"they disagree or change too slowly to tell. So {result} may be wrong. {advice}",
        ConvergenceWarning,
    )


def simulation_of(found: Equilibrium, picks: np.ndarray, *, mirrors: bool = True) -> Simulation:
    """`picks` gives the place among `found.rungs` of each temperature that the user listed.

    With `mirrors`, each state shares its weight with its mirror image, as their energies say. In a
    weak field, that image may be too rare to be met and yet make most of the susceptibility.
    """
    ensemble, series = found.ensemble, found.series.of_rungs(picks)
    problem, n = ensemble.problem, ensemble.problem.n_spins
    temperatures = ensemble.temperatures[found.rungs[picks]]
    T = temperatures[:, None, None]
    energy = series.excess_energy / n
    base = problem.energies(ensemble.reference[None])[0] / n
    signed = series.magnetization / n
    if problem.field.any() and mirrors:
        gap = 2 * np.clip(series.field_overlap, -_NEVER * T, _NEVER * T)
        chance = expit(-gap / T)
        energies, moments = _Mixture(energy, gap / n, chance), _Mixture(signed, -2 * signed, chance)
    else:
        energies = _Mixture(energy)
        moments = _Mixture(signed if problem.field.any() else np.abs(signed))
    mean_energy = energies.mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        binder = _jackknife(lambda m2, m4: 1 - m4 / (3 * m2**2), signed**2, signed**4)
    overlap = _Mixture((series.pair_overlap / n) ** 2).mean()

    # A cold run may meet hardly a flip, and so no spread. No error is below the effect of one.
    costs = np.minimum(problem.graph.flip_costs(ensemble.reference)[0] / T[:, 0], 2 * _NEVER)
    flips = np.exp(-costs)
    flips /= n * np.maximum(1, energy[0].size * flips.sum(axis=1, keepdims=True))
    share, heat, capacity = ((flips * costs**k).sum(axis=1) for k in range(3))
    return Simulation(
        temperatures=temperatures,
        energy=_at_least(heat * temperatures, mean_energy._replace(value=mean_energy.value + base)),
        magnetization=_at_least(2 * share, moments.mean()),
        heat_capacity=_at_least(capacity, energies.variance(np.sqrt(n) / T)),
        susceptibility=_at_least(4 * share / temperatures, moments.variance(np.sqrt(n / T))),
        binder_cumulant=_at_least(2 * share, binder),
        overlap_squared=_at_least(4 * share, overlap),
        autocorrelation_time=found.mixing.times[picks],
        converged=found.mixing.agree[picks],
        method=found.method,
        energy_series=energy + base,
        magnetization_series=signed,
        record_every=found.every,
        states=ensemble.states(found.rungs[picks]),
    )


def samples_of(found: Equilibrium, n_samples: int, rng: np.random.Generator) -> np.ndarray:
    """States from the chains in turn, far enough apart to be as good as independent."""
    ensemble, problem = found.ensemble, found.ensemble.problem
    n_rounds = -(-n_samples // ensemble.n_chains)
    spacing = int(np.ceil(_SAMPLE_SPACING * found.mixing.times[0]))
    # Any request may take as long as 500 steps of plain chains, one for each sample, would.
    affordable = int(max(MOST_WORK / n_rounds, 3000 * problem.sweep_work) / ensemble.step_work) + 1
    if spacing > affordable and n_rounds > 1 and found.mixing.agree.all():
        warn(
            f"The samples are in equilibrium but not independent: those of a chain are "
            f"{affordable} steps apart, and independence takes {spacing}. Ask for fewer.",
            ConvergenceWarning,
        )
    samples = np.empty((n_rounds, ensemble.n_chains, problem.n_spins), np.int8)
    for k in range(n_rounds):
        if k:
            ensemble.run(1, min(spacing, affordable))
        samples[k] = ensemble.states(found.rungs)[0]
    samples = samples.reshape(-1, problem.n_spins)[:n_samples]
    if not problem.field.any():  # chains need not cross between mirror images
        samples *= random_spins(rng, n_samples, 1, "n_samples")
    return samples


def log_partition_of(found: Equilibrium) -> LogPartition:
    """From a ladder that ends at infinite temperature, where Z is the number of states.

    For neighbours whose 1/T differ by d, ``Z(colder) / Z(hotter)`` is the mean of ``exp(-dE / 2)``
    on the hotter rung over that of ``exp(dE / 2)`` on the colder.
    """
    ensemble, energy = found.ensemble, found.series.excess_energy
    temperatures, problem = ensemble.temperatures, ensemble.problem
    if distances(temperatures, energy.mean(axis=(1, 2))).max() > _WIDEST_GAP:
        warn(
            f"log Z is doubtful: a ladder of {len(temperatures)} temperatures is too coarse for "
            "this model, so its error may be far above stderr. Use a smaller model, or a higher "
            "temperature.",
            ConvergenceWarning,
        )
    half_gaps = -np.diff(1 / temperatures)[:, None, None] / 2
    total = np.zeros(ensemble.n_chains // 2 + 1)  # with all pairs, and then without each in turn
    weights = 1 - np.eye(len(total), len(total) - 1, k=-1)
    for sign, exponents in (1, -half_gaps * energy[1:]), (-1, half_gaps * energy[:-1]):
        pairs = logsumexp(exponents.reshape(len(exponents), len(total) - 1, -1), axis=2)
        total += sign * logsumexp(pairs[:, None], b=weights, axis=2).sum(axis=0)
    value, stderr = _from_leaving_out(total[0], total[1:])
    base = (
        problem.n_spins * np.log(2)
        - problem.energies(ensemble.reference[None])[0] / temperatures[0]
    )
    return LogPartition(float(base + value), float(stderr))


class _Mixture(NamedTuple):
    """Records of shape (n_rungs, n_chains, n_records), each of which stands for its value, or with
    some `chance` for that value plus `shift`."""

    values: np.ndarray
    shift: Any = 0.0
    chance: Any = 0.0

    def mean(self) -> Average:
        return _jackknife(lambda mean: mean, self.values + self.chance * self.shift)

    def variance(self, factor: np.ndarray) -> Average:
        """Of the records times `factor`."""
        means = self.values + self.chance * self.shift
        means -= means[:, :1, :1]  # a constant is then exactly 0
        deviations = (means - means.mean(axis=(1, 2), keepdims=True)) * factor
        within = (np.sqrt(self.chance * (1 - self.chance)) * self.shift * factor) ** 2
        return _jackknife(
            lambda first, second: second - first**2, deviations, deviations**2 + within
        )


def _at_least(stderr: np.ndarray, average: Average) -> Average:
    return average._replace(stderr=np.maximum(average.stderr, stderr))


def _jackknife(function: Callable[..., np.ndarray], *series: np.ndarray) -> Average:
    """A function of the means of series of shape (n_rungs, n_chains, n_records).

    Pairs of chains are independent, so their spread gives an error that allows for any
    autocorrelation within them.
    """
    means = [by_pair(values).mean(axis=2) for values in series]
    n_pairs = means[0].shape[1]
    others = [(mean.sum(axis=1, keepdims=True) - mean) / (n_pairs - 1) for mean in means]
    return _from_leaving_out(function(*(mean.mean(axis=1) for mean in means)), function(*others))


def _from_leaving_out(whole: np.ndarray, parts: np.ndarray) -> Average:
    """An estimate less its bias, and its error, from those that each leave out one pair."""
    n = parts.shape[-1]
    unit = np.abs(parts).max(axis=-1) + 1e-300  # squares might overflow
    spread = (parts / unit[..., None]).std(axis=-1) * unit
    return Average(whole - (n - 1) * (parts.mean(axis=-1) - whole), np.sqrt(n - 1) * spread)
