"""The partition function: by enumeration, or by annealed importance sampling."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from .. import _core
from .._checks import check_choice
from .._memory import check_memory
from .inference import energy_offset
from .network import Network
from .rows import Rows

# The base-2 logarithm of (states of one layer) x (units of the other). A core does 2**30 a second.
QUICK_WORK = 32
LONGEST_WORK = 41
BYTES_PER_RUN = 48  # its weight, and the arrays that average the weights


class LogPartition(NamedTuple):
    value: float
    stderr: float


def log_partition(
    network: Network,
    method: str,
    rows: Rows | None,
    n_runs: int,
    n_temperatures: int,
    seed: int,
    n_threads: int,
) -> LogPartition:
    check_choice("method", method, ("auto", "exact", "ais", "reverse_ais"))
    units = network.feature_units
    offset = sum(block.log_volume() for block in units) - energy_offset(network)
    over_hidden = network.n_hidden + np.log2(max(network.n_features, 32))
    over_visible = sum(block.log2_states() for block in units) + np.log2(max(network.width, 32))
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

    check_memory(BYTES_PER_RUN * n_runs, f"n_runs={n_runs}")
    initial = None
    if rows is not None:
        statistics = rows.statistics(n_threads)
        blocks = [
            replace(
                block,
                base_bias=block.units.profile(statistics[columns]).base_bias.astype(np.float32),
            )
            for block, columns in network.by_columns()
        ]
        network = replace(network, blocks=blocks)
    if method == "reverse_ais":
        if rows is None:
            raise ValueError("method='reverse_ais' needs X, the rows that its runs start from")
        row_bytes = 12 * rows.X.nnz / len(rows) if sp.issparse(rows.X) else rows.X[0].nbytes
        check_memory((BYTES_PER_RUN + row_bytes) * n_runs, f"n_runs={n_runs}")
        starts = np.resize(np.random.default_rng(seed).permutation(len(rows)), n_runs)
        initial = rows.subset(starts).gathered(n_threads).matrix
    sign = 1 if initial is None else -1
    log_weights = sign * _core.infer.anneal(
        network, n_runs, initial, n_temperatures, seed, n_threads
    )
    log_mean = logsumexp(log_weights) - np.log(n_runs)
    stderr = np.exp(log_weights - log_mean).std(ddof=1) / np.sqrt(n_runs)
    return LogPartition(float(sign * log_mean + offset), float(stderr))
