"""One epoch of training: the call into the core."""

from dataclasses import dataclass, replace

import numpy as np

from .. import _core
from .._data.matrix import view
from .._engine.rows import Rows
from .._engine.sampling import to_csr
from .plan import Plan, StepSettings
from .state import Chains, FittedRBM
from .streams import STEPS


class DivergenceError(ValueError, FloatingPointError):
    pass


@dataclass
class BlockOptimizer:
    step_sizes: np.ndarray
    offset: np.ndarray | None = None
    weight_velocity: np.ndarray | None = None
    bias_velocity: np.ndarray | None = None


@dataclass
class Optimizer:
    """The arrays that a step uses beside the parameters, as the core reads them."""

    blocks: list[BlockOptimizer]
    hidden_offset: np.ndarray | None = None
    hidden_velocity: np.ndarray | None = None


def train_epoch(
    rbm: FittedRBM, plan: Plan, rows: Rows, epoch: int, seed: int | None = None
) -> None:
    """`seed` takes the place of the model's own, for copies that train side by side."""
    seed = rbm.streams.fixed(STEPS) if seed is None else seed
    settings = replace(plan.step_settings(epoch), seed=seed)
    for chunk in in_order(rbm, plan, rows, seed).chunks(plan.arguments.n_threads, plan.batch_size):
        train_steps(rbm, plan, chunk, settings, epoch)


def in_order(rbm: FittedRBM, plan: Plan, rows: Rows, seed: int) -> Rows:
    """The rows, in the order of the next epoch."""
    assert rbm.training
    if not plan.arguments.shuffle:
        return rows
    return rows.subset(np.random.default_rng([seed, rbm.training.n_steps]).permutation(len(rows)))


def train_steps(rbm: FittedRBM, plan: Plan, rows: Rows, settings: StepSettings, epoch: int) -> None:
    """One pass over rows that need no lower layer, in their order."""
    network, training = rbm.network, rbm.training
    assert training
    settings = replace(settings, first_step=training.n_steps)
    training.n_steps += -(-len(rows) // settings.batch_size)
    is_bounded, visible, hidden = _core.train.train(
        network,
        optimizer_of(rbm, plan),
        settings,
        rows.matrix,
        rows.numbers,
        rows.classes,
        rows.weights,
        view(training.chains.visible),
        view(training.chains.hidden),
        plan.arguments.n_threads,
    )
    check_bounded(is_bounded, settings, epoch)
    training.chains = Chains(
        to_csr(visible, network.n_features),
        to_csr(hidden, network.n_hidden),
        settings.n_temperatures,
    )


def optimizer_of(rbm: FittedRBM, plan: Plan) -> Optimizer:
    training = rbm.training
    assert training
    optimizer = Optimizer([BlockOptimizer(sizes) for sizes in plan.step_sizes])
    if plan.arguments.centered:
        optimizer.hidden_offset = training.hidden_offset
        for number, (_, columns) in enumerate(rbm.network.by_columns()):
            if plan.profiles[number].can_centre:
                optimizer.blocks[number].offset = training.visible_offset[columns]
    if velocity := training.velocity:
        optimizer.hidden_velocity = velocity.hidden_bias
        for own, weights, bias in zip(
            optimizer.blocks, velocity.weights, velocity.biases, strict=True
        ):
            own.weight_velocity, own.bias_velocity = weights, bias
    return optimizer


def check_bounded(is_bounded: bool, settings: StepSettings, epoch: int) -> None:
    if not is_bounded:
        raise DivergenceError(
            f"training diverged in epoch {epoch + 1} at a learning rate of "
            f"{settings.learning_rate:g}: the weights overflowed. Lower learning_rate, momentum or "
            "weight_decay, or scale the data"
        )
