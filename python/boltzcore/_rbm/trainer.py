"""One epoch of training: the state that it carries on, and the call into the core."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._matrix import Matrix, view
from .._runtime import check_memory
from .._saving import Saveable
from . import defaults
from .columns import Columns
from .examples import Examples
from .network import Network, aligned_zeros, padded
from .options import Options
from .units.bernoulli import hazards


class DivergenceError(ValueError, FloatingPointError):
    pass


@dataclass(eq=False)
class Velocity(Saveable):
    weights: np.ndarray
    bias: np.ndarray
    label_weights: np.ndarray
    label_bias: np.ndarray
    hidden_bias: np.ndarray

    @classmethod
    def at_rest(cls, network: Network) -> "Velocity":
        n, width = network.n_features, network.width
        n_labels = len(network.labels.bias) if network.labels else 0
        shapes = (n, width), (n,), (n_labels, width), (n_labels,), (width,)
        return cls(*(aligned_zeros(*shape) for shape in shapes))


@dataclass(eq=False)
class TrainingState(Saveable):
    """All that a later call needs, beside the network, to carry on bit for bit."""

    columns: Columns
    visible_offset: np.ndarray
    hidden_offset: np.ndarray
    chain_features: sp.csr_array
    chain_hidden: sp.csr_array
    velocity: Velocity | None = None
    n_steps: int = 0

    @classmethod
    def first(cls, network: Network, columns: Columns, n_threads: int) -> "TrainingState":
        means = network.features.units.profile(columns).means.astype(np.float32)
        typical = view(network.features.units.to_data(means[None].copy()))
        hidden_offset = aligned_zeros(network.width)
        hidden_offset[: network.n_hidden] = _core.infer.hidden_probabilities(
            network, typical, n_threads
        )
        return cls(columns, means, hidden_offset, *_empty_chains(network, 0))


def _empty_chains(network: Network, n: int) -> tuple[sp.csr_array, sp.csr_array]:
    features, hidden = (n, network.n_features), (n, network.width)
    return sp.csr_array(features, dtype=np.float32), sp.csr_array(hidden, dtype=np.float32)


@dataclass
class Learning:
    """The core's LearningState."""

    step_sizes: np.ndarray
    label_step_size: float = 1.0
    visible_offset: np.ndarray | None = None
    hidden_offset: np.ndarray | None = None
    velocity: Velocity | None = None


@dataclass
class Settings:
    """The core's Settings."""

    learning_rate: float
    batch_size: int
    seed: int
    first_step: int = 0
    momentum: float = 0.0
    weight_decay: float = 0.0
    variance_rate: float = 0.0
    gain_limit: float = math.inf
    discriminative: float = 0.0
    generative: float = 1.0
    n_sweeps: int = 1
    persistent: bool = False
    n_temperatures: int = 1
    hazards: np.ndarray | None = None


def check_size(n_features: int, n_hidden: int, n_rows: int, options: Options) -> None:
    """Refuse a model, or a number of chains, that cannot fit in memory."""
    n_chains = options.chains_for(n_rows)
    n_chains *= options.n_temperatures if options.algorithm == "pt" else 1
    n_vectors = n_features * (2 if options.momentum else 1) + 6 * (
        n_chains + min(options.batch_size, n_rows)
    )
    check_memory(
        4 * n_vectors * padded(n_hidden) + 2000 * n_chains,
        f"a model of {n_features} features and n_components={n_hidden}, with {n_chains} chains,",
    )


class Trainer:
    """Settles what the options leave to the data, and runs epochs."""

    def __init__(self, network: Network, state: TrainingState, options: Options, seed: int) -> None:
        self.network, self.state, self.options, self.seed = network, state, options, seed
        layer, columns = network.features, state.columns
        if columns.has_missing and options.algorithm == "pt":
            raise ValueError(
                "algorithm='pt' needs rows without missing groups, because each pattern of them "
                "is a model of its own. Use algorithm='cd'"
            )
        if options.sampler == "thinned" and layer.units.kind != "bernoulli":
            raise ValueError(
                f"sampler='thinned' needs Bernoulli units, and these are {layer.units.kind}"
            )

        self.persistent = options.algorithm != "cd" and not columns.has_missing
        self.n_temperatures = options.n_temperatures if options.algorithm == "pt" else 1
        self.n_chains = options.chains_for(columns.n_rows)
        n_states = self.n_chains * self.n_temperatures
        if self.persistent and state.chain_hidden.shape[0] != n_states:
            state.chain_features, state.chain_hidden = _empty_chains(network, n_states)
        profile = layer.units.profile(columns)
        layer.base_bias = profile.base_bias.astype(np.float32)
        self.hazards = self._hazards()
        step_sizes = np.ones(network.n_features)
        if options.precondition:
            step_sizes = profile.step_sizes(defaults.rarity_power(options.discriminative > 0))
        self.spread = max(1.0, float(np.sum(step_sizes * profile.variances)))
        self.generative = options.generative
        if self.generative is None:
            self.generative = defaults.generative_weight(self.spread, columns, network)
        state.velocity = (state.velocity or Velocity.at_rest(network)) if options.momentum else None
        self.learning = Learning(
            step_sizes.astype(np.float32),
            self._label_step_size(),
            state.visible_offset if options.centered and profile.can_centre else None,
            state.hidden_offset if options.centered else None,
            state.velocity,
        )

    def _label_step_size(self) -> float:
        """A rate that suits a few features would shake a label unit, which every row touches.
        The units of one class move together, so they share a step."""
        if not self.options.precondition:
            return 1.0
        if self.options.discriminative:
            return min(1.0, 0.2 / defaults.discriminative_rate(self.spread))
        return 1 / self.network.units_per_class

    def _auto_rate(self, n_epochs: int) -> float:
        if self.options.discriminative:
            return defaults.discriminative_rate(self.spread)
        n_visits = self.state.columns.n_rows * n_epochs
        rate = defaults.generative_rate(self.spread, n_visits, self.network.n_hidden)
        return rate if self.hazards is None else rate * defaults.thinned_factor(self.n_chains)

    def _hazards(self) -> np.ndarray | None:
        layer, options = self.network.features, self.options
        if options.sampler == "gibbs" or layer.units.kind != "bernoulli":
            return None
        values = hazards(layer.base_bias)
        is_better = options.algorithm == "pcd" and defaults.prefers_thinned(values)
        return values if options.sampler == "thinned" or is_better else None

    def settings(self, epoch: int, n_epochs: int) -> Settings:
        options = self.options
        momentum = options.momentum.at(epoch, n_epochs)
        if options.learning_rate is None:
            rate = self._auto_rate(n_epochs)
            rate *= defaults.rate_factor(options.batch_size, momentum, epoch, n_epochs)
        else:
            rate = options.learning_rate.at(epoch, n_epochs)
        is_limited = self.network.features.units.kind == "gaussian" and not options.learning_rate
        return Settings(
            rate,
            options.batch_size,
            self.seed,
            momentum=momentum,
            weight_decay=options.weight_decay.at(epoch, n_epochs),
            variance_rate=rate / 2 / (1 - momentum) if options.learn_variance else 0.0,
            gain_limit=defaults.GAIN_LIMIT if is_limited else math.inf,
            discriminative=options.discriminative,
            generative=self.generative or 0.0,
            n_sweeps=round(options.n_sweeps.at(epoch, n_epochs)),
            persistent=self.persistent,
            n_temperatures=self.n_temperatures,
            hazards=self.hazards,
        )

    def in_order(self, examples: Examples) -> Examples:
        """The rows, in the order of the next epoch."""
        if not self.options.shuffle:
            return examples
        return examples.subset(
            np.random.default_rng([self.seed, self.state.n_steps]).permutation(len(examples))
        )

    def run_epoch(self, examples: Examples, epoch: int, n_epochs: int) -> None:
        settings, options = self.settings(epoch, n_epochs), self.options
        for chunk in self.in_order(examples).chunks(options.n_threads, options.batch_size):
            check_sound(self.run_steps(*chunk, settings), epoch, settings)

    def run_steps(
        self, X: Matrix, rows: np.ndarray, classes: np.ndarray | None, settings: Settings
    ) -> bool:
        """One pass over these rows. False if the parameters diverged."""
        network, state = self.network, self.state
        settings.first_step = state.n_steps
        state.n_steps += -(-len(rows) // settings.batch_size)
        chains = view(state.chain_features), view(state.chain_hidden)
        is_sound, features, hidden = _core.train.train(
            network, self.learning, settings, X, rows, classes, *chains, self.options.n_threads
        )
        n_chains = len(hidden[2]) - 1
        state.chain_features = sp.csr_array(features, shape=(n_chains, network.n_features))
        state.chain_hidden = sp.csr_array(hidden, shape=(n_chains, network.width))
        return is_sound


def check_sound(is_sound: bool, epoch: int, settings: Settings) -> None:
    if not is_sound:
        raise DivergenceError(
            f"training diverged in epoch {epoch + 1} at a learning rate of "
            f"{settings.learning_rate:g}: the weights overflowed. Lower learning_rate, momentum or "
            "weight_decay, or scale the data"
        )
