"""The partition function: by enumeration, or by annealed importance sampling."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from .. import _core
from .._checks import check_choice
from .examples import Examples
from .network import Network

# The base-2 logarithm of (states of one layer) x (units of the other). A core does 2**30 a second.
QUICK_WORK = 32
LONGEST_WORK = 41


class LogPartition(NamedTuple):
    value: float
    stderr: float


def log_partition(
    network: Network,
    method: str,
    examples: Examples | None,
    n_runs: int,
    n_temperatures: int,
    seed: int,
    n_threads: int,
) -> LogPartition:
    check_choice("method", method, ("auto", "exact", "ais", "reverse_ais"))
    layer = network.features
    offset = layer.units.log_volume() - layer.units.energy_offset(layer.bias)
    over_hidden = network.n_hidden + np.log2(max(network.n_features, 32))
    over_visible = layer.units.log2_states(network.n_features) + np.log2(max(network.width, 32))
    work = min(over_hidden, over_visible)
    if method == "exact" and work > LONGEST_WORK:
        raise ValueError(
            f"method='exact' would take hours or more: with {network.n_hidden} hidden units and "
            f"{network.n_features} features it sums about 2**{work:.0f} terms, and the limit is "
            f"2**{LONGEST_WORK}. Use method='ais'"
        )
    if method == "exact" or (method == "auto" and work <= QUICK_WORK):
        return LogPartition(
            _core.infer.exact_log_partition(network, bool(over_hidden == work), n_threads) + offset,
            0.0,
        )

    initial = None
    if examples is not None:
        base_bias = layer.units.profile(examples.columns(n_threads)).base_bias.astype(np.float32)
        network = replace(network, features=replace(layer, base_bias=base_bias))
    if method == "reverse_ais":
        if examples is None:
            raise ValueError("method='reverse_ais' needs X, the rows that its runs start from")
        rows = np.resize(np.random.default_rng(seed).permutation(examples.rows), n_runs)
        initial = examples.gather(rows, n_threads)[0]
    sign = 1 if initial is None else -1
    log_weights = sign * _core.infer.anneal(
        network, n_runs, initial, n_temperatures, seed, n_threads
    )
    log_mean = logsumexp(log_weights) - np.log(n_runs)
    stderr = np.exp(log_weights - log_mean).std(ddof=1) / np.sqrt(n_runs)
    return LogPartition(float(sign * log_mean + offset), float(stderr))
