"""What a run in equilibrium gives: averages with errors, samples and log Z, or else a warning."""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

from .._engine.estimates import LogPartition
from .._warnings import warn
from .engine import random_spins
from .equilibrium import MOST_WORK, Equilibrium
from .ladder import distances
from .mixing import by_pair
from .results import Average, Simulation

_SAMPLE_SPACING = 8  # autocorrelation times between two samples of a chain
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


def simulation_of(found: Equilibrium, picks: np.ndarray) -> Simulation:
    """`picks` gives the place among `found.rungs` of each temperature that the user listed."""
    ensemble, series = found.ensemble, found.series.of_rungs(picks)
    problem, n = ensemble.problem, ensemble.problem.n_spins
    temperatures = ensemble.temperatures[found.rungs[picks]]
    T = temperatures[:, None, None]
    energy = series.excess_energy / n
    base = problem.energies(ensemble.reference[None])[0] / n
    signed = series.magnetization / n
    moment = signed if problem.field.any() else np.abs(signed)
    mean_energy = _mean(energy)
    with np.errstate(divide="ignore", invalid="ignore"):
        binder = _jackknife(lambda m2, m4: 1 - m4 / (3 * m2**2), signed**2, signed**4)
    return Simulation(
        temperatures=temperatures,
        energy=mean_energy._replace(value=mean_energy.value + base),
        magnetization=_mean(moment),
        heat_capacity=_variance(energy, np.sqrt(n) / T),
        susceptibility=_variance(moment, np.sqrt(n / T)),
        binder_cumulant=binder,
        overlap_squared=_mean((series.pair_overlap / n) ** 2),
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
            "this model, so its error may be far above stderr. Use a smaller model.",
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


def _mean(values: np.ndarray) -> Average:
    return _jackknife(lambda mean: mean, values)


def _variance(values: np.ndarray, factor: np.ndarray) -> Average:
    """Of ``values * factor``."""
    values = values - values[:, :1, :1]  # a constant is then exactly 0
    deviations = (values - values.mean(axis=(1, 2), keepdims=True)) * factor
    return _jackknife(lambda first, second: second - first**2, deviations, deviations**2)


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
