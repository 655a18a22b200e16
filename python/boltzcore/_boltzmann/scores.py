"""Scores of rows that need no partition function. Hidden units are summed out."""

from typing import Any

import numpy as np
from scipy.special import log_softmax, logsumexp
from sklearn.exceptions import ConvergenceWarning

from .._engine.estimates import FEWEST_RUNS
from .._warnings import warn
from . import phases
from .graph import Graph, new_seed, warming_up

MOST_ENUMERATED = 8  # hidden units; more are sampled
N_CHAINS, N_SWEEPS, N_TEMPERATURES = 64, 20, 200  # of the hidden units, for each row


def pseudo_likelihood(graph: Graph, rows: Any, rng: np.random.Generator) -> np.ndarray:
    """For each row, the sum over its sites of ``log p(site | the other visible sites)``."""
    sites, scores = graph.sites, np.empty(rows.shape[0])
    copies = 2**sites.n_hidden if sites.n_hidden <= MOST_ENUMERATED else N_CHAINS
    for part in graph.slices(len(scores), copies):
        states = graph.sites.states(rows[part])
        codes = states.codes()
        if sites.n_hidden:
            logs = _with_hidden_units(graph, codes, rng)
        else:
            logs = sites.log_probabilities(graph.inputs(states), codes)
        scores[part] = logs.sum(axis=1)
    return scores


def _with_hidden_units(graph: Graph, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The odds of a visible unit's flip are their mean over the hidden states, given the row."""
    n_rows, k, n_hidden = len(codes), graph.sites.n_visible, graph.sites.n_hidden
    if n_hidden <= MOST_ENUMERATED:
        whole = codes.repeat(2**n_hidden, axis=0)
        whole[:, k:] = np.tile(phases.all_states(n_hidden), (n_rows, 1))
        states = graph.sites.states(whole)
        log_shares = log_softmax(graph.log_weights(whole).reshape(n_rows, -1, 1), axis=1)
    else:
        states, log_shares = graph.sites.states(codes.repeat(N_CHAINS, axis=0)), -np.log(N_CHAINS)
        graph.sweep(states, warming_up(N_SWEEPS), new_seed(rng), free=graph.sites.is_hidden)
    inputs = graph.inputs(states)[:, :k].reshape(n_rows, -1, k)
    log_odds = logsumexp(log_shares + (1 - 2 * codes[:, None, :k]) * inputs, axis=1)
    return -np.logaddexp(0, log_odds)


def annealed_marginals(graph: Graph, rows: Any, rng: np.random.Generator) -> np.ndarray:
    """Each row's log weight, summed over the hidden units by annealed importance sampling."""
    sites, betas = graph.sites, np.linspace(0, 1, N_TEMPERATURES)
    scores, n_doubtful = np.empty(rows.shape[0]), 0
    for part in graph.slices(len(scores), N_CHAINS):
        codes = graph.sites.states(rows[part]).codes()
        chains = graph.sites.states(codes.repeat(N_CHAINS, axis=0))
        ratios = graph.sweep(chains, betas, new_seed(rng), free=sites.is_hidden, weighs=True)
        totals = logsumexp(ratios.reshape(-1, N_CHAINS), axis=1)
        squares = logsumexp(2 * ratios.reshape(-1, N_CHAINS), axis=1)
        n_doubtful += np.sum(2 * totals - squares < np.log(FEWEST_RUNS))
        scores[part] = totals - np.log(N_CHAINS) + np.sum(codes * graph.base, axis=1, dtype=float)
    if n_doubtful:
        warn(
            f"The scores of {n_doubtful} of the {len(scores)} rows may be too low: their sums over "
            "the hidden units rest on a few runs. Fit with a higher weight_decay.",
            ConvergenceWarning,
        )
    return scores + sites.log_partition(graph.base[sites.is_hidden])
