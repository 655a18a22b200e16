"""The partition function of a fully connected model."""

from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.utils import gen_batches

from .._engine.estimates import LogPartition, checked, cross_checked, log_mean
from .._memory import check_memory
from . import sampling
from .graph import Graph, new_seed

# Base-2 logarithms of a number of states. A core sums about 2**23 a second.
QUICK_STATES, MOST_STATES = 22, 32


def log2_states(graph: Graph) -> float:
    return graph.sites.n_sites * np.log2(graph.sites.n_values)


def check_enumerable(graph: Graph) -> None:
    if (size := log2_states(graph)) > MOST_STATES:
        raise ValueError(
            f"method='exact' would sum 2**{size:.0f} states, and the limit is 2**{MOST_STATES}. "
            "Use method='ais'"
        )


def enumerated(graph: Graph) -> float:
    check_enumerable(graph)
    n_sites, n_values = graph.sites.n_sites, graph.sites.n_values
    places, parts = n_values ** np.arange(n_sites), gen_batches(n_values**n_sites, 2**16)
    codes = (np.arange(part.start, part.stop)[:, None] // places % n_values for part in parts)
    return float(logsumexp([logsumexp(graph.log_weights(x)) for x in codes]))


def estimated(
    graph: Graph,
    method: str,
    starts: Any,
    n_runs: int,
    n_temperatures: int,
    rng: np.random.Generator,
) -> LogPartition:
    """`starts` are rows that are typical of the model, from which "auto" checks itself."""
    check_memory(16 * n_temperatures, f"n_temperatures={n_temperatures}")
    check_memory((16 * graph.sites.n_sites + 100) * n_runs, f"n_runs={n_runs}")
    if method == "reverse_ais":
        return checked(anneal(graph, starts, n_runs, n_temperatures, rng), n_runs)
    found = anneal(graph, None, n_runs, n_temperatures, rng)
    if method == "ais":
        return checked(found, n_runs)
    reverse = found if starts is None else anneal(graph, starts, n_runs, n_temperatures, rng)
    return cross_checked(found, reverse, sampling.heaviest_state(graph, starts, rng)[1], n_runs)


def anneal(
    graph: Graph, starts: Any, n_runs: int, n_temperatures: int, rng: np.random.Generator
) -> LogPartition:
    """From the base, or in reverse from some of the rows `starts`."""
    betas, sign = np.linspace(0, 1, n_temperatures), 1
    codes = np.zeros((n_runs, graph.sites.n_sites), np.int16)
    if starts is not None:
        rows = starts[np.resize(rng.permutation(starts.shape[0]), n_runs)]
        codes, betas, sign = (
            sampling.swept(graph, rows, sampling.N_SETTLING_SWEEPS, rng),
            1 - betas,
            -1,
        )
    ratio = log_mean(graph.sweep(graph.sites.states(codes), betas, new_seed(rng), weighs=True))
    return ratio._replace(value=graph.sites.log_partition(graph.base) + sign * ratio.value)
