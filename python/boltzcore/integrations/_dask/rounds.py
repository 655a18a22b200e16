"""One round: each worker trains a copy of the model, and the copies are averaged.

Dask may run a task twice, or share its input with another, so no task changes its input.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._matrix import view
from ..._rbm.examples import Examples
from ..._rbm.labels import labelled
from ..._rbm.trainer import Trainer
from ..._saving import Saveable
from .shares import Share, take


@dataclass
class Replica:
    """The model, and persistent chains by share. Chains are never averaged."""

    trainer: Trainer
    chains: dict[int, tuple[Any, Any]]

    def __sizeof__(self) -> int:  # Dask weighs transfers by it
        return sum(array.nbytes for array in _learned(self.trainer))


@dataclass(frozen=True)
class Shift:
    """What one worker does in one round."""

    share: int
    start: int  # in the epoch's order of the share's rows
    stop: int
    classes: np.ndarray | None
    epoch: int
    n_epochs: int
    n_threads: int


def epoch_order(n_rows: int, seed: tuple[int, ...] | None) -> np.ndarray:
    return np.arange(n_rows) if seed is None else np.random.default_rng(seed).permutation(n_rows)


def train(before: Replica, share: Share, order: np.ndarray, shift: Shift) -> Replica:
    trainer = copy.deepcopy(before.trainer)
    state = trainer.state
    if shift.share in before.chains:
        state.chain_features, state.chain_hidden = before.chains[shift.share]
    trainer.seed = int(np.random.default_rng([trainer.seed, shift.share]).integers(2**63))
    trainer.options.n_threads = shift.n_threads
    X, labels = take(share, order[shift.start : shift.stop])
    examples = Examples(X, view(X), np.arange(X.shape[0]), state.columns.has_missing)
    if shift.classes is not None:
        examples = labelled(examples, labels, shift.classes)
    trainer.run_epoch(examples, shift.epoch, shift.n_epochs)
    trainer.seed = before.trainer.seed
    chains = before.chains | {shift.share: (state.chain_features, state.chain_hidden)}
    return Replica(trainer, chains)


def average(shifts: list[Shift], *replicas: Replica) -> Replica:
    """The mean of the results of these shifts, weighted by their rows."""
    mean, n_rows = copy.deepcopy(replicas[0]), 0
    for shift, replica in zip(shifts, replicas, strict=True):
        n_rows += shift.stop - shift.start
        weight = np.float32((shift.stop - shift.start) / n_rows)
        if weight < 1:
            # A running mean leaves exact what all replicas agree on, such as the data's scale.
            for total, array in zip(_learned(mean.trainer), _learned(replica.trainer), strict=True):
                total += weight * (array - total)
        mean.chains[shift.share] = replica.chains[shift.share]
    mean.trainer.state.n_steps = max(replica.trainer.state.n_steps for replica in replicas)
    return mean


def adopt(trainer: Trainer, result: Trainer) -> None:
    """Copy what `result` has learned into the arrays of `trainer`."""
    for target, array in zip(_learned(trainer), _learned(result), strict=True):
        target[...] = array
    own, state = trainer.state, result.state
    own.chain_features, own.chain_hidden = state.chain_features, state.chain_hidden
    own.n_steps = state.n_steps


def _learned(trainer: Trainer) -> Iterator[np.ndarray]:
    """The parameters, their velocities and the centring offsets: every float32 array."""
    parts: list[Any] = [trainer.network, trainer.state]
    for part in parts:
        if isinstance(part, Saveable):
            parts += (value for _, value in sorted(vars(part).items()))
        elif isinstance(part, np.ndarray) and part.dtype == np.float32:
            yield part
