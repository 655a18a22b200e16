"""A run of updates."""

from collections.abc import Iterator

import numpy as np

from .. import _core
from .._data.weights import resample
from .._engine import mixing
from . import sampling
from .gradients import Gradient
from .graph import Graph
from .mismatch import mismatch
from .pace import Pace
from .plan import Plan
from .training import Training

N_PROBES = 32  # rows, and as many chains


def train_epoch(plan: Plan, training: Training, graph: Graph, rng: np.random.Generator) -> float:
    """Change the graph and the training in place, and return the mismatch during the epoch."""
    first, end = training.n_updates, training.n_updates + plan.epoch_updates
    updates = range(first, min(end, training.settling[1]) if training.settling else end)
    before = training.chains[: mixing.N_CHAINS]
    gradient = run_updates(plan, training, graph, updates, rng)
    # Chains that keep to their modes cannot tell how the modes' weights have changed.
    if len(before) >= mixing.FEWEST_CHAINS and sampling.are_stuck(
        plan.sites, before, training.chains
    ):
        n_sweeps = min(sampling.N_SWEEPS, len(updates) * plan.arguments.n_sweeps)
        if (drawn := sampling.draw(graph, len(training.chains), n_sweeps, rng)).is_weighted:
            training.chains = drawn.codes
    found = mismatch(plan, training.last_gradient if first else gradient, gradient)
    training.last_gradient, training.n_updates = gradient, updates.stop
    return found


def run_updates(
    plan: Plan,
    training: Training,
    graph: Graph,
    updates: range,
    rng: np.random.Generator,
    *,
    moves: bool = True,
) -> np.ndarray:
    """Returns their mean gradient, packed. Unless it `moves` the graph, it just measures that."""
    sites = plan.sites
    total, centre = np.zeros(sites.n_packed, np.float32), plan.means.astype(np.float32)
    ascent = _core.boltzmann.Ascent(
        graph.core, centre, training.gradient_mean, training.gradient_square, total
    )
    chains = graph.sites.states(training.chains)
    gradient = Gradient(plan, graph, ascent, chains)
    probes = [plan.states.subset(some_rows(plan, N_PROBES, rng))]
    pace = Pace(plan, training, graph, [*probes, graph.sites.states(training.chains[:N_PROBES])])
    for number, rows in zip(updates, batches(plan, rng), strict=False):
        gradient.add(plan.states.subset(rows), rng)
        rate = pace.rate(number) if moves else 0.0
        ascent.step(
            number + 1,
            rate=rate,
            field_rate=rate * pace.field_factor,
            decay=plan.decay,
            n_threads=graph.n_threads,
        )
        if moves:
            pace.measure(number)
    training.chains = chains.codes()
    total /= len(updates)
    return total


def batches(plan: Plan, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Pass after pass. A row gets its share of the visits in each, to within one.

    A small data set is repeated, which evens out the noise of its weights and hidden samples.
    """
    n_rows, size = plan.rows.shape[0], plan.arguments.batch_size
    is_weighted = plan.weights.min() < plan.weights.max()
    while True:
        order = rng.permutation(n_rows)
        if is_weighted:
            order = order[resample(plan.weights[order], plan.n_batches * size, rng)]
        elif plan.sites.n_hidden:
            order = np.tile(order, max(1, size // n_rows))
        for first in range(plan.n_batches):
            yield np.ascontiguousarray(order[first :: plan.n_batches])


def some_rows(plan: Plan, n: int, rng: np.random.Generator) -> np.ndarray:
    """The numbers of `n` rows, drawn by their weights."""
    return rng.choice(len(plan.weights), n, p=plan.weights / plan.weights.sum())
