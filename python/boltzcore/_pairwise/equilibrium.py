"""Brings chains to equilibrium: chooses the moves, tunes the ladder, and runs until they agree."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._memory import check_memory
from .engine import random_spins
from .ensemble import Ensemble, Moves, Series
from .ladder import nearest_rungs, spaced_ladder
from .mixing import Mixing, begins_cold, have_same_means, mixing_of
from .problem import Problem
from .schedules import cost_range
from .search import low_state

METHODS = ("auto", "single", "cluster", "tempering")
MOST_WORK = 1e11  # cycles, after which a run gives up: about 20 seconds on two cores
# Chains that agree go on for smaller errors: this many autocorrelation times, or this many cycles.
_AMPLE_TIMES, _SPARE_WORK = 500, 6e9
_FIRST_STEPS = 32
_MOST_RECORDS = 2048  # for each chain: a longer run records only some of its steps
_MOST_FIXED_RECORDS = 2**21  # or this many for all chains and rungs, if its length was given
_MOST_SINGLE_STEPS = 1024  # before "auto" turns to tempering
_MOST_TRADED_DEGREE = 6  # with more neighbours, the spins on which two states differ all connect


@dataclass(frozen=True)
class Request:
    problem: Problem
    temperatures: np.ndarray  # distinct and rising
    rng: np.random.Generator
    n_chains: int = 32  # a multiple of 4
    lengths: tuple[int, int] | None = None  # steps to discard and to measure, if they are fixed
    wants_precision: bool = True  # or else equilibrium is enough


@dataclass(frozen=True)
class Equilibrium:
    """The last stretch of a run. `series` and `mixing` are those of `rungs`."""

    method: str
    ensemble: Ensemble
    rungs: np.ndarray
    series: Series
    every: int  # steps between records
    mixing: Mixing

    @property
    def n_steps(self) -> int:
        return self.series.excess_energy.shape[2] * self.every


def equilibrate(request: Request, method: str = "auto") -> Equilibrium:
    problem, temperatures = request.problem, request.temperatures
    cold = low_state(problem, request.rng)
    if method == "auto" and problem.unfrustrated_state is not None:
        method = "cluster"
    if method != "tempering":
        moves = Moves(clusters_below=np.inf if method == "cluster" else 0)
        ensemble = _hot_and_cold(request, temperatures, cold, moves)
        if method != "auto":
            return measure(request, ensemble, method)
        found = measure(request, ensemble, "single", patience=_MOST_SINGLE_STEPS)
        if found.mixing.agree.all():
            return found
        if _least_ladder_work(request) > MOST_WORK:
            return found if request.lengths else measure(request, ensemble, "single")
    return measure(request, _tempering(request, cold), "tempering")


def equilibrate_ladder(request: Request) -> Equilibrium:
    """Every rung of a ladder between the temperatures, of which the last may be infinite."""
    ensemble = _tempering(request, low_state(request.problem, request.rng))
    return measure(replace(request, temperatures=ensemble.temperatures), ensemble, "tempering")


def follow_dynamics(request: Request, spins: np.ndarray, dynamics: str, order: str) -> Equilibrium:
    """Plain sweeps from the rows of `spins`, which repeat if there are more chains."""
    problem, reference = request.problem, spins[0]

    def follow(spins: np.ndarray, dynamics: str) -> Equilibrium:
        moves = Moves(sweeps=(dynamics,), order=order)
        ensemble = Ensemble(problem, request.temperatures, spins, reference, moves, request.rng)
        return measure(request, ensemble, "single")

    found = follow(np.resize(spins, (1, request.n_chains, problem.n_spins)), dynamics)
    if (dynamics, order) == ("metropolis", "sequential"):
        # Where flips are free, as on a ring, all chains may keep to one part of the states.
        witness = follow(found.ensemble.states(found.rungs), "gibbs")
        found.mixing.agree[:] &= have_same_means(found.series, witness.series)
    return found


def measure(
    request: Request, ensemble: Ensemble, method: str, patience: float = np.inf
) -> Equilibrium:
    """Run in stretches of doubling length, each of which makes a burn-in of all before it.

    Chains that still disagree after a stretch of `patience` steps are given up.
    """
    rungs = np.searchsorted(ensemble.temperatures, request.temperatures)

    def stretch(n_records: int, every: int) -> Equilibrium:
        series = ensemble.run(n_records, every).of_rungs(rungs)
        is_symmetric = not request.problem.field.any()
        mixing = mixing_of(series, every, ensemble.n_stuck(rungs), is_symmetric=is_symmetric)
        return Equilibrium(method, ensemble, rungs, series, every, mixing)

    if request.lengths:
        n_burn_in, n_steps = request.lengths
        ensemble.run(min(1, n_burn_in), max(1, n_burn_in))
        n_replicas = len(ensemble.temperatures) * request.n_chains
        every = -(-n_steps // max(_MOST_RECORDS, _MOST_FIXED_RECORDS // n_replicas))
        return stretch(n_steps // every, every)

    ensemble.run(1, _FIRST_STEPS)
    n_steps, n_made = _FIRST_STEPS, _FIRST_STEPS
    while True:
        every = -(-n_steps // _MOST_RECORDS)
        found = stretch(n_steps // every, every)
        n_made += n_steps
        if found.mixing.agree.all():
            ample = min(_AMPLE_TIMES * found.mixing.times.max(), _SPARE_WORK / ensemble.step_work)
            if not request.wants_precision or ample < 1.5 * n_steps:
                return found
            n_steps = int(ample)
        elif n_steps >= patience or 2 * n_made * ensemble.step_work > MOST_WORK:
            return found
        else:
            n_steps = n_made


def _hot_and_cold(
    request: Request, temperatures: np.ndarray, cold: np.ndarray, moves: Moves
) -> Ensemble:
    """Half the chains start at random and half from `cold`, so they near equilibrium from both
    sides. A part of the model that feels no field starts from either of its mirror images."""
    problem, rng, shape = request.problem, request.rng, (len(temperatures), request.n_chains)
    what = f"n_chains={shape[1]} at {shape[0]} temperatures, with {problem.n_spins} spins,"
    check_memory(4 * shape[0] * shape[1] * problem.n_spins, what)
    spins = random_spins(rng, shape[0] * shape[1], problem.n_spins, "n_chains").reshape(*shape, -1)
    n_parts, parts = connected_components(problem.couplings, directed=False)
    signs = random_spins(rng, shape[1] // 2, n_parts, "n_chains")
    signs[:, parts[problem.field != 0]] = 1
    spins[:, begins_cold(shape[1])] = signs[:, parts] * cold
    return Ensemble(problem, temperatures, spins, cold, moves, rng)


def _scouted_temperatures(request: Request) -> np.ndarray:
    """A coarse ladder, up to where even the dearest flip is easy."""
    lowest, top = request.temperatures[0], cost_range(request.problem)[1]
    finite = request.temperatures[np.isfinite(request.temperatures)]
    top = max(top, finite[-1])
    count = int(np.clip((np.log(top) - np.log(lowest)) / np.log(1.25), 1, 40)) + 1
    grid = np.r_[lowest, np.geomspace(lowest, top, count)[1:-1], top]
    return np.union1d(grid, request.temperatures[-1])


def _least_ladder_work(request: Request) -> float:
    """Of a short run on a typical ladder, whose rungs grow as the root of the number of spins."""
    rungs = np.ones(20 + int(np.sqrt(request.problem.n_spins) / 2))
    return 8 * _FIRST_STEPS * Moves().work(request.problem, rungs, request.n_chains)


def _tempering(request: Request, cold: np.ndarray) -> Ensemble:
    """A ladder through the temperatures asked for, and up to one where single flips mix fast."""
    problem, grid = request.problem, _scouted_temperatures(request)
    scouts = _hot_and_cold(request, grid, cold, Moves())
    scouting = replace(request, temperatures=grid, lengths=(_FIRST_STEPS, 2 * _FIRST_STEPS))
    found = measure(scouting, scouts, "single")
    slow = np.flatnonzero(~found.mixing.agree)
    top = grid[min(slow[-1] + 1, np.isfinite(grid).sum() - 1)] if slow.size else grid[0]
    kept = np.union1d(request.temperatures, max(top, request.temperatures[-1]))

    if problem.unfrustrated_state is not None:
        moves = Moves(clusters_below=top, exchange=True)
    elif problem.couplings.nnz <= _MOST_TRADED_DEGREE * problem.n_spins:
        moves = Moves(trades_below=top, exchange=True)
    else:
        moves = Moves(exchange=True)

    def respaced(old: Ensemble, series: Series) -> Ensemble:
        ladder = spaced_ladder(old.temperatures, series.excess_energy.mean(axis=(1, 2)), kept)
        what = f"n_chains={request.n_chains} on a ladder of {len(ladder)} temperatures"
        check_memory(4 * len(ladder) * request.n_chains * problem.n_spins, what)
        spins = old.states(nearest_rungs(ladder, old.temperatures))
        return Ensemble(problem, ladder, spins, cold, moves, request.rng)

    ensemble = respaced(scouts, found.series)
    for _ in range(2):
        n_steps = int(np.clip(_SPARE_WORK / 12 / ensemble.step_work, 8, 128))
        ensemble.run(1, n_steps)
        ensemble = respaced(ensemble, ensemble.run(n_steps))
    return ensemble
