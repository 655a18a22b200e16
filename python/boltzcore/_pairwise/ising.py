"""The Ising model."""

import time
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from .._checks import check_choice, check_int, check_real
from .._data.matrix import MatrixLike
from .._engine.estimates import LogPartition
from .._memory import check_memory
from .._progress import showing
from .._runtime import Seed
from .._storage.saving import Saveable, loadable
from .averages import log_partition_of, samples_of, simulation_of, warn_unless_converged
from .engine import MAX_SWEEPS, MOST_ENUMERATED, ORDERS, all_states, random_spins
from .equilibrium import METHODS, Request, equilibrate, equilibrate_ladder, follow_dynamics
from .inputs import check_couplings, check_finite, check_numbers, check_spins, generator
from .lattice import flat_field, lattice_links
from .problem import Problem
from .qubo import ising_terms, objectives_of
from .results import Annealed, Average, Simulation, ThermalAverages
from .schedules import MAX_LEVELS, check_temperatures, resolve_schedule, seconds_left
from .search import minimize


@loadable
class IsingModel(Saveable):
    """Spins of -1 and +1 with the energy ``-s'Js/2 - h's``.

    The methods that sample or search take `n_threads` (all usable cores by default),
    `random_state`, and `verbose`, with which 1 shows a progress bar.

    Parameters
    ----------
    couplings : array or sparse matrix of shape (n_spins, n_spins)
        ``J``: symmetric, finite and zero on its diagonal. Positive entries align spins.
    field : float or array of shape (n_spins,)
        ``h``.

    Attributes
    ----------
    couplings : float64 CSR array of shape (n_spins, n_spins)
    field : float64 array of shape (n_spins,)

    Examples
    --------
    >>> IsingModel.lattice((4, 4)).anneal(random_state=0).energies[0].item()
    -32.0
    """

    _state_keys: ClassVar = {"couplings": "couplings", "field": "field"}

    def __init__(self, couplings: MatrixLike, field: Any = 0.0) -> None:
        self.couplings = check_couplings(couplings)
        field = check_numbers(field, "field")
        if field.shape not in ((), (self.n_spins,)):
            raise ValueError(
                f"field must be a number or have shape ({self.n_spins},), got shape {field.shape}"
            )
        check_finite(field, "field")
        self.field = np.full(self.n_spins, field)

    @classmethod
    def lattice(
        cls, shape: Any, coupling: float = 1.0, field: Any = 0.0, periodic: bool = True
    ) -> "IsingModel":
        """Nearest neighbours on a grid of any dimension. ``spins.reshape(shape)`` is the grid.

        `field` is a number, a vector or an array of that shape. On a periodic side of length 2
        the two spins are neighbours twice.
        """
        links = lattice_links(shape, periodic) * check_real("coupling", coupling)
        return cls(links + links.T, flat_field(field, shape))

    @classmethod
    def spin_glass(
        cls,
        shape: Any,
        *,
        distribution: str = "normal",
        field: Any = 0.0,
        periodic: bool = True,
        random_state: Seed = None,
    ) -> "IsingModel":
        """Random couplings, ``"normal"`` or ``"binary"`` (-1 or +1).

        A tuple `shape` gives a lattice with couplings of variance 1 (Edwards-Anderson). An integer
        ``n`` couples all pairs of ``n`` spins with variance ``1/n`` (Sherrington-Kirkpatrick).
        """
        check_choice("distribution", distribution, ["normal", "binary"])
        if np.ndim(shape) == 0:
            n = check_int("shape", shape)
            check_memory(80 * n * n, f"a spin glass of {n} spins")
            links = sp.coo_array(np.tri(n, k=-1) / np.sqrt(n))
        else:
            links = lattice_links(shape, periodic)
        draws = generator(random_state).standard_normal(links.nnz)
        links.data *= draws if distribution == "normal" else np.sign(draws)
        return cls(links + links.T, flat_field(field, shape))

    @classmethod
    def from_qubo(cls, Q: MatrixLike) -> "IsingModel":
        """The model whose ground states minimise ``x'Qx`` over bits ``x = (spins + 1) / 2``.

        `Q` is a square array or sparse matrix, or a dict ``{(i, j): value}`` with indices from 0.
        Every entry counts once, in either triangle. `objective` gives ``x'Qx``, which differs from
        the energy by a constant. Raises ValueError if a linear term would be lost in float64
        beside huge couplings, as -1 would beside 1e20.

        Examples
        --------
        >>> model = IsingModel.from_qubo({(0, 0): -1, (1, 1): -2, (0, 1): 4})
        >>> model.objective(model.anneal(random_state=0).states[0]).item()
        -2.0
        """
        return cls(*ising_terms(Q))

    @property
    def n_spins(self) -> int:
        """The number of spins."""
        return self.couplings.shape[0]

    def __repr__(self) -> str:
        return f"<IsingModel of {self.n_spins} spins and {self.couplings.nnz // 2} couplings>"

    def energy(self, spins: MatrixLike) -> np.ndarray:
        """The float64 energy of each row of `spins`, shape (n, n_spins). A vector is one row."""
        spins = check_spins(spins, "spins", self.n_spins)
        field = np.broadcast_to(self.field, self.n_spins)
        return Problem(sp.csr_array(self.couplings), field, 1).energies(spins)

    def objective(self, states: MatrixLike) -> np.ndarray:
        """The float64 ``x'Qx`` for ``x = (states + 1) / 2``, for each row of -1 and +1.

        A vector is one row. For any model, from `from_qubo` or not, this is the energy less that
        of all spins down.
        """
        spins = check_spins(states, "states", self.n_spins)
        return objectives_of(self.couplings, self.field, spins)

    def sample(
        self,
        n_samples: int,
        *,
        temperature: float = 1.0,
        n_sweeps: int | None = None,
        dynamics: str | None = None,
        order: str | None = None,
        initial: MatrixLike = None,
        n_threads: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> np.ndarray:
        """Samples of the Boltzmann distribution, as int8 of shape (n_samples, n_spins).

        Chains run to equilibrium as in `simulate`, or else there is a ConvergenceWarning. But at
        temperature 0, or if any of `n_sweeps`, `dynamics`, `order` and `initial` is given, each
        sample is just the last state of its own chain of single flips, in equilibrium or not.

        Parameters
        ----------
        temperature : float
            At 0 no flip raises the energy.
        n_sweeps : int, optional
            Of such a chain: 1000 if it is not given.
        dynamics : {"gibbs", "metropolis"}, optional
            The first if it is not given.
        order : {"sequential", "random", "synchronous"}, optional
            A sweep visits each spin in turn (if it is not given), draws `n_spins` of them with
            replacement, or updates all at once (Gibbs only). The last does not sample the Boltzmann
            distribution, but one proportional to ``exp(h's / T) prod_i cosh((Js + h)_i / T)``.
        initial : array of shape (n_spins,) or (n_samples, n_spins), optional
            Where the chains start. Random if it is not given.
        """
        temperature = check_real("temperature", temperature, at_least=0)
        n_samples = check_int("n_samples", n_samples)
        check_memory(
            2 * n_samples * self.n_spins, f"n_samples={n_samples}, with {self.n_spins} spins,"
        )
        problem, rng = self._problem(n_threads), generator(random_state)
        if temperature > 0 and all(x is None for x in (n_sweeps, dynamics, order, initial)):
            request = Request(problem, self._positive(temperature), rng, wants_precision=False)
            with showing("Sampling", verbose):
                found = equilibrate(request)
                advice = (
                    "Use the states of simulate, with a large n_sweeps, or a higher temperature."
                )
                warn_unless_converged(found, "the samples", advice)
                return samples_of(found, n_samples, rng)
        n_sweeps = check_int("n_sweeps", 1000 if n_sweeps is None else n_sweeps, 0, MAX_SWEEPS)
        dynamics, order = _check_rule(dynamics, order)
        spins = self._start(initial, "n_samples", n_samples, rng)
        with showing("Sampling", verbose):
            problem.advance(spins, temperature, n_sweeps, dynamics=dynamics, order=order, rng=rng)
        return spins

    def simulate(
        self,
        temperatures: Any,
        *,
        method: str = "auto",
        n_chains: int = 32,
        n_sweeps: int | None = None,
        n_threads: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> Simulation:
        """Run to equilibrium at one temperature or several, and measure averages with errors.

        Half the chains start hot and half cold. Where they still disagree at the end, `converged`
        is False and there is a ConvergenceWarning.

        Parameters
        ----------
        method : {"auto", "single", "cluster", "tempering"}
            Each step is two sweeps of single flips. ``"cluster"`` adds Swendsen and Wang's move,
            and ``"tempering"`` exchanges states along a ladder of temperatures that tunes itself.
            ``"auto"`` takes clusters if one state satisfies every term. Otherwise it tries single
            flips, and turns to tempering if they are slow.
        n_chains : int
            A multiple of 4, and at least 8.
        n_sweeps : int, optional
            Steps to measure, after half as many that are discarded. By default the run doubles
            until it is long enough, and gives up after about 20 seconds' work for two cores.

        Examples
        --------
        >>> result = IsingModel.lattice((8, 8)).simulate([1.0, 5.0], random_state=0)
        >>> result.energy.value.round(1).tolist(), result.converged.tolist()
        ([-2.0, -0.4], [True, True])
        """
        distinct, picks = np.unique(self._positive(temperatures), return_inverse=True)
        check_choice("method", method, METHODS)
        if check_int("n_chains", n_chains, 8) % 4:
            raise ValueError(f"n_chains must be a multiple of 4, got {n_chains}")
        lengths, rng = _lengths(n_sweeps), generator(random_state)
        request = Request(self._problem(n_threads), distinct, rng, int(n_chains), lengths)
        with showing("Simulating", verbose):
            found = equilibrate(request, method)
        advice = f"Set n_sweeps above {found.n_steps}"
        advice += "." if method in ("auto", "tempering") else ", or use method='auto'."
        warn_unless_converged(found, "the averages and their errors", advice)
        return simulation_of(found, picks)

    def thermal_averages(
        self,
        temperature: float,
        *,
        n_chains: int = 32,
        n_sweeps: int | None = None,
        n_burn_in: int | None = None,
        dynamics: str | None = None,
        order: str | None = None,
        initial: MatrixLike = None,
        n_threads: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> ThermalAverages:
        """`energy`, `magnetization`, `heat_capacity` and `susceptibility` per spin.

        Each has a `value` and a `stderr`, as in `simulate`, which also explains the
        ConvergenceWarning. Without a field the mean spin is 0 by symmetry, so the magnetisation and
        susceptibility are then those of its absolute value.

        Parameters
        ----------
        n_chains : int
            It is rounded up to a multiple of 4, and to at least 8.
        n_sweeps : int, optional
            Steps to measure. By default there are as many as equilibrium takes, or 1000 if any of
            the next four arguments is given.
        n_burn_in : int, optional
            Steps that are discarded first: likewise as many as it takes, or 500.
        dynamics, order, initial
            If any is given, a step is one sweep of single flips, as in `sample`. The spins then
            start from `initial`, or else along the field (up where it is 0).
        """
        temperatures = self._positive(check_real("temperature", temperature, above=0))
        n_chains = check_int("n_chains", n_chains, 2)
        is_plain = any(x is not None for x in (dynamics, order, initial))
        lengths = None
        if is_plain or n_sweeps is not None or n_burn_in is not None:
            lengths = (
                check_int("n_burn_in", 500 if n_burn_in is None else n_burn_in, 0, MAX_SWEEPS),
                check_int("n_sweeps", 1000 if n_sweeps is None else n_sweeps, 1, MAX_SWEEPS),
            )
        problem, rng = self._problem(n_threads), generator(random_state)
        request = Request(problem, temperatures, rng, max(8, n_chains + -n_chains % 4), lengths)
        with showing("Simulating", verbose):
            if is_plain:
                initial = np.where(self.field < 0, -1, 1) if initial is None else initial
                spins = self._start(initial, "n_chains", n_chains, rng)
                found = follow_dynamics(request, spins, *_check_rule(dynamics, order))
            else:
                found = equilibrate(request)
        advice = f"Set n_sweeps and n_burn_in above {found.n_steps}"
        advice += ", or leave out dynamics, order and initial." if is_plain else "."
        warn_unless_converged(found, "the averages and their errors", advice)
        result = simulation_of(found, np.zeros(1, int), mirrors=not is_plain)
        averages = (getattr(result, name) for name in ThermalAverages._fields)
        return ThermalAverages(*(Average(x.value.item(), x.stderr.item()) for x in averages))

    def log_partition(
        self,
        temperature: float = 1.0,
        *,
        n_sweeps: int | None = None,
        n_threads: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> LogPartition:
        """``log Z``, where Z is the sum of ``exp(-energy / temperature)`` over all states.

        It has a `value` and a `stderr`. Up to 16 spins it is exact. Beyond that, it is measured
        along a ladder from infinite temperature, with the `n_sweeps` and the ConvergenceWarning of
        `simulate`.

        Examples
        --------
        >>> round(IsingModel.lattice((4, 4)).log_partition(2.0).value, 3)
        17.105
        """
        temperature = self._positive(check_real("temperature", temperature, above=0))[0]
        lengths = _lengths(n_sweeps)
        problem, rng = self._problem(n_threads), generator(random_state)
        if self.n_spins <= MOST_ENUMERATED:
            energies = problem.energies(all_states(self.n_spins))
            return LogPartition(float(logsumexp(-energies / temperature)), 0.0)
        request = Request(problem, np.array([temperature, np.inf]), rng, lengths=lengths)
        with showing("Computing log Z", verbose):
            found = equilibrate_ladder(request)
        warn_unless_converged(found, "log Z and its error", f"Set n_sweeps above {found.n_steps}.")
        return log_partition_of(found)

    def anneal(
        self,
        n_reads: int | None = None,
        *,
        n_sweeps: int = 1000,
        temperatures: Any = None,
        time_limit: float | None = None,
        initial: MatrixLike = None,
        n_threads: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> Annealed:
        """Simulated annealing by Metropolis sweeps.

        Parameters
        ----------
        n_reads : int, optional
            Independent runs. By default 16, or one for each row of a 2-D `initial`.
        n_sweeps : int
            Sweeps in each run. 0 returns the initial states.
        temperatures : None, "two_phase" or a sequence
            The first two follow the scales of the problem. A sequence is interpolated linearly
            over `n_sweeps`; one that is longer than that gets a sweep for each entry.
        time_limit : float, optional
            Stretches or squeezes the schedule to take this many seconds in all.
            Results then vary with the speed of the machine.
        initial : array of shape (n_spins,) or (n_reads, n_spins), optional
            Where the runs start. Random by default.

        Returns
        -------
        Annealed
            `states`, int8 of shape (n_reads, n_spins), and `energies`, lowest energy first.
        """
        began = time.perf_counter()
        n_sweeps = check_int("n_sweeps", n_sweeps, 0, MAX_SWEEPS)
        n_levels = min(max(n_sweeps, 1), MAX_LEVELS) if time_limit is None else MAX_LEVELS
        problem = self._problem(n_threads)
        schedule = resolve_schedule(temperatures, n_levels, problem)
        if n_reads is None:
            n_reads = np.shape(initial)[0] if np.ndim(initial) == 2 else 16
        rng = generator(random_state)
        spins = self._start(initial, "n_reads", n_reads, rng)
        n_sweeps = n_sweeps and max(n_sweeps, len(schedule))
        with showing("Annealing", verbose):
            problem.advance(
                spins, schedule, n_sweeps, seconds=seconds_left(time_limit, began), rng=rng
            )
        return problem.ranked(spins)

    def minimize(
        self,
        time_limit: float = 1.0,
        *,
        n_threads: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> Annealed:
        """The lowest states that can be found in `time_limit` seconds.

        Annealing, tabu search and cluster moves take turns to better a population of states. A
        model that is small or unfrustrated is solved exactly, at once. Otherwise nothing proves a
        state the lowest, and results vary with the speed of the machine, even with a seed.

        Returns
        -------
        Annealed
            `states`, int8 of shape (n, n_spins), and `energies`, lowest energy first: up to 16
            distinct states, from none of which a single flip leads lower.

        Examples
        --------
        >>> IsingModel.lattice((8, 8)).minimize(0.05).energies[0].item()
        -128.0
        """
        deadline = time.perf_counter() + check_real("time_limit", time_limit, above=0)
        with showing("Minimizing", verbose, time_limit):
            return minimize(self._problem(n_threads), deadline, generator(random_state))

    def _problem(self, n_threads: int | None) -> Problem:
        checked = IsingModel(self.couplings, self.field)  # either may have been edited
        return Problem(checked.couplings, checked.field, n_threads)

    def _positive(self, temperatures: Any) -> np.ndarray:
        """As a vector, whose inverses are finite."""
        given = check_temperatures(temperatures)
        if given.min() == 0:
            raise ValueError("temperatures must be > 0, got 0. For the lowest states, use minimize")
        clipped = np.clip(given, 1e-300, 1e300)
        if np.any(clipped != given):  # only terms of such a size can tell the difference
            terms = np.abs(np.r_[sp.csr_array(self.couplings).data, self.field])
            if np.any((terms > 1e280) | ((terms > 0) & (terms < 1e-280))):
                raise ValueError(
                    f"temperatures must be from 1e-300 to 1e300, got {given[clipped != given][0]}. "
                    "Rescale them and the model"
                )
        return clipped

    def _start(
        self, initial: MatrixLike, name: str, n_chains: int, rng: np.random.Generator
    ) -> np.ndarray:
        """`name` is the argument that gave the number of chains."""
        n_chains = check_int(name, n_chains)
        if initial is None:
            return random_spins(rng, n_chains, self.n_spins, name)
        spins = check_spins(initial, "initial", self.n_spins)
        if len(spins) not in (1, n_chains):
            raise ValueError(f"initial must have 1 or {n_chains} rows, got {len(spins)}")
        check_memory(n_chains * self.n_spins, f"{name}={n_chains}, with {self.n_spins} spins,")
        return spins.repeat(n_chains // len(spins), axis=0)


def _check_rule(dynamics: str | None, order: str | None) -> tuple[str, str]:
    dynamics = "gibbs" if dynamics is None else dynamics
    order = "sequential" if order is None else order
    check_choice("dynamics", dynamics, ["gibbs", "metropolis"])
    if check_choice("order", order, ORDERS) == "synchronous" and dynamics != "gibbs":
        raise ValueError(f"order='synchronous' needs dynamics='gibbs', got {dynamics!r}")
    return dynamics, order


def _lengths(n_sweeps: int | None) -> tuple[int, int] | None:
    """Steps to discard and to measure, if they are fixed."""
    if n_sweeps is None:
        return None
    return check_int("n_sweeps", n_sweeps, 1, MAX_SWEEPS) // 2, int(n_sweeps)
