"""The Ising model."""

import time
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from .._checks import check_choice, check_int, check_real
from .._data.matrix import MatrixLike, view
from .._memory import check_memory
from .._runtime import Seed
from .._storage.saving import Saveable, loadable
from .engine import MAX_SWEEPS, ORDERS, advance, energies_of, random_spins
from .inputs import check_couplings, check_finite, check_numbers, check_spins, generator
from .lattice import flat_field, lattice_links
from .qubo import ising_terms, objectives_of
from .results import Annealed, ThermalAverages, mean_of, variance_of
from .schedules import MAX_LEVELS, resolve_schedule


@loadable
class IsingModel(Saveable):
    """Spins of -1 and +1 with the energy ``-s'Js/2 - h's``.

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
        return self._energy(check_spins(spins, "spins", self.n_spins))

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
        n_sweeps: int = 1000,
        dynamics: str = "gibbs",
        order: str = "sequential",
        initial: MatrixLike = None,
        n_threads: int | None = None,
        random_state: Seed = None,
    ) -> np.ndarray:
        """The last states of independent chains, as int8 of shape (n_samples, n_spins).

        Parameters
        ----------
        temperature : float
            At 0 no flip raises the energy.
        dynamics : {"gibbs", "metropolis"}
        order : {"sequential", "random", "synchronous"}
            A sweep visits each spin in turn, draws `n_spins` of them with replacement, or updates
            all at once (Gibbs only). The last does not sample the Boltzmann distribution, but
            one proportional to ``exp(h's / T) prod_i cosh((Js + h)_i / T)``.
        initial : array of shape (n_spins,) or (n_samples, n_spins), optional
            Where the chains start. Random by default.
        """
        temperature = check_real("temperature", temperature, at_least=0)
        n_sweeps = check_int("n_sweeps", n_sweeps, 0, MAX_SWEEPS)
        rule = _check_rule(dynamics, order)
        rng = generator(random_state)
        spins = self._start(initial, "n_samples", n_samples, rng)
        self._advance(spins, temperature, n_sweeps, rng=rng, n_threads=n_threads, **rule)
        return spins

    def thermal_averages(
        self,
        temperature: float,
        *,
        n_chains: int = 32,
        n_sweeps: int = 1000,
        n_burn_in: int = 500,
        dynamics: str = "gibbs",
        order: str = "sequential",
        initial: MatrixLike = None,
        n_threads: int | None = None,
        random_state: Seed = None,
    ) -> ThermalAverages:
        """`energy`, `magnetization`, `heat_capacity` and `susceptibility` per spin.

        Each has a `value` and a `stderr`. Every chain is measured over `n_sweeps` sweeps, after
        `n_burn_in` others. By default the spins start along the field (up where it is 0), which
        keeps domain walls out of a cold ferromagnet. Without a field the mean spin is 0 by
        symmetry, so the magnetisation and susceptibility are then those of its absolute value.
        The other arguments are those of `sample`.
        """
        temperature = check_real("temperature", temperature, above=0)
        n_sweeps = check_int("n_sweeps", n_sweeps)
        total = n_sweeps + check_int("n_burn_in", n_burn_in, 0)
        rule = _check_rule(dynamics, order)
        rng = generator(random_state)
        initial = np.where(self.field < 0, -1, 1) if initial is None else initial
        spins = self._start(initial, "n_chains", check_int("n_chains", n_chains, 2), rng)
        energy, moment, _ = self._advance(
            spins, temperature, total, rng=rng, n_threads=n_threads, n_records=n_sweeps, **rule
        )
        moment = moment if self.field.any() else np.abs(moment)
        n = self.n_spins
        return ThermalAverages(
            energy=mean_of(energy / n),
            magnetization=mean_of(moment / n),
            heat_capacity=variance_of(energy / (temperature * np.sqrt(n))),
            susceptibility=variance_of(moment / np.sqrt(temperature * n)),
        )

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
    ) -> Annealed:
        """Simulated annealing by Metropolis sweeps.

        Parameters
        ----------
        n_reads : int, optional
            Independent runs. By default 16, or one for each row of a 2-D `initial`.
        n_sweeps : int
            Sweeps in each run. 0 returns the initial states.
        temperatures : None, "two_phase" or a sequence
            The first two follow the scale of the problem. A sequence is interpolated linearly
            over `n_sweeps`; one that is longer than that gets a sweep for each entry.
        time_limit : float, optional
            Stretches or squeezes the schedule to take this many seconds in all.
            Results then vary with the speed of the machine.
        initial : array of shape (n_spins,) or (n_reads, n_spins), optional
            Where the runs start. Random by default.

        Returns
        -------
        `states`, int8 of shape (n_reads, n_spins), and `energies`, lowest energy first.
        """
        began = time.perf_counter()
        n_sweeps = check_int("n_sweeps", n_sweeps, 0, MAX_SWEEPS)
        n_levels = min(max(n_sweeps, 1), MAX_LEVELS) if time_limit is None else MAX_LEVELS
        schedule = resolve_schedule(temperatures, n_levels, self.couplings, self.field)
        if n_reads is None:
            n_reads = np.shape(initial)[0] if np.ndim(initial) == 2 else 16
        rng = generator(random_state)
        spins = self._start(initial, "n_reads", n_reads, rng)
        self._advance(
            spins,
            schedule,
            n_sweeps and max(n_sweeps, len(schedule)),
            dynamics="metropolis",
            seconds=seconds_left(time_limit, began),
            rng=rng,
            n_threads=n_threads,
        )
        energies = self._energy(spins)
        ranking = np.argsort(energies, kind="stable")
        return Annealed(spins[ranking], energies[ranking])

    def _advance(self, spins: np.ndarray, temperatures: Any, n_sweeps: int, **options: Any) -> Any:
        view(self.couplings, "couplings")  # SciPy would trust indices that were edited or loaded
        return advance(self.couplings, self.field, spins, temperatures, n_sweeps, **options)

    def _energy(self, spins: np.ndarray) -> np.ndarray:
        view(self.couplings, "couplings")
        return energies_of(self.couplings, self.field, spins)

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


def seconds_left(time_limit: float | None, began: float) -> float:
    """What remains of a limit set at `began`, and never 0, which stands for no limit."""
    if time_limit is None:
        return 0.0
    return max(1e-9, began + check_real("time_limit", time_limit, above=0) - time.perf_counter())


def _check_rule(dynamics: str, order: str) -> dict[str, str]:
    check_choice("dynamics", dynamics, ["gibbs", "metropolis"])
    if check_choice("order", order, ORDERS) == "synchronous" and dynamics != "gibbs":
        raise ValueError(f"order='synchronous' needs dynamics='gibbs', got {dynamics!r}")
    return {"dynamics": dynamics, "order": order}
