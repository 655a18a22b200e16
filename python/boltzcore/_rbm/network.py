"""The parameters of an RBM, in the layout that the core reads."""

import math
from dataclasses import dataclass

import numpy as np

from .. import _core
from .._runtime import check_memory
from .._saving import Saveable
from .units import BernoulliUnits, Profile, SoftmaxUnits, Units

NEVER = -1e30  # the bias of the hidden units that pad a row to whole vectors


def padded(n_hidden: int) -> int:
    return -(-n_hidden // 8) * 8


def aligned_zeros(*shape: int) -> np.ndarray:
    """float32 zeros that start on a cache line."""
    buffer = np.zeros(math.prod(shape) + 16, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + math.prod(shape)].reshape(shape)


@dataclass(eq=False)
class Layer(Saveable):
    units: Units
    weights: np.ndarray  # (units, padded hidden units)
    bias: np.ndarray
    base_bias: np.ndarray  # of the model without weights, where tempering and AIS end

    @classmethod
    def unconnected(cls, units: Units, bias: np.ndarray, n_hidden: int) -> "Layer":
        weights = aligned_zeros(len(bias), padded(n_hidden))
        return cls(units, weights, bias.astype(np.float32), bias.astype(np.float32))


@dataclass(eq=False)
class Network(Saveable):
    n_hidden: int
    hidden_bias: np.ndarray  # padded
    features: Layer
    labels: Layer | None = None
    units_per_class: int = 1

    @property
    def n_features(self) -> int:
        return len(self.features.bias)

    @property
    def width(self) -> int:
        return len(self.hidden_bias)

    @classmethod
    def unconnected(cls, units: Units, bias: np.ndarray, hidden_bias: np.ndarray) -> "Network":
        n = len(hidden_bias)
        padded_bias = np.pad(hidden_bias, (0, padded(n) - n), constant_values=NEVER)
        return cls(n, padded_bias.astype(np.float32), Layer.unconnected(units, bias, n))

    @classmethod
    def random(
        cls, units: Units, profile: Profile, n_hidden: int, seed: int, n_threads: int
    ) -> "Network":
        """The data's own visible biases, and weights that tell hidden units just apart."""
        network = cls.unconnected(units, profile.base_bias, np.full(n_hidden, units.hidden_start))
        total_variance = np.sum(profile.variances / profile.lengths**2)
        deviations = 0.3 / math.sqrt(np.clip(total_variance, 9, 900)) / profile.lengths
        means = profile.means
        _core.train.initialize(
            network, deviations.astype(np.float32), means.astype(np.float32), seed, n_threads
        )
        return network

    def add_labels(
        self, frequencies: np.ndarray, units_per_class: int, deviation: float, seed: int
    ) -> None:
        """Join a label layer: one softmax group, or several Bernoulli units for each class."""
        n = len(frequencies) * units_per_class
        check_memory(12 * n * self.width, f"a layer of {n} label units")
        units: Units = SoftmaxUnits.of_sizes(n, n) if units_per_class == 1 else BernoulliUnits()
        odds = frequencies if units_per_class == 1 else frequencies / (1 - frequencies + 1e-9)
        bias = np.repeat(np.log(odds), units_per_class)
        self.labels = Layer.unconnected(units, bias, self.n_hidden)
        self.units_per_class = units_per_class
        weights = np.random.default_rng(seed).normal(0, deviation, (n, self.n_hidden))
        self.labels.weights[:, : self.n_hidden] = weights
        # Give every class its own frequency at a typical row, whatever weights it drew.
        typical = np.logaddexp(0, self.features.units.hidden_start + weights).sum(axis=1)
        self.labels.bias -= (typical - typical.mean()).astype(np.float32)
