"""Each algorithm's estimate of the gradient, from one batch of rows."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import ThreadpoolController

from . import phases
from .graph import Graph, new_seed, warming_up
from .plan import Plan
from .sites import States

if TYPE_CHECKING:
    from .._core.boltzmann import Ascent


_threads = cache(ThreadpoolController)


class Gradient:
    """Adds to an `Ascent` on the graph. Only "gibbs" uses the chains, which it advances."""

    def __init__(self, plan: Plan, graph: Graph, ascent: "Ascent", chains: States) -> None:
        self.plan, self.graph, self.ascent, self.chains = plan, graph, ascent, chains
        self.betas = warming_up(plan.arguments.n_sweeps, 1 / plan.arguments.anneal_from)
        self.is_hidden = plan.sites.is_hidden

    def add(self, batch: States, rng: np.random.Generator) -> None:
        algorithm, n_threads = self.plan.arguments.algorithm, self.graph.n_threads
        self.ascent.add_gradient(None, self.plan.unseen)
        if algorithm == "pseudo_likelihood":
            self.ascent.add_states(batch, observed=1, predicted=1, n_threads=n_threads)
        elif algorithm == "gibbs":
            if self.plan.sites.n_hidden:  # the first sweep draws them at random
                self.graph.sweep(batch, np.r_[0, self.betas], new_seed(rng), free=self.is_hidden)
            self.graph.sweep(self.chains, self.betas, new_seed(rng))
            self.ascent.add_states(batch, observed=1, predicted=0, n_threads=n_threads)
            self.ascent.add_states(self.chains, observed=0, predicted=1, n_threads=n_threads)
        else:
            with _threads().limit(limits=1, user_api="blas"):  # so that no sum depends on them
                self._add_moments(batch.codes()[:, ~self.is_hidden].astype(float), rng)

    def _add_moments(self, visible: np.ndarray, rng: np.random.Generator) -> None:
        W, b = (x.astype(float) for x in self.graph.parameters())
        k = visible.shape[1]
        biases = b[k:] + visible @ W[:k, k:]
        hidden = self._moments(W[k:, k:], biases, rng.integers(0, 2, biases.shape))
        clamped = phases.moments_of(np.hstack([visible, hidden.means]))
        clamped.pairs[k:, k:] = hidden.pairs
        # One fixed point describes one mode, so mean field starts from each row (Welling and
        # Hinton's contrastive form).
        free = self._moments(W, b[None], clamped.means)
        fields = clamped.means.mean(axis=0) - free.means.mean(axis=0)
        shift = np.outer(fields, self.plan.means)
        pairs = clamped.pairs - free.pairs - shift - shift.T
        self.ascent.add_gradient(pairs.astype(np.float32), fields.astype(np.float32))

    def _moments(self, W: np.ndarray, biases: np.ndarray, start: np.ndarray) -> phases.Moments:
        if self.plan.arguments.algorithm == "exact":
            return phases.exact(W, biases)
        return phases.moments_of(phases.mean_field(W, biases, start, self.plan.arguments.n_sweeps))
