"""The rate of each update."""

import os

import numpy as np

from .graph import Graph
from .plan import Plan
from .sites import States
from .training import Training

E_=lambda k,d: float(os.environ.get(k,d))
INPUT_STEP = E_("IS",0.05)  # how far a step of random signs moves a unit's input, at the automatic rate
HIDDEN_FACTOR = E_("HF",4)  # hidden units have far to go, from weights that mean nothing
MOST_CHANGE = E_("MC",0.3)  # the deviation, over the probes, of one step's change to their log weights
GROWTH = 1.1
REFINEMENT_FACTOR = E_("RF",0.2)


class Pace:
    """A given rate falls linearly. An automatic one falls as a square, since the weights of rare
    modes settle only at low rates, and is cut while its steps move the `probes` too far."""

    def __init__(self, plan: Plan, training: Training, graph: Graph, probes: list[States]) -> None:
        self.training, self.graph, self.probes = training, graph, probes
        self.given = plan.arguments.learning_rate
        # A unit's input gathers the steps of all its couplings, and its field must keep up.
        self.field_factor = float(np.sqrt(1 + plan.variances.sum()))
        self.highest = INPUT_STEP / self.field_factor * training.rate_boost
        self.most_change, self.period = MOST_CHANGE, 1
        if plan.sites.n_hidden:
            self.highest *= HIDDEN_FACTOR
        if plan.arguments.algorithm == "pseudo_likelihood":
            # No chains must keep up, and each site may change as far as a whole state could.
            self.highest *= E_("PF",2)
            self.most_change, self.period = MOST_CHANGE * self.field_factor*E_("PLF",1), 4
        self.log_weights = self._log_weights()

    def rate(self, number: int) -> float:
        return self._left(number) * (self.given or self.highest * self.training.rate_share)

    def measure(self, number: int) -> None:
        """After the update of this number."""
        if self.given or (number + 1) % self.period:
            return
        before, self.log_weights = self.log_weights, self._log_weights()
        changes = self.log_weights - before
        changes -= changes.sum() / len(changes)
        change = float(changes @ changes / len(changes)) ** 0.5 / self._left(number) / self.period
        growth = GROWTH**self.period
        factor = growth if change * growth < self.most_change else self.most_change / change
        self.training.rate_share = min(1.0, self.training.rate_share * factor)

    def _left(self, number: int) -> float:
        first, end = self.training.settling or (0, np.inf)
        left = 1 - (number - first) / (end - first)
        return left ** (1 if self.given else E_('PW',2)) * REFINEMENT_FACTOR**self.training.n_refinements

    def _log_weights(self) -> np.ndarray:
        graph = self.graph
        return np.concatenate([graph.core.log_weights(x, graph.n_threads) for x in self.probes])
