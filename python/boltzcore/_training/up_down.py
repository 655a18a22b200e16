"""Top-down generation, and the up-down algorithm (Hinton, Osindero and Teh 2006)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from .. import _core
from .._checks import check_int
from .._data.matrix import view
from .._engine import inference, sampling
from .._engine.network import Network
from .._engine.network_state import network_from_state, network_state
from .._engine.rows import Rows
from .._engine.units import hidden
from .._storage.state import State
from .epoch import BlockOptimizer, Optimizer, check_weights, in_order, optimizer_of, train_rounds
from .plan import Plan
from .state import FittedRBM
from .streams import STEPS

RATE_SHARE = 0.1  # of each layer's own rate: the weights start near a good answer
DREAM_SWEEPS = 3


@dataclass(eq=False)
class FineTuning:
    generative: list[Network]  # of the layers below the top, whose own weights now only recognise
    n_iter: int = 0

    def state(self) -> State:
        return {"generative": list(map(network_state, self.generative)), "n_iter": self.n_iter}

    @classmethod
    def from_state(cls, *, generative: list[State], n_iter: int) -> "FineTuning":
        return cls([network_from_state(**x) for x in generative], check_int("n_iter", n_iter, 0))


def descend(generative: Sequence[Network], top: Any, seed: int, n_threads: int) -> list[Any]:
    """Samples each layer given the one above. The states come bottom first, and end with `top`."""
    states = [top]
    for depth, network in enumerate(reversed(generative)):
        states.insert(
            0, sampling.sample_visible(network, view(states[0]), seed + depth + 1, n_threads)
        )
    return states


def up_down_epoch(
    layers: Sequence[tuple[FittedRBM, Plan]], generative: Sequence[Network], rows: Rows, epoch: int
) -> None:
    """Awake, the generative weights learn to undo the recognition of the data. Asleep, the
    recognition weights learn to undo the generation of a dream of the top RBM, which trains on."""
    *lower, (top, top_plan) = layers
    assert top.training
    n_threads, top_seed = top_plan.arguments.n_threads, top.streams.fixed(STEPS)
    recognition = tuple(rbm.network for rbm, _ in lower)

    def next_seed() -> int:
        return int(seeds.integers(2**62))

    def teach(networks: Sequence[Network], states: list[Any], *, upward: bool) -> None:
        for (rbm, plan), network, (V, H) in zip(lower, networks, pairwise(states), strict=True):
            own, settings = optimizer_of(rbm, plan), plan.step_settings(epoch, share=RATE_SHARE)
            rate = settings.learning_rate / (1 - settings.momentum)
            rate *= 1 if own.rate_share is None else float(own.rate_share[0])
            settings = replace(settings, learning_rate=rate, momentum=0.0, seed=next_seed())
            optimizer = _directed_optimizer(own, upward=upward)
            largest = _core.train.train_directed(
                network, optimizer, settings, view(V), view(H), upward, n_threads
            )
            check_weights(largest, settings, epoch)

    for part in in_order(top, top_plan, replace(rows, below=recognition), top_seed).slices(
        top_plan.batch_size
    ):
        seeds = np.random.default_rng([top_seed, top.training.n_steps])
        part = part.evenly_spaced(len(part))  # the directed steps take no weights
        awake = [rows.X[part.numbers]]
        for network in recognition:
            means = inference.hidden_means(network, view(awake[-1]), n_threads)
            awake.append(hidden.sample(means, next_seed()))
        teach(generative, awake, upward=False)

        lifted = part.gathered(n_threads)
        train_rounds(top, top_plan, lifted, epoch, top_seed, RATE_SHARE)

        seed, classes = next_seed(), inference.known_or_likeliest(top.network, lifted, n_threads)
        dream = sampling.gibbs(
            top.network,
            view(awake[-1]),
            DREAM_SWEEPS,
            seed,
            n_threads,
            classes=classes,
            keep_labels=True,
        )
        teach(recognition, descend(generative, dream, seed, n_threads), upward=True)


def _directed_optimizer(own: Optimizer, *, upward: bool) -> Optimizer:
    """No momentum, and centred only on the layer that is given."""
    blocks = [BlockOptimizer(x.step_sizes, x.offset if upward else None) for x in own.blocks]
    return Optimizer(blocks, None if upward else own.hidden_offset)
