"""The search for ground states: a population of low states, and moves that compete to better it."""

from collections.abc import Callable
from functools import partial
from time import perf_counter

import numpy as np

from .._progress import report
from .blocks import Blocks
from .elimination import Elimination
from .engine import MOST_ENUMERATED, all_states, draw_seed, random_spins
from .population import Population
from .problem import Problem
from .results import Annealed
from .schedules import default_schedule

_MOST_RESULTS = 16
_N_TURNS = 80  # the time is cut into this many turns, each of which goes to one move
_FEWEST_SWEEPS = 300  # that a turn should have time for; a large problem gets fewer turns
_CYCLES_PER_SECOND = 3e9  # only to divide the time; the clock has the last word
# States must differ by this share of the first population's spread. It falls to 0 by the deadline.
_APART = 0.45
_N_LEVELS = 500  # of a schedule
_N_MERGED = 8  # states at a time
_TENURES = (4, 10, 25, 60)  # steps for which a tabu search bars a flipped spin, on average

Move = Callable[[Population, float], np.ndarray]  # makes children in so many seconds


def minimize(problem: Problem, deadline: float, rng: np.random.Generator) -> Annealed:
    quarter = deadline - 0.75 * (deadline - perf_counter())
    finishing = 40 * problem.sweep_work / _CYCLES_PER_SECOND
    elimination = Elimination(problem, lambda _: perf_counter() < quarter, rng)
    return _solved(problem, elimination, lambda core: _Search(core, rng).run(deadline - finishing))


def low_state(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """From a short search that never looks at the clock, so that a seed repeats it."""
    if problem.unfrustrated_state is not None:
        return problem.unfrustrated_state

    def search(core: Problem) -> np.ndarray:
        spins = random_spins(rng, 16, core.n_spins, "n_reads")
        core.advance(spins, default_schedule(core, 256), 256, rng=rng)
        return _with_guesses(core, spins)

    elimination = Elimination(problem, lambda n_rounds: n_rounds < 64, rng)
    return _solved(problem, elimination, search).states[0]


def _solved(
    problem: Problem, elimination: Elimination, search: Callable[[Problem], np.ndarray]
) -> Annealed:
    """`search` gives states of what the elimination leaves, lowest first, if that is not easy."""
    core = elimination.problem
    if core.n_spins <= MOST_ENUMERATED:
        states = _lowest(core, all_states(core.n_spins), _MOST_RESULTS)
    elif core.unfrustrated_state is not None:
        states = core.unfrustrated_state[None]
    else:
        states = search(core)[:_MOST_RESULTS]
    states = elimination.expand(states)
    problem.descend(states)
    firsts = {state.tobytes(): k for k, state in reversed(list(enumerate(states)))}
    return problem.ranked(states[sorted(firsts.values())])


def _with_guesses(problem: Problem, annealed: np.ndarray) -> np.ndarray:
    """The lowest of these states and a few obvious ones: annealing prefers a wide valley to a deep
    one, which may lie where all spins agree, follow the field, or mirror its own result."""
    up = np.ones(problem.n_spins, np.int8)
    guesses = up[None]
    if problem.field.any():
        mirror = -_lowest(problem, annealed, 1)[0]
        guesses = np.stack([up, -up, np.where(problem.field < 0, -up, up), mirror])
    problem.descend(guesses)
    return _lowest(problem, np.concatenate([annealed, guesses]), len(annealed))


class _Search:
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng
        self.n_reads = 16 * max(2, problem.n_threads)
        self.schedule = default_schedule(problem, _N_LEVELS)

    def run(self, deadline: float) -> np.ndarray:
        """The last population. No move suits every problem, so each is tried once, and then gets
        turns in proportion to what it has lately gained."""
        span = max(deadline - perf_counter(), 1e-9)
        shortest = _FEWEST_SWEEPS * self.problem.sweep_work / _CYCLES_PER_SECOND
        turn = min(max(span / _N_TURNS, shortest), span / 8)
        annealed = self.annealed(self.problem, max(turn, span / 12))
        population = Population(self.problem, _with_guesses(self.problem, annealed))
        moves: list[Move] = [self.merged, self.reheated, self.renewed]
        if self.problem.n_spins**2 < 0.1 * turn * _CYCLES_PER_SECOND:  # a step reads every spin
            tenures = sorted({min(tenure, self.problem.n_spins // 4) for tenure in _TENURES})
            moves += [partial(self.walked, tenure) for tenure in tenures]

        untried, gains, overrun = list(range(len(moves))), np.zeros(len(moves)), 0.0
        while (left := deadline - overrun - (began := perf_counter())) > turn / 4:
            shares = 0.05 + gains / (gains.sum() + 1e-300)
            k = untried.pop(0) if untried else self.rng.choice(len(moves), p=shares / shares.sum())
            if left < 2 * turn:
                k = 0  # the last turns gather what the population has found
            seconds = min(turn, left)
            children = moves[k](population, seconds)
            gain = population.admit(children, _APART * population.first_spread * left / span)
            overrun = max(overrun / 2, perf_counter() - began - seconds)
            gains[k] = gains[k] / 2 + gain
            gains *= 0.9
            report(1 - left / span)
        return population.states

    def annealed(self, problem: Problem, seconds: float) -> np.ndarray:
        spins = random_spins(self.rng, self.n_reads, problem.n_spins, "n_reads")
        problem.advance(
            spins, default_schedule(problem, _N_LEVELS), 1, seconds=seconds, rng=self.rng
        )
        return spins

    def reheated(self, population: Population, seconds: float) -> np.ndarray:
        """Crossed states, annealed from where they still remember their parents."""
        children = population.crossed(self.n_reads, self.rng)
        first = int(self.rng.uniform(0.3, 0.55) * _N_LEVELS)
        self.problem.advance(children, self.schedule[first:], 1, seconds=seconds, rng=self.rng)
        return children

    def walked(self, tenure: int, population: Population, seconds: float) -> np.ndarray:
        """Crossed states after tabu search, which climbs over penalties that stop annealing."""
        n_threads = self.problem.n_threads
        children = population.crossed(n_threads * int(4 + 4 * seconds), self.rng)
        self.problem.graph.tabu_search(
            children,
            [tenure] * len(children),
            seconds=seconds,
            seed=draw_seed(self.rng),
            n_threads=n_threads,
        )
        return children

    def merged(self, population: Population, seconds: float) -> np.ndarray:
        """Mixtures of the lowest state and a few others."""
        others = 1 + self.rng.permutation(len(population.states) - 1)[: _N_MERGED - 1]
        return self.mixtures(population.states[np.r_[0, others]], perf_counter() + seconds)

    def renewed(self, population: Population, seconds: float) -> np.ndarray:
        """States annealed afresh, which bring what the population has lost, and their mixtures."""
        deadline = perf_counter() + seconds
        fresh = _lowest(self.problem, self.annealed(self.problem, seconds / 2), 2 * _N_MERGED)
        mixtures = self.mixtures(np.concatenate([population.states[:1], fresh]), deadline)
        return np.concatenate([fresh, mixtures])

    def mixtures(self, states: np.ndarray, deadline: float) -> np.ndarray:
        """Anneals the blocks on which `states` agree, then those of the best results, and so on."""
        problem = self.problem
        levels: list[Blocks] = []
        while (left := deadline - perf_counter()) > 0:
            blocks = Blocks(problem, states)
            if blocks.problem.n_spins > 0.85 * problem.n_spins and levels:
                break
            levels.append(blocks)
            problem = blocks.problem
            enough = 3 * _FEWEST_SWEEPS * problem.sweep_work / _CYCLES_PER_SECOND
            found = self.annealed(problem, min(left / 2, enough))
            states = _lowest(problem, np.concatenate([found, blocks.parents]), _N_MERGED)
        for blocks in reversed(levels):
            states = blocks.expand(states)
        self.problem.descend(states)
        return states


def _lowest(problem: Problem, states: np.ndarray, count: int) -> np.ndarray:
    return problem.ranked(states).states[:count]
