"""Small fully connected models solved by enumeration, in plain NumPy.

A model is its `Sites` and its parameters over units, of which a binary site has one.
"""

import itertools

import numpy as np
from scipy.special import logsumexp, softmax

from boltzcore._boltzmann.graph import Graph, Parameters


def random_parameters(sites, seed=0, scale=1.0):
    rng, n = np.random.default_rng(seed), sites.n_units
    owners = np.arange(n) // max(1, sites.n_states)
    upper = rng.normal(0, scale, (n, n)) * (owners[:, None] < owners)
    return Parameters((upper + upper.T).astype("f").astype(float), rng.normal(size=n).astype("f"))


def graph_of(sites, parameters, n_threads=2):
    base = np.random.default_rng(1).normal(size=sites.n_units)
    return Graph(sites, parameters, base, n_threads)


def all_codes(sites):
    return np.array(list(itertools.product(range(sites.n_values), repeat=sites.n_sites)))


def index_of(sites, codes):
    """The position of each row in `all_codes`."""
    return np.ravel_multi_index(np.transpose(codes), (sites.n_values,) * codes.shape[1])


def units_of(sites, codes):
    if sites.are_binary:
        return np.asarray(codes, float)
    return np.eye(sites.n_states)[codes].reshape(len(codes), -1)


def log_weights(sites, parameters, codes):
    x = units_of(sites, codes)
    return np.sum(x @ parameters.couplings * x, axis=1) / 2 + x @ parameters.fields


def law(sites, parameters):
    return softmax(log_weights(sites, parameters, all_codes(sites)))


def log_partition(sites, parameters):
    return logsumexp(log_weights(sites, parameters, all_codes(sites)))


def log_likelihood(sites, parameters, rows):
    """Of rows of the visible sites."""
    p = law(sites, parameters).reshape(-1, 2**sites.n_hidden).sum(axis=1)
    return np.log(p[index_of(sites, rows)])


def pseudo_likelihood(sites, parameters, rows):
    total = 0
    for site in range(sites.n_visible):
        is_site = np.arange(sites.n_visible) == site
        others = [np.where(is_site, value, rows) for value in range(sites.n_values)]
        rivals = logsumexp([log_likelihood(sites, parameters, x) for x in others], axis=0)
        total += log_likelihood(sites, parameters, rows) - rivals
    return total
