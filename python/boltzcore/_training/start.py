"""The RBM that a plan starts from: a new one, or one that carries another on."""

import copy
import math
from dataclasses import replace

import numpy as np

from .. import _core
from .._data.matrix import view
from .._engine.network import NEVER, Block, Network, aligned_zeros, joined, padded_copy
from .._engine.network_state import ParameterArrays
from .._engine.rows import Rows
from .._engine.units import Rescaling, hidden, label_units
from .plan import Plan
from .state import Chains, FittedRBM, TrainingState
from .streams import CHAINS, LABEL_WEIGHTS, POOL, WEIGHTS, Streams
from .upkeep import chains_from, first_pool


def new_rbm(plan: Plan, seed: int, class_counts: np.ndarray) -> FittedRBM:
    """`class_counts` is empty without labels."""
    streams = Streams(seed)
    network = _random_network(plan, streams.fixed(WEIGHTS))
    if len(class_counts):
        network.blocks.append(_random_labels(plan, class_counts, streams.fixed(LABEL_WEIGHTS)))
        network.n_classes = len(class_counts)
    return carried_on(FittedRBM(network, streams), plan, is_new=True)


def carried_on(rbm: FittedRBM, plan: Plan, *, is_new: bool = False) -> FittedRBM:
    """For another fit. `rbm` is left as it is, but training will change the arrays they share."""
    features = [
        replace(block, base_bias=profile.base_bias.astype(np.float32))
        for block, profile in zip(rbm.network.features, plan.profiles, strict=True)
    ]
    network = replace(rbm.network, blocks=features + rbm.network.blocks[len(features) :])
    training = replace(rbm.training or _first_state(network, plan), statistics=plan.statistics)
    if plan.persistent:
        shape, chains = (plan.n_chains, plan.arguments.n_temperatures), training.chains
        training.chains = (
            chains.resized(*shape) if chains.n_chains else Chains.all_off(network, *shape)
        )
    if not plan.pool_size:
        training.pool, training.earlier_pools = None, ()
    elif not training.pool or len(training.pool) < plan.pool_size / 2:
        training.pool = first_pool(network, plan, rbm.streams.fixed(POOL), is_new=is_new)
    if not plan.n_axes:
        training.hidden_axes = None
    elif training.hidden_axes is None:
        training.hidden_axes = aligned_zeros(plan.n_axes, network.width)
    has_momentum = bool(plan.arguments.momentum)
    training.velocity = (training.velocity or _at_rest(network)) if has_momentum else None
    return FittedRBM(network, rbm.streams, training, history=copy.copy(rbm.history))


def warmed(rbm: FittedRBM, plan: Plan, rows: Rows) -> FittedRBM:
    """The same for a whole fit on these rows.

    Chains from other data would keep its modes' shares, and the pool would make up for them by
    starving a mode. So beside a pool, they start again.
    """
    new = carried_on(rbm, plan)
    assert new.training
    is_same = rbm.training and np.array_equal(rbm.training.statistics.sums, plan.statistics.sums)
    if plan.pool_size and plan.n_epochs and not is_same:
        new.training.chains = chains_from(new.network, rows, plan, rbm.streams.fixed(CHAINS))
    return new


def streamed_on(rbm: FittedRBM, plan: Plan) -> FittedRBM:
    """The same for one more chunk of a stream. Offsets and scales follow all the rows so far."""
    new = replace(carried_on(rbm, plan), n_iter=rbm.n_iter)
    if rbm.training is None or new.training is None:
        return new
    new.training.visible_offset = _means(plan)
    rate, learn_variance = plan.step_settings(0).learning_rate, plan.arguments.learn_variance
    for number, (block, columns) in enumerate(new.network.by_columns()):
        earlier = rbm.training.statistics[columns]
        if change := block.units.rescaling(
            plan.units[number], earlier, rate, learn_variance=learn_variance
        ):
            block.units = change.units
            arrays = _rescaled(ParameterArrays.of(new.network), number, change)
            block.weights, new.network.hidden_bias = arrays.weights[number], arrays.hidden_bias
            block.bias = (arrays.biases[number] + change.bias_change).astype(np.float32)
            new.training.velocity = new.training.velocity and _rescaled(
                new.training.velocity, number, change
            )
    return new


def _rescaled(arrays: ParameterArrays, block: int, change: Rescaling) -> ParameterArrays:
    weights, biases = list(arrays.weights), list(arrays.biases)
    factors = change.factors.astype(np.float32)
    weights[block] = np.multiply(
        weights[block], factors[:, None], out=aligned_zeros(*weights[block].shape)
    )
    biases[block] = biases[block] * factors
    hidden_bias = arrays.hidden_bias + np.einsum("i,ij->j", change.shift_change, weights[block])
    return ParameterArrays(weights, biases, padded_copy(hidden_bias))


def _hidden_start(plan: Plan) -> float:
    return min(units.hidden_start for units in plan.units)


def _random_network(plan: Plan, seed: int) -> Network:
    """The data's own visible biases, and weights that tell hidden units just apart."""
    n_hidden, profiles = plan.arguments.n_hidden, plan.profiles
    pairs = zip(plan.units, profiles, strict=True)
    blocks = [Block.unconnected(units, profile.base_bias, n_hidden) for units, profile in pairs]
    network = Network(n_hidden, padded_copy(np.full(n_hidden, _hidden_start(plan)), NEVER), blocks)
    total_variance = sum(np.sum(profile.variances / profile.lengths**2) for profile in profiles)
    deviation = 0.3 / math.sqrt(np.clip(total_variance, 9, 900))
    for number, profile in enumerate(profiles):
        deviations, means = (
            x.astype(np.float32) for x in (deviation / profile.lengths, profile.means)
        )
        _core.train.initialize(
            network, number, deviations, means, seed ^ number, plan.arguments.n_threads
        )
    return network


def _random_labels(plan: Plan, class_counts: np.ndarray, seed: int) -> Block:
    arguments, counts = plan.arguments, class_counts + 1
    units = label_units(len(counts), arguments.units_per_class)
    bias = np.repeat(units.bias_for(counts / counts.sum()), arguments.units_per_class)
    block = Block.unconnected(units, bias, arguments.n_hidden)
    # Hidden units that favour a class from the start give p(y | x) a gradient at once.
    deviation = 0.6 if arguments.is_led_by_labels else 0.01
    weights = np.random.default_rng(seed).normal(0, deviation, (units.size, arguments.n_hidden))
    block.weights[:, : arguments.n_hidden] = weights
    # Give every class its own frequency at a typical row, whatever weights it drew.
    typical = hidden.log_normalizer(_hidden_start(plan) + weights)
    block.bias -= (typical - typical.mean()).astype(np.float32)
    return block


def _means(plan: Plan) -> np.ndarray:
    return joined([profile.means for profile in plan.profiles]).astype(np.float32)


def _first_state(network: Network, plan: Plan) -> TrainingState:
    mean_row = view(network.to_data(_means(plan)[None]))
    (hidden_means,) = _core.infer.hidden_probabilities(
        network, mean_row, None, plan.arguments.n_threads
    )
    chains, class_counts = Chains.all_off(network), np.zeros(network.n_classes)
    offsets = _means(plan), padded_copy(hidden_means)
    return TrainingState(plan.statistics, *offsets, chains, class_counts)


def _at_rest(network: Network) -> ParameterArrays:
    weights = [aligned_zeros(*block.weights.shape) for block in network.blocks]
    biases = [np.zeros_like(block.bias) for block in network.blocks]
    return ParameterArrays(weights, biases, aligned_zeros(network.width))
