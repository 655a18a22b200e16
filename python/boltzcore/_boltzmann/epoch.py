"""One epoch of updates, at a rate that measures its own effect."""

import os
from collections.abc import Iterator

import numpy as np

from .. import _core
from .._data.matrix import view
from .._data.weights import resample
from .gradients import Gradient
from .graph import Graph
from .plan import Plan
from .training import Training

E_=lambda k,d: float(os.environ.get(k,d))
HIDDEN_DECAY = 1e-4  # what "auto" gives the couplings of hidden units
N_PROBES = 32
MOST_CHANGE = E_("MC",0.3)  # the deviation, over the probes, of one step's change to their log weights
RATE_GROWTH = 1.1
INPUT_STEP = E_("IS",0.05)


def run_updates(
    plan: Plan,
    training: Training,
    graph: Graph,
    updates: range,
    decay: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Change the graph and the training in place. Returns the mean gradient, packed."""
    arguments, sites, matrix = plan.arguments, plan.sites, view(plan.rows)
    total = np.zeros(sites.n_packed, np.float32)
    centre = plan.means.astype(np.float32)
    ascent = _core.boltzmann.Ascent(
        graph.core, centre, training.gradient_mean, training.gradient_square, total
    )
    chains = graph.states(training.chains)
    gradient, pace = Gradient(plan, graph, ascent, chains), Pace(plan, training, graph, rng)
    for number, rows in zip(updates, batches(plan, rng), strict=False):
        gradient.add(graph.core.read(matrix, rows), rng)
        rate = pace.rate(number)
        ascent.step(
            number + 1,
            rate=rate,
            field_rate=rate * pace.field_factor,
            decay=decay,
            hidden_decay=HIDDEN_DECAY if arguments.weight_decay is None else decay,
            n_visible=sites.n_units - sites.n_hidden,
            n_threads=graph.n_threads,
        )
        pace.measure(number)
    training.chains = chains.codes()
    total /= len(updates)
    return total


def batches(plan: Plan, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Pass after pass. A row gets its share of the visits in each, to within one.

    A small data set is repeated, which evens out the noise of its weights and hidden samples.
    """
    n_rows, size = plan.rows.shape[0], plan.arguments.batch_size
    while True:
        order = rng.permutation(n_rows)
        if plan.weights is not None:
            order = order[resample(plan.weights[order], plan.n_batches * size, rng)]
        elif plan.sites.n_hidden:
            order = np.tile(order, max(1, size // n_rows))
        for first in range(plan.n_batches):
            yield np.ascontiguousarray(order[first :: plan.n_batches])


class Pace:
    """The rate of each update. An automatic one is cut while its steps move the model too far."""

    def __init__(
        self, plan: Plan, training: Training, graph: Graph, rng: np.random.Generator
    ) -> None:
        self.training, self.graph = training, graph
        # A unit's input gathers the steps of all its couplings, and its field must keep up.
        self.field_factor = float(np.sqrt(1 + plan.variances.sum()))
        self.is_given = plan.arguments.learning_rate is not None
        self.first_rate = plan.arguments.learning_rate or INPUT_STEP / self.field_factor
        if plan.sites.n_hidden and not self.is_given: self.first_rate*=E_("HF",4)
        rows = rng.permutation(next(batches(plan, rng)))[:N_PROBES]
        self.probes = [graph.core.read(view(plan.rows), rows)]
        if len(training.chains):
            self.probes.append(graph.states(training.chains[:N_PROBES]))
        self.limit=MOST_CHANGE*(E_("PLF",1)*self.field_factor if plan.arguments.algorithm=="pseudo_likelihood" else 1)
        self.log_weights = self._log_weights()

    def rate(self, number: int) -> float:
        return self.first_rate * self._left(number) * (self.is_given or self.training.rate_share)

    def measure(self, number: int) -> None:
        if self.is_given:
            return
        before, self.log_weights = self.log_weights, self._log_weights()
        change = np.std(self.log_weights - before) / self._left(number)
        factor = RATE_GROWTH if change * RATE_GROWTH < self.limit else self.limit / change
        self.training.rate_share = float(min(1, self.training.rate_share * factor))

    def _left(self, number: int) -> float:
        first, end = self.training.settling or (0, np.inf)
        return 1 - (number - first) / (end - first)

    def _log_weights(self) -> np.ndarray:
        graph = self.graph
        return np.concatenate([graph.core.log_weights(x, graph.n_threads) for x in self.probes])
