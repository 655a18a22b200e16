"""The rate of each update."""

import numpy as np

from .graph import Graph
from .plan import Plan
from .sites import States
from .training import Training

INPUT_STEP = 0.05  # how far a step of random signs moves a unit's input, at the automatic rate
HIDDEN_FACTOR = 4  # hidden units have far to go, from weights that mean nothing
MOST_CHANGE = 0.3  # the deviation, over the probes, of one step's change to their log weights
GROWTH = 1.1  # of a rate that was cut, in one step
REFINEMENT_FACTOR = 1 / 3


class Pace:
    """A given rate falls linearly. An automatic one is cut while its steps move the `probes` too
    far, and falls as a power, since the weights of rare modes settle only at low rates."""

    def __init__(self, plan: Plan, training: Training, graph: Graph, probes: list[States]) -> None:
        self.training, self.graph, self.probes = training, graph, probes
        self.given = plan.arguments.learning_rate
        # A unit's input gathers the steps of all its couplings, and its field must keep up.
        self.field_factor = float(np.sqrt(1 + plan.variances.sum()))
        self.highest = INPUT_STEP / self.field_factor * training.rate_boost
        self.most_change, self.period, self.power = MOST_CHANGE, 1, 3
        if plan.sites.n_hidden:
            self.highest *= HIDDEN_FACTOR
        if plan.arguments.is_by_site:
            # No chains must keep up, and each site may change as far as a whole state could.
            self.highest *= 2
            self.most_change, self.period, self.power = MOST_CHANGE * self.field_factor, 4, 2
        self.log_weights = self._log_weights()

    def rate(self, number: int) -> float:
        return self._left(number) * (self.given or self.highest * self.training.rate_share)

    def measure(self, number: int) -> None:
        """After the update of this number. It measures once in a period."""
        if self.given or (number + 1) % self.period:
            return
        before, self.log_weights = self.log_weights, self._log_weights()
        change = float(np.std(self.log_weights - before)) / self.period
        allowed = self.most_change * max(self._left(number), 1e-3)  # above any rounding error
        growth = GROWTH**self.period
        factor = growth if change * growth < allowed else allowed / change
        self.training.rate_share = min(1.0, self.training.rate_share * factor)

    def _left(self, number: int) -> float:
        first, end = self.training.settling or (0, np.inf)
        left = (1 - (number - first) / (end - first)) ** (1 if self.given else self.power)
        return left * REFINEMENT_FACTOR**self.training.n_refinements

    def _log_weights(self) -> np.ndarray:
        graph = self.graph
        return np.concatenate([graph.core.log_weights(x, graph.n_threads) for x in self.probes])
