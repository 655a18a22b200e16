"""New samples of a fully connected model, and the means of sites that rows lack."""

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._engine import mixing
from .._warnings import warn
from .graph import Graph, new_seed, warming_up

N_SWEEPS = 1000  # the default of `sample`, with which a fit checks its model
STUCK_REMEDY = "Raise n_sweeps, or fit with a higher weight_decay."


def draw(graph: Graph, n_samples: int, n_sweeps: int, rng: np.random.Generator) -> np.ndarray:
    """The codes of independent chains, annealed from the base."""
    codes = np.zeros((n_samples, graph.sites.n_sites), np.int16)
    betas = warming_up(n_sweeps) if n_sweeps > 1 else np.array([0.0, 1.0])
    for part in graph.slices(n_samples):
        codes[part] = swept(graph, codes[part], betas, rng)
    return codes


def swept(graph: Graph, rows: np.ndarray, betas: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    chains = graph.states(rows)
    graph.sweep(chains, betas, new_seed(rng))
    return chains.codes()


def from_rows(
    graph: Graph, rows: np.ndarray, n_sweeps: int, rng: np.random.Generator
) -> np.ndarray:
    """The ends of chains that start from these rows of the visible sites."""
    chains, sites = graph.states(rows), graph.sites
    if sites.n_hidden:
        is_hidden = np.arange(sites.n_sites) >= sites.n_visible
        graph.sweep(chains, warming_up(20), new_seed(rng), free=is_hidden)
    graph.sweep(chains, np.ones(n_sweeps), new_seed(rng))
    return chains.codes()


def memory(graph: Graph, codes: np.ndarray, n_sweeps: int, rng: np.random.Generator) -> float:
    """How well chains remember these states after their sweeps."""
    ends = swept(graph, codes, np.ones(n_sweeps), rng)
    return mixing.memory(*(graph.sites.active(x).toarray() for x in (codes, ends)))


def check_mixing(graph: Graph, codes: np.ndarray, n_sweeps: int, rng: np.random.Generator) -> None:
    codes, n_more = codes[: mixing.N_CHAINS], n_sweeps // 2 + 1
    if len(codes) < mixing.FEWEST_CHAINS:
        return
    if memory(graph, codes, n_more, rng) > mixing.limit(len(codes)):
        warn(
            "The samples may come in the wrong proportions: their chains remember their place "
            f"after {n_more} more sweeps. {STUCK_REMEDY}",
            ConvergenceWarning,
        )


def conditional_means(
    graph: Graph,
    rows: np.ndarray,
    free: np.ndarray,
    n_chains: int,
    n_sweeps: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """For a slice of rows, the mean of each free unit given the sites that are not free."""
    chains = graph.states(rows.repeat(n_chains, axis=0))
    graph.sweep(chains, warming_up(n_sweeps), new_seed(rng), free=free.repeat(n_chains, axis=0))
    conditionals = graph.sites.probabilities(graph.inputs(chains))  # they vary less than states do
    return conditionals.reshape(len(rows), n_chains, -1).mean(axis=1)
