"""Gradient ascent on a Boltzmann machine's likelihood."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import logit

from .._data.weights import resample, visit_weight
from .._memory import check_memory
from . import phases
from .phases import Moments


class Settings(NamedTuple):
    n_hidden: int
    algorithm: str
    batch_size: int
    n_sweeps: int
    anneal_from: float
    weight_decay: float
    n_threads: int


class Adam:
    """Turns gradients into steps of size about 1 (Kingma and Ba)."""

    def __init__(self) -> None:
        self.mean: Any = 0.0
        self.square: Any = 0.0
        self.count = 0

    def step(self, gradient: np.ndarray) -> np.ndarray:
        self.count += 1
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.01 * (gradient**2 - self.square)
        size = np.sqrt(self.square / (1 - 0.99**self.count)) + 1e-8
        return self.mean / (1 - 0.9**self.count) / size


class Learner:
    """The state of one fit to the 0/1 rows of an array or CSR matrix."""

    def __init__(
        self, data: Any, weights: np.ndarray | None, settings: Settings, rng: np.random.Generator
    ) -> None:
        self.data, self.settings, self.rng = data, settings, rng
        n_rows, n_visible = data.shape
        self.row_weights = None if weights is None else weights / visit_weight(weights)
        n = n_visible + settings.n_hidden
        check_memory(
            80 * n * (n + settings.batch_size),
            f"a machine of {n} units, with batch_size={settings.batch_size},",
        )
        if settings.algorithm == "exact":
            phases.check_enumerable(n)
        counts = np.ones(n_rows) if self.row_weights is None else self.row_weights
        sums = data.sum(axis=0, dtype=np.float64) if weights is None else counts @ data
        means = (sums + 1) / (counts.sum() + 2)
        self.centre = np.concatenate([means, np.full(settings.n_hidden, 0.5)])

        # With tiny weights, hidden units would sit at a saddle, blind to the data's higher orders.
        upper = np.triu(rng.normal(0, 3 / np.sqrt(n), (n, n)), 1)
        upper[:n_visible, :n_visible] = 0
        self.weights = upper + upper.T
        self.biases = logit(self.centre) - self.weights @ self.centre
        self.chains = (rng.random((settings.batch_size, n)) < self.centre).astype(np.float64)
        self.temperatures = phases.cooling(settings.anneal_from, settings.n_sweeps)
        self.weight_steps, self.bias_steps = Adam(), Adam()

    def update(self, rate: float) -> None:
        clamped = self.clamped_phase(self.next_batch())
        free = self.free_phase(clamped.means)
        d_biases = clamped.means.mean(axis=0) - free.means.mean(axis=0)
        # Correlations about a centre, so that a step of the weights leaves mean inputs alone.
        shift = np.outer(d_biases, self.centre)
        d_weights = clamped.pairs - free.pairs - shift - shift.T
        d_weights = np.triu(d_weights - self.settings.weight_decay * self.weights, 1)
        step = rate * self.weight_steps.step(d_weights + d_weights.T)
        self.weights += step
        self.biases += rate * self.bias_steps.step(d_biases) - step @ self.centre

    def next_batch(self) -> np.ndarray:
        """A small data set is repeated, which evens out the noise of its hidden samples."""
        n_rows, size = self.data.shape[0], self.settings.batch_size
        if self.row_weights is not None:
            order = self.rng.permutation(n_rows)  # so that no period of the rows meets the draws'
            rows = order[resample(self.row_weights[order], size, self.rng)]
        elif n_rows > size:
            rows = self.rng.choice(n_rows, size, replace=False)
        else:
            rows = np.arange(size // n_rows * n_rows) % n_rows
        batch = self.data[rows]
        return np.ascontiguousarray(batch.toarray() if sp.issparse(batch) else batch, np.float64)

    def clamped_phase(self, visible: np.ndarray) -> Moments:
        k = visible.shape[1]
        weights, biases = self.weights[k:, k:], self.biases[k:] + visible @ self.weights[:k, k:]
        hidden = self._moments(weights, biases, self.rng.integers(0, 2, biases.shape))
        moments = phases.moments_of(np.hstack([visible, hidden.means]))
        moments.pairs[k:, k:] = hidden.pairs
        return moments

    def free_phase(self, clamped_means: np.ndarray) -> Moments:
        # One fixed point describes one mode, so mean field starts from each row (Welling and
        # Hinton's contrastive form). Gibbs chains carry on from the last update.
        start = clamped_means if self.settings.algorithm == "mean_field" else self.chains
        moments = self._moments(self.weights, self.biases[None], start)
        self.chains = moments.means
        return moments

    def _moments(self, weights: np.ndarray, biases: np.ndarray, start: np.ndarray) -> Moments:
        if self.settings.algorithm == "exact":
            return phases.exact(weights, biases)
        if self.settings.algorithm == "mean_field":
            states = phases.mean_field(weights, biases, start, self.settings.n_sweeps)
        else:
            options = {"rng": self.rng, "n_threads": self.settings.n_threads}
            states = phases.gibbs(weights, biases, start, self.temperatures, **options)
        return phases.moments_of(states)
