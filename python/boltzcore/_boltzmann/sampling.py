"""New samples of a fully connected model, and the means of sites that rows lack.

Chains are annealed from the base over the first half of their sweeps. They are then resampled by
their importance weights, which gives each mode its share even if no chain can cross to another.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning

from .._data.weights import resample
from .._engine import mixing
from .._warnings import warn
from .graph import Graph, new_seed, warming_up
from .sites import Sites

N_SWEEPS = 1000  # the default of `sample`, with which a fit checks its model
N_SETTLING_SWEEPS = 20  # of chains that start from rows
LEAST_EFFECTIVE_SHARE = 0.1  # of chains that are resampled: fewer would leave too few ancestors
MOST_MISSED = 3.0  # the logarithm of one state's weight over all that annealing found
STUCK_REMEDY = "Raise n_sweeps, or fit by chains with a higher weight_decay."


class Annealed(NamedTuple):
    """Of one group of chains, or in arrays over several."""

    codes: np.ndarray
    log_z: Any  # the mass that they found
    is_weighted: Any  # whether they were resampled


def anneal(
    graph: Graph,
    rows: np.ndarray,
    free: np.ndarray | None,
    n_chains: int,
    n_sweeps: int,
    rng: np.random.Generator,
) -> Annealed:
    """A group of chains for each row of codes, over the sites that are `free` in it, or all."""
    sites, betas = graph.sites, warming_up(max(2, n_sweeps))
    marks, middle = None if free is None else free.repeat(n_chains, axis=0), len(betas) // 2
    chains = sites.states(rows.repeat(n_chains, axis=0))
    ratios = graph.sweep(chains, betas[: middle + 1], new_seed(rng), free=marks, weighs=True)
    ratios = ratios.reshape(-1, n_chains)
    shares = softmax(ratios, axis=1)
    is_weighted = n_chains * np.sum(shares**2, axis=1) < 1 / LEAST_EFFECTIVE_SHARE
    ancestors = np.arange(ratios.size).reshape(ratios.shape)
    for group in np.flatnonzero(is_weighted):
        ancestors[group] = ancestors[group, rng.permutation(resample(shares[group], n_chains, rng))]
    chains = chains.subset(ancestors.ravel())
    graph.sweep(chains, betas[middle + 1 :], new_seed(rng), free=marks)
    # The base's own mass is any row's weight over the probability of its free sites.
    logs = sites.log_probabilities(np.tile(graph.base.astype(float), (len(rows), 1)), rows)
    base = sites.active(rows) @ graph.base - np.sum(logs if free is None else logs * free, axis=1)
    return Annealed(
        chains.codes(), base + logsumexp(ratios, axis=1) - np.log(n_chains), is_weighted
    )


def draw(graph: Graph, n_samples: int, n_sweeps: int, rng: np.random.Generator) -> Annealed:
    """At least `mixing.FEWEST_CHAINS` run, so that there are some to weigh."""
    n_chains, start = max(n_samples, mixing.FEWEST_CHAINS), np.zeros((1, graph.sites.n_sites), int)
    n_groups = -(-n_chains // 4096)
    size = -(-n_chains // n_groups)
    groups = [anneal(graph, start, None, size, n_sweeps, rng) for _ in range(n_groups)]
    codes, log_z, is_weighted = map(np.concatenate, zip(*groups, strict=True))
    return Annealed(codes[:n_chains], logsumexp(log_z) - np.log(n_groups), is_weighted.all())


def check_samples(
    graph: Graph, drawn: Annealed, starts: Any, n_sweeps: int, rng: np.random.Generator
) -> None:
    """Warn if the chains of `draw` may not stand for the model."""
    codes, n_more = drawn.codes[: mixing.N_CHAINS], n_sweeps // 2 + 1
    if (missed := heaviest_state(graph, starts, rng)[1] - drawn.log_z) > MOST_MISSED:
        warn(missed_mode(missed), ConvergenceWarning)
    elif not drawn.is_weighted and are_stuck(graph.sites, codes, swept(graph, codes, n_more, rng)):
        warn(
            "The samples may come in the wrong proportions: their chains remember their place "
            f"after {n_more} more sweeps. {STUCK_REMEDY}",
            ConvergenceWarning,
        )


def missed_mode(missed: float) -> str:
    return (
        f"The model has a mode that its samples miss: one state has e^{missed:.0f} times the mass "
        f"that their chains found. {STUCK_REMEDY}"
    )


def swept(
    graph: Graph,
    rows: Any,
    n_sweeps: int,
    rng: np.random.Generator,
    free: np.ndarray | None = None,
) -> np.ndarray:
    """The ends of chains that start from these rows. Hidden sites that those lack are drawn."""
    chains, sites = graph.sites.states(rows), graph.sites
    if rows.shape[1] < sites.n_sites:
        graph.sweep(chains, warming_up(N_SETTLING_SWEEPS), new_seed(rng), free=sites.is_hidden)
    graph.sweep(chains, np.ones(n_sweeps), new_seed(rng), free=free)
    return chains.codes()


def memory(sites: Sites, before: np.ndarray, after: np.ndarray) -> float:
    """How well the first chains remember their earlier states."""
    return mixing.memory(*(sites.active(x[: mixing.N_CHAINS]).toarray() for x in (before, after)))


def are_stuck(sites: Sites, before: np.ndarray, after: np.ndarray) -> bool:
    return memory(sites, before, after) > mixing.limit(len(before))


def heaviest_state(graph: Graph, starts: Any, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """A state and its log weight, which is a lower bound on log Z. It finds a narrow mode that
    annealing passes by, from chains that start at uniform rows and at any rows `starts`."""
    uniform = graph.sites.uniform_rows()
    groups = [uniform] if starts is None else [uniform, starts[: mixing.N_CHAINS]]
    ends = np.vstack([uniform, *(swept(graph, rows, N_SETTLING_SWEEPS, rng) for rows in groups)])
    log_weights = graph.log_weights(ends)
    return ends[log_weights.argmax()], float(log_weights.max())


def conditional_means(
    graph: Graph,
    rows: np.ndarray,
    free: np.ndarray,
    n_chains: int,
    n_sweeps: int,
    rng: np.random.Generator,
) -> Iterator[tuple[slice, np.ndarray]]:
    """Slice by slice of the rows, the mean of each free unit given the sites that are not free."""
    sites, uniform, n_doubtful = graph.sites, graph.sites.uniform_rows(), 0
    for part in graph.slices(len(rows), n_chains):
        found = anneal(graph, rows[part], free[part], n_chains, n_sweeps, rng)
        marks = free[part].repeat(len(uniform), axis=0)
        starts = np.where(free[part, None], uniform, rows[part, None]).reshape(marks.shape)
        ends = swept(graph, starts, N_SETTLING_SWEEPS, rng, marks)
        heaviest = graph.log_weights(ends).reshape(-1, len(uniform)).max(axis=1)
        n_doubtful += np.sum(~found.is_weighted | (heaviest > found.log_z + MOST_MISSED))
        conditionals = sites.probabilities(graph.inputs(sites.states(found.codes)))
        yield part, conditionals.reshape(len(heaviest), n_chains, -1).mean(axis=1)
    if n_doubtful:
        warn(
            f"The imputations of {n_doubtful} rows are doubtful: their chains may have missed a "
            f"mode, or given it the wrong weight. {STUCK_REMEDY}",
            ConvergenceWarning,
        )
