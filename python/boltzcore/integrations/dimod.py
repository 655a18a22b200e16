"""Annealing and ground states as `dimod` samplers. Needs the extra ``dimod``."""

import time
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import dimod
import numpy as np
import scipy.sparse as sp

from .._checks import check_choice, check_int, check_real
from .._pairwise.engine import MAX_SWEEPS, energies_of, random_spins
from .._pairwise.inputs import check_finite, check_numbers, generator
from .._pairwise.problem import Problem
from .._pairwise.qubo import lost_term
from .._pairwise.schedules import MAX_LEVELS, default_schedule, seconds_left
from .._pairwise.search import minimize
from .._progress import showing
from .._warnings import warn

__all__ = ["GroundStateSampler", "SimulatedAnnealingSampler"]

_SCHEDULE_TYPES = ("linear", "geometric", "custom")
_READS_PER_BATCH = 16  # between calls of an interrupt function


class SimulatedAnnealingSampler(dimod.Sampler, dimod.Initialized):
    """A replacement for the class of this name in `dwave.samplers`.

    Examples
    --------
    >>> sampler = SimulatedAnnealingSampler()
    >>> sampler.sample_ising({"a": 0.5}, {("a", "b"): -1}, num_reads=10).first.energy.item()
    -1.5
    """

    parameters: Any = None
    properties: Any = None

    def __init__(self) -> None:
        self.parameters = {
            "beta_range": [],
            "num_reads": [],
            "num_sweeps": [],
            "num_sweeps_per_beta": [],
            "beta_schedule_type": ["beta_schedule_options"],
            "seed": [],
            "interrupt_function": [],
            "beta_schedule": [],
            "initial_states": [],
            "initial_states_generator": [],
            "randomize_order": [],
            "proposal_acceptance_criteria": [],
            "time_limit": [],
            "n_threads": [],
            "verbose": [],
        }
        self.properties = {"beta_schedule_options": _SCHEDULE_TYPES}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        beta_range: Sequence[float] | None = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str = "geometric",
        seed: int | None = None,
        interrupt_function: Callable[[], bool] | None = None,
        beta_schedule: Any = None,
        initial_states: Any = None,
        initial_states_generator: Any = "random",
        randomize_order: bool = False,
        proposal_acceptance_criteria: str = "Metropolis",
        *,
        time_limit: float | None = None,
        n_threads: int | None = None,
        verbose: int = 0,
        **kwargs: Any,
    ) -> dimod.SampleSet:
        """Anneal a spin or binary model, and return one sample for each read.

        Parameters
        ----------
        beta_range : pair of floats, optional
            The first and last inverse temperature. By default the range covers every scale of
            the problem, and the last 2% of the sweeps are a quench.
        num_reads : int, optional
            By default one for each initial state, or 1.
        num_sweeps : int, optional
            1000 by default.
        num_sweeps_per_beta : int
            It must divide `num_sweeps`.
        beta_schedule_type : {"geometric", "linear", "custom"}
            How `beta_range` is interpolated, or that `beta_schedule` lists every value.
        interrupt_function : callable, optional
            Called once for each finished read. If it returns True, that read is the last.
        initial_states : samples, optional
            Where the reads start.
        initial_states_generator : {"random", "tile", "none"}
            How to make more of those.
        randomize_order : bool
            Whether each update picks its variable at random.
        proposal_acceptance_criteria : {"Metropolis", "Gibbs"}
        time_limit : float, optional
            Stretches or squeezes the schedule, so that all reads together take this many seconds.
        n_threads : int, optional
            All usable cores by default. The samples do not depend on it.
        verbose : int
            1 shows a progress bar.
        """
        began = time.perf_counter()
        self.remove_unknown_kwargs(**kwargs)
        rng = _generator(seed)
        if interrupt_function and not callable(interrupt_function):
            raise TypeError(f"interrupt_function must be callable, got {interrupt_function!r}")
        if time_limit is not None:
            check_real("time_limit", time_limit, above=0)
        dynamics = str(proposal_acceptance_criteria).lower()
        check_choice("proposal_acceptance_criteria", dynamics.title(), ["Metropolis", "Gibbs"])

        if initial_states is None and initial_states_generator == "random":
            n_reads = _integer("num_reads", 1 if num_reads is None else num_reads, 1, 2**31 - 1)
            spins, labels = random_spins(rng, n_reads, len(bqm.variables), "num_reads"), None
        else:
            start = self.parse_initial_states(
                bqm, initial_states, initial_states_generator, num_reads, int(rng.integers(2**31))
            ).initial_states
            spins, labels = _spins_of(start), list(start.variables)

        terms = _Terms(bqm, labels, n_threads)
        betas, n_sweeps = _schedule(
            terms.problem,
            kind=check_choice("beta_schedule_type", beta_schedule_type, _SCHEDULE_TYPES),
            ends=beta_range,
            betas=beta_schedule,
            n_sweeps=num_sweeps,
            per_beta=_integer("num_sweeps_per_beta", num_sweeps_per_beta, 1, MAX_SWEEPS),
        )
        with np.errstate(divide="ignore", over="ignore"):
            temperatures = 1 / np.abs(betas)

        prepared = time.perf_counter()
        size = _READS_PER_BATCH if interrupt_function else len(spins)
        with showing("Annealing", verbose):
            for first in range(0, len(spins), size):
                batch = spins[first : first + size]
                if terms.labels:
                    terms.problem.advance(
                        batch,
                        temperatures,
                        n_sweeps,
                        dynamics=dynamics,
                        order="random" if randomize_order else "sequential",
                        seconds=seconds_left(time_limit, began) * len(batch) / (len(spins) - first),
                        rng=rng,
                    )
                if interrupt_function:
                    last = next((k for k in range(len(batch)) if interrupt_function()), None)
                    if last is not None:
                        spins = spins[: first + last + 1]
                        break
        sampled = time.perf_counter()

        if beta_range is None and beta_schedule is None:
            beta_range = [float(betas[0]), float(betas[-1])]
        result = terms.sample_set(spins)
        result.info.update(beta_range=beta_range, beta_schedule_type=beta_schedule_type)
        result.info["timing"] = {
            "preprocessing_ns": int(1e9 * (prepared - began)),
            "sampling_ns": int(1e9 * (sampled - prepared)),
            "postprocessing_ns": int(1e9 * (time.perf_counter() - sampled)),
        }
        return result


class GroundStateSampler(dimod.Sampler):
    """The lowest states that `IsingModel.minimize` finds in the time given.

    Examples
    --------
    >>> qubo = {("a", "a"): -1, ("b", "b"): -2, ("a", "b"): 4}
    >>> GroundStateSampler().sample_qubo(qubo, time_limit=0.1).first.energy.item()
    -2.0
    """

    parameters: Any = None
    properties: Any = None

    def __init__(self) -> None:
        self.parameters = {"time_limit": [], "seed": [], "n_threads": [], "verbose": []}
        self.properties = {}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        time_limit: float = 1.0,
        *,
        seed: int | None = None,
        n_threads: int | None = None,
        verbose: int = 0,
        **kwargs: Any,
    ) -> dimod.SampleSet:
        """Up to 16 distinct local minima of a spin or binary model, lowest first.

        Parameters
        ----------
        time_limit : float
            In seconds. Results vary with the speed of the machine, even with a `seed`.
        n_threads : int, optional
            All usable cores by default.
        verbose : int
            1 shows a progress bar.
        """
        deadline = time.perf_counter() + check_real("time_limit", time_limit, above=0)
        self.remove_unknown_kwargs(**kwargs)
        terms = _Terms(bqm, None, n_threads)
        with showing("Minimizing", verbose, time_limit):
            states = minimize(terms.problem, deadline, _generator(seed)).states
        return terms.sample_set(states if terms.labels else states[:1, :0])


class _Terms:
    """A model as a `problem` over spins, with its `labels` in order."""

    def __init__(self, bqm: dimod.BinaryQuadraticModel, labels: Any, n_threads: int | None) -> None:
        if not hasattr(bqm, "to_numpy_vectors"):
            raise TypeError(f"bqm must be a BinaryQuadraticModel, got {type(bqm).__name__}")
        vectors: Any = bqm.to_numpy_vectors(labels, return_labels=True)
        linear, (rows, columns, quadratic), offset, self.labels = vectors
        linear, quadratic = linear.astype(np.float64), quadratic.astype(np.float64)
        check_finite(linear, "the linear biases")
        check_finite(quadratic, "the quadratic biases")
        self._linear, self._offset, self._vartype = linear, float(offset), bqm.vartype
        linear = linear if self.labels else np.zeros(1)  # a free spin stands in for none
        triangle = sp.csr_array((-quadratic, (rows, columns)), shape=(len(linear),) * 2)
        couplings, field = triangle + triangle.T, -linear
        if bqm.vartype is dimod.BINARY:  # x = (s + 1) / 2
            couplings = couplings / 4
            field = field / 2 + couplings @ np.ones(len(field))
            if message := lost_term(linear, couplings, field):
                warn(message)
        self.problem = Problem(couplings, field, n_threads)

    def sample_set(self, spins: np.ndarray) -> dimod.SampleSet:
        """Bits are scored as such, so a penalty that is not incurred costs no precision."""
        if not self.labels:
            energies = np.zeros(len(spins))
        elif self._vartype is dimod.SPIN:
            energies = self.problem.energies(spins)
        else:
            spins = (spins > 0).astype(np.int8)
            energies = energies_of(4 * self.problem.couplings, -self._linear, spins)
        return dimod.SampleSet.from_samples(
            (spins, self.labels), self._vartype, energies + self._offset, sort_labels=False
        )


def _generator(seed: int | None) -> np.random.Generator:
    return generator(None if seed is None else _integer("seed", seed, 0, 2**32 - 1))


def _integer(name: str, value: Any, low: int, high: int) -> int:
    if not isinstance(value, Integral):  # callers of dwave.samplers expect this type of error
        raise TypeError(f"{name} must be an integer, got {value!r}")
    return check_int(name, value, low, high)


def _spins_of(samples: dimod.SampleSet) -> np.ndarray:
    values = samples.record.sample
    if not np.isin(values, list(samples.vartype.value)).all():
        raise ValueError(f"initial_states must hold only {sorted(samples.vartype.value)}")
    return np.where(values > 0, 1, -1).astype(np.int8, order="C")


def _schedule(
    problem: Problem,
    *,
    kind: str,
    ends: Any,
    betas: Any,
    n_sweeps: int | None,
    per_beta: int,
) -> tuple[np.ndarray, int]:
    """At least one inverse temperature, and the number of sweeps that they share."""
    if (kind == "custom") != (betas is not None):
        raise ValueError("beta_schedule must be given if and only if beta_schedule_type='custom'")
    if ends is not None:
        ends = check_numbers(ends, "beta_range")
        if ends.shape != (2,) or not np.all(np.isfinite(ends) & (ends >= 0)):
            raise ValueError(f"beta_range must be two finite numbers >= 0, got {ends}")

    if kind == "custom":
        betas = check_numbers(betas, "beta_schedule")
        if betas.ndim != 1 or betas.size == 0 or not np.all(betas >= 0):
            raise ValueError(f"beta_schedule must be a sequence of numbers >= 0, got {betas}")
        if n_sweeps not in (None, len(betas) * per_beta):
            raise ValueError(f"num_sweeps must be None or {len(betas) * per_beta}, got {n_sweeps}")
        if ends is not None and np.any(ends != betas[[0, -1]]):
            raise ValueError(f"beta_range must be None or the ends of beta_schedule, got {ends}")
        return betas, len(betas) * per_beta

    n_sweeps = _integer("num_sweeps", 1000 if n_sweeps is None else n_sweeps, 0, MAX_SWEEPS)
    if n_sweeps % per_beta:
        raise ValueError(
            f"num_sweeps must be a multiple of num_sweeps_per_beta={per_beta}, got {n_sweeps}"
        )
    n_levels = min(max(n_sweeps // per_beta, 1), MAX_LEVELS)
    if ends is None:
        return 1 / default_schedule(problem, n_levels, linear=kind == "linear"), n_sweeps
    if n_levels == 1:
        return ends[1:], n_sweeps
    if kind == "geometric" and ends.min() == 0:
        raise ValueError(f"beta_range must be above 0 for a geometric schedule, got {ends}")
    interpolate: Any = np.geomspace if kind == "geometric" else np.linspace
    return interpolate(*ends, n_levels), n_sweeps
