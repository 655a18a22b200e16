"""One epoch of training: its rounds, each of which is a call into the core."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._data.matrix import Matrix, view
from .._engine import holes
from .._engine.rows import Rows
from .._engine.sampling import as_data, to_csr
from .._warnings import warn
from .plan import Plan, StepSettings
from .state import BestEpoch, Chains, FittedRBM
from .streams import STEPS
from .upkeep import keep_up

N_PROBES = 32  # the rows on which the trust region measures a step
HOLE_SWEEPS = 10  # at least
COARSE_WEIGHT = 64  # from which the core's quantum is 2**-6


class DivergenceError(ValueError, FloatingPointError):
    pass


@dataclass
class BlockOptimizer:
    step_sizes: np.ndarray
    offset: np.ndarray | None = None
    weight_velocity: np.ndarray | None = None
    bias_velocity: np.ndarray | None = None
    bias_factors: np.ndarray | None = None


@dataclass
class Optimizer:
    """The arrays that a step uses beside the parameters, as the core reads them."""

    blocks: list[BlockOptimizer]
    hidden_offset: np.ndarray | None = None
    hidden_velocity: np.ndarray | None = None
    hidden_axes: np.ndarray | None = None
    rate_share: np.ndarray | None = None


def train_epoch(
    rbm: FittedRBM, plan: Plan, rows: Rows, epoch: int, seed: int | None = None
) -> None:
    """`seed` takes the place of the model's own, for copies that train side by side."""
    seed = rbm.streams.fixed(STEPS) if seed is None else seed
    share = _settling_share(rbm.best, plan, epoch)
    for chunk in in_order(rbm, plan, rows, seed).chunks(plan.arguments.n_threads, plan.batch_size):
        train_rounds(rbm, plan, chunk, epoch, seed, share)


def _settling_share(best: BestEpoch | None, plan: Plan, epoch: int) -> float:
    """Of the scheduled rate. Settling starts from the best epoch's, or lower, so that it adds at
    most a fifth to the training that led there."""
    if best is None or best.settling is None:
        return 1.0
    first, end = best.settling
    start = plan.rate_left(best.epoch) * min(1, 0.6 * (best.epoch + 1) / (end - first))
    return start * ((end - epoch) / (end - first + 1)) ** 2 / plan.rate_left(epoch)


def in_order(rbm: FittedRBM, plan: Plan, rows: Rows, seed: int) -> Rows:
    """The rows, in the order of the next epoch."""
    assert rbm.training
    if not plan.arguments.shuffle:
        return rows
    return rows.subset(np.random.default_rng([seed, rbm.training.n_steps]).permutation(len(rows)))


def train_rounds(
    rbm: FittedRBM, plan: Plan, rows: Rows, epoch: int, seed: int, share: float = 1.0
) -> None:
    """One pass over rows that need no lower layer, in their order, at this `share` of the rate."""
    training, first = rbm.training, 0
    assert training
    while first < len(rows):
        settings = replace(plan.step_settings(epoch, training.n_sweeps, share), seed=seed)
        n_steps = plan.round_length - training.n_steps % plan.round_length
        end = (
            first + n_steps * plan.batch_size if plan.has_rounds or rows.has_unknown else len(rows)
        )
        train_steps(rbm, plan, rows.subset(slice(first, end)), settings, epoch)
        if training.n_steps % plan.round_length == 0:
            keep_up(rbm, plan, rows, settings)
        first = end


def train_steps(rbm: FittedRBM, plan: Plan, rows: Rows, settings: StepSettings, epoch: int) -> None:
    """One call into the core."""
    network, training, optimizer = rbm.network, rbm.training, optimizer_of(rbm, plan)
    assert training
    settings = replace(settings, first_step=training.n_steps)
    if rows.has_unknown:  # a draw of the holes makes the gradient that of the known values
        seed = int(np.random.default_rng([settings.seed, STEPS, training.n_steps]).integers(2**63))
        n_sweeps = max(HOLE_SWEEPS, settings.n_sweeps)
        rows = holes.completed(network, rows, seed, plan.arguments.n_threads, n_sweeps)
    training.n_steps += -(-len(rows) // settings.batch_size)
    if network.n_classes:
        training.class_counts = training.class_counts + rows.class_counts(network.n_classes)
    pool = next(iter(training.earlier_pools), training.pool)
    largest, visible, hidden = _core.train.train(
        network,
        optimizer,
        settings,
        rows.matrix,
        rows.numbers,
        rows.classes,
        rows.weights,
        _probes(rbm, rows) if math.isfinite(plan.radius) else None,
        view(pool.members) if pool else None,
        pool.offsets if pool else None,
        view(training.chains.visible),
        view(training.chains.hidden),
        plan.arguments.n_threads,
    )
    training.chains = Chains(
        to_csr(visible, network.n_features),
        to_csr(hidden, network.n_hidden),
        settings.n_temperatures,
    )
    check_weights(largest, settings, epoch)


def _probes(rbm: FittedRBM, rows: Rows) -> Matrix:
    """Rows that are too few are made up with chains."""
    assert rbm.training
    probes = rows.evenly_spaced(N_PROBES).as_csr()
    if len(rows) < N_PROBES:
        chains = rbm.training.chains.visible[: N_PROBES - len(rows)]
        probes = sp.vstack([probes, as_data(rbm.network, chains, like=chains)], "csr")
    return view(probes)


def optimizer_of(rbm: FittedRBM, plan: Plan) -> Optimizer:
    training = rbm.training
    assert training
    optimizer = Optimizer([BlockOptimizer(sizes) for sizes in plan.step_sizes])
    optimizer.hidden_axes = training.hidden_axes
    optimizer.rate_share = training.rate_share if math.isfinite(plan.radius) else None
    for own, factors in zip(optimizer.blocks, plan.bias_factors, strict=False):
        own.bias_factors = factors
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


def check_weights(largest: float, settings: StepSettings, epoch: int) -> None:
    if math.isinf(largest):
        raise DivergenceError(
            f"training diverged in epoch {epoch + 1} at a learning rate of "
            f"{settings.learning_rate:g}: the weights overflowed. Lower learning_rate, momentum or "
            "weight_decay, or scale the data"
        )
    if largest >= COARSE_WEIGHT:
        warn(
            f"a weight has reached {COARSE_WEIGHT} or more. Training then rounds all the weights "
            "to steps of 1/64 or coarser, and the model may miss its finer structure. Lower "
            "learning_rate, or give smaller weights",
            ConvergenceWarning,
        )
