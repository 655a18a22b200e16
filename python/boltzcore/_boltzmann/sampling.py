"""New samples of a fully connected model, and the means of sites that rows lack."""

from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

from .._engine import mixing
from .._warnings import warn
from .graph import Graph, new_seed, warming_up

N_SWEEPS = 1000  # the default of `sample`, with which a fit checks its model
N_SETTLING_SWEEPS = 20  # of chains that start from rows
MOST_MISSED = 3.0  # the logarithm of one state's weight over all that annealing found
STUCK_REMEDY = "Raise n_sweeps, or fit with a higher weight_decay."


def draw(
    graph: Graph, n_samples: int, n_sweeps: int, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """The codes of independent chains, annealed from the base, and the log Z that they found."""
    codes, log_ratios = np.zeros((n_samples, graph.sites.n_sites), np.int16), np.empty(n_samples)
    betas = warming_up(max(2, n_sweeps))
    for part in graph.slices(n_samples):
        chains = graph.sites.states(codes[part])
        log_ratios[part] = graph.sweep(chains, betas, new_seed(rng), weighs=True)
        codes[part] = chains.codes()
    return codes, graph.sites.log_partition(graph.base) + logsumexp(log_ratios) - np.log(n_samples)


def from_rows(
    graph: Graph, rows: np.ndarray, n_sweeps: int, rng: np.random.Generator
) -> np.ndarray:
    """The ends of chains that start from these rows of the visible sites."""
    chains, sites = graph.sites.states(rows), graph.sites
    if sites.n_hidden:
        is_hidden = np.arange(sites.n_sites) >= sites.n_visible
        graph.sweep(chains, warming_up(20), new_seed(rng), free=is_hidden)
    graph.sweep(chains, np.ones(n_sweeps), new_seed(rng))
    return chains.codes()


def memory(graph: Graph, codes: np.ndarray, n_sweeps: int, rng: np.random.Generator) -> float:
    """How well chains remember these states after their sweeps."""
    chains = graph.sites.states(codes)
    graph.sweep(chains, np.ones(n_sweeps), new_seed(rng))
    return mixing.memory(*(graph.sites.active(x).toarray() for x in (codes, chains.codes())))


def heaviest_state(graph: Graph, starts: Any, rng: np.random.Generator) -> float:
    """A lower bound on log Z. It finds a narrow mode that annealing passes by, from chains that
    start with every site in the same state, and at the rows `starts`."""
    sites = graph.sites
    uniform = np.arange(min(sites.n_values, 100), dtype=np.int16)[:, None].repeat(sites.n_sites, 1)
    groups = [uniform] if starts is None else [uniform, starts[: mixing.N_CHAINS]]
    ends = (from_rows(graph, rows, N_SETTLING_SWEEPS, rng) for rows in groups)
    return float(max(graph.log_weights(codes).max() for codes in ends))


def check_samples(
    graph: Graph,
    codes: np.ndarray,
    log_z: float,
    starts: Any,
    n_sweeps: int,
    rng: np.random.Generator,
) -> None:
    """Warn if the chains of `draw` may not stand for the model."""
    codes, n_more = codes[: mixing.N_CHAINS], n_sweeps // 2 + 1
    if len(codes) < mixing.FEWEST_CHAINS:  # too few to tell, so others stand in
        codes, log_z = draw(graph, mixing.FEWEST_CHAINS, n_sweeps, rng)
    if (missed := heaviest_state(graph, starts, rng) - log_z) > MOST_MISSED:
        warn(missed_mode(missed), ConvergenceWarning)
    elif memory(graph, codes, n_more, rng) > mixing.limit(len(codes)):
        warn(
            "The samples may come in the wrong proportions: their chains remember their place "
            f"after {n_more} more sweeps. {STUCK_REMEDY}",
            ConvergenceWarning,
        )


def missed_mode(missed: float) -> str:
    return (
        f"The model has a mode that its samples miss: one state has e^{missed:.0f} times the mass "
        "that their chains found. Raise n_sweeps, or fit by chains with a higher weight_decay."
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
    chains = graph.sites.states(rows.repeat(n_chains, axis=0))
    graph.sweep(chains, warming_up(n_sweeps), new_seed(rng), free=free.repeat(n_chains, axis=0))
    conditionals = graph.sites.probabilities(graph.inputs(chains))  # they vary less than states do
    return conditionals.reshape(len(rows), n_chains, -1).mean(axis=1)
