"""One round: each worker trains a copy of the model, and the copies are averaged.

Dask may run a task twice, or share its input with another, so no task changes its input.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._storage.state import State
from ..._training.epoch import train_epoch
from ..._training.plan import Plan
from ..._training.state import Chains, FittedRBM
from ..._training.streams import STEPS
from .shares import Reading, Share, take


@dataclass
class Replica:
    """The RBM's state, and persistent chains by share. Chains are never averaged."""

    state: State
    chains: dict[int, Chains]

    def __sizeof__(self) -> int:  # Dask weighs transfers by it
        return sum(array.nbytes for array in _learned(self.state))


@dataclass(frozen=True)
class Assignment:
    """What one worker does in one round."""

    share: int
    start: int  # in the epoch's order of the share's rows
    stop: int
    classes: np.ndarray  # empty without labels
    reading: Reading
    epoch: int
    n_threads: int


def epoch_order(n_rows: int, seed: tuple[int, ...] | None) -> np.ndarray:
    return np.arange(n_rows) if seed is None else np.random.default_rng(seed).permutation(n_rows)


def train(
    before: Replica, plan: Plan, share: Share, order: np.ndarray, assignment: Assignment
) -> Replica:
    rbm = FittedRBM.from_state(**before.state)
    assert rbm.training
    rbm.training.chains = before.chains.get(assignment.share, rbm.training.chains)
    X, y, weights = take(share, order[assignment.start : assignment.stop])
    classes = None if y is None else assignment.reading.class_numbers(y, assignment.classes)
    rows = replace(
        assignment.reading.rows(X, "X", assignment.n_threads), classes=classes, weights=weights
    )
    plan = replace(plan, arguments=replace(plan.arguments, n_threads=assignment.n_threads))
    seed = int(np.random.default_rng([rbm.streams.fixed(STEPS), assignment.share]).integers(2**63))
    train_epoch(rbm, plan, rows, assignment.epoch, seed)
    return Replica(rbm.state(), before.chains | {assignment.share: rbm.training.chains})


def average(assignments: list[Assignment], *replicas: Replica) -> Replica:
    """The mean of the results of these assignments, weighted by their rows."""
    mean, n_rows = Replica(copy.deepcopy(replicas[0].state), dict(replicas[0].chains)), 0
    for assignment, replica in zip(assignments, replicas, strict=True):
        n_rows += assignment.stop - assignment.start
        weight = np.float32((assignment.stop - assignment.start) / n_rows)
        if weight < 1:
            # A running mean leaves exact what all replicas agree on, such as the data's scale.
            for total, array in zip(_learned(mean.state), _learned(replica.state), strict=True):
                total += weight * (array - total)
        mean.chains[assignment.share] = replica.chains[assignment.share]
    mean.state["training"]["n_steps"] = max(x.state["training"]["n_steps"] for x in replicas)
    return mean


def _learned(state: Any) -> Iterator[np.ndarray]:
    """The parameters, their velocities and the centring offsets: every float32 array."""
    if isinstance(state, dict | list):
        for part in state.values() if isinstance(state, dict) else state:
            yield from _learned(part)
    elif isinstance(state, np.ndarray) and state.dtype == np.float32:
        yield state
