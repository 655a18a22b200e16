"""The partition function: by enumeration, or by annealed importance sampling."""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._checks import check_choice
from .._data.matrix import view
from .._memory import check_memory
from .._warnings import warn
from . import holes, sampling
from .estimates import METHODS, MOST_GAP, LogPartition, checked, cross_checked, log_mean
from .inference import energies, energy_offset
from .network import Network
from .rows import Rows

# The base-2 logarithm of (states of one layer) x (units of the other). A core does 2**30 a second.
QUICK_WORK = 32
LONGEST_WORK = 41
BYTES_PER_RUN = 48  # its weight, and the arrays that average the weights
N_SEARCH_ROWS, N_SEARCH_SWEEPS = 1000, 20  # in search of the heaviest state
MOST_EXCESS = 3.0


def log_partition(
    network: Network,
    method: str,
    rows: Rows | None,
    n_runs: int,
    n_temperatures: int,
    seed: int,
    n_threads: int,
    typical: Rows | None = None,
) -> LogPartition:
    """Without `rows`, "auto" checks itself from rows that are `typical` of the model."""
    check_choice("method", method, METHODS)
    units = network.feature_units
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
            _core.infer.exact_log_partition(network, bool(over_hidden == work), n_threads)
            + _offset(network),
            0.0,
        )

    check_memory(BYTES_PER_RUN * n_runs, f"n_runs={n_runs}")
    if method == "reverse_ais" and rows is None:
        raise ValueError("method='reverse_ais' needs X, the rows that its runs start from")
    if rows is not None:
        statistics = rows.statistics(n_threads)
        rows = holes.completed(network, rows, seed, n_threads)
        blocks = [
            replace(
                block,
                base_bias=block.units.profile(statistics[columns]).base_bias.astype(np.float32),
            )
            for block, columns in network.by_columns()
        ]
        network = replace(network, blocks=blocks)
    run = partial(
        anneal, network, n_runs=n_runs, n_temperatures=n_temperatures, n_threads=n_threads
    )
    found = run(rows if method == "reverse_ais" else None, seed=seed)
    if method != "auto":
        return checked(found, n_runs)
    starts = rows or typical
    reverse = run(starts, seed=seed ^ 1) if starts else found
    return cross_checked(found, reverse, heaviest_state(network, starts, seed, n_threads), n_runs)


def anneal(
    network: Network,
    starts: Rows | None,
    n_runs: int,
    n_temperatures: int,
    seed: int,
    n_threads: int,
) -> LogPartition:
    """From the model without weights, or in reverse from some of the rows `starts`."""
    initial = None
    if starts is not None:
        X = starts.X
        row_bytes = 12 * X.nnz / X.shape[0] if sp.issparse(X) else X[0].nbytes
        check_memory((BYTES_PER_RUN + row_bytes) * n_runs, f"n_runs={n_runs}")
        chosen = np.resize(np.random.default_rng(seed).permutation(len(starts)), n_runs)
        initial = starts.subset(chosen).gathered(n_threads).matrix
    sign = 1 if initial is None else -1
    log_weights = sign * _core.infer.anneal(
        network, n_runs, initial, n_temperatures, seed, n_threads
    )
    value, stderr = log_mean(log_weights)
    return LogPartition(float(sign * value + _offset(network)), stderr)


def heaviest_state(network: Network, rows: Rows | None, seed: int, n_threads: int) -> float:
    """A lower bound on log Z. It finds a narrow mode that annealing passes by, from chains that
    each start with one hidden unit on, or from one of the `rows`."""
    if not _is_discrete(network):
        return -np.inf
    H = sp.eye_array(network.n_hidden, format="csr", dtype=np.float32)
    starts = [view(sampling.sample_visible(network, view(H), seed, n_threads))]
    if rows:
        starts.append(rows.evenly_spaced(N_SEARCH_ROWS).gathered(n_threads).matrix)
    ends = (sampling.gibbs(network, V, N_SEARCH_SWEEPS, seed, n_threads) for V in starts)
    return float(-min(energies(network, view(V), None, n_threads).min() for V in ends))


def excess_of_heaviest_row(network: Network, rows: Rows, seed: int, n_threads: int) -> float:
    """The log of its weight over the mass that annealing finds, or that the other rows imply.

    Short runs underestimate that mass, so longer ones follow only while the excess is large.
    """
    if not _is_discrete(network):
        return -np.inf
    rows = rows.evenly_spaced(N_SEARCH_ROWS).gathered(n_threads)
    log_weights = -energies(network, rows, None, n_threads)
    _, kinds, counts = np.unique(log_weights, return_inverse=True, return_counts=True)
    implied = np.median(log_weights - np.log(counts[kinds] / len(kinds)))
    excess = log_weights.max() - implied
    for n_runs, n_temperatures in (8, 100), (32, 3000):
        if excess > MOST_EXCESS:
            found = anneal(network, None, n_runs, n_temperatures, seed, n_threads)
            excess = log_weights.max() - max(implied, found.value)
    return float(excess)


def check_log_probabilities(network: Network, values: np.ndarray) -> None:
    if _is_discrete(network) and values.max() > MOST_GAP:
        warn(
            f"log Z is too low: row {values.argmax()} alone would have the log-probability "
            f"{values.max():.1f}, so all of these are at least that much too high. If the row is "
            "one that the units can produce, pass log_z=log_partition(X=X)",
            ConvergenceWarning,
        )


def _is_discrete(network: Network) -> bool:
    """Otherwise a state's weight is a density, which bounds nothing."""
    return all(np.isfinite(units.log2_states()) for units in network.feature_units)


def _offset(network: Network) -> float:
    """What the documented log Z has beyond the engine's."""
    return sum(units.log_volume() for units in network.feature_units) - energy_offset(network)
