"""Top-down generation, and the up-down algorithm (Hinton, Osindero and Teh 2006)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._matrix import view
from .density import draw
from .examples import Examples
from .network import Network
from .trainer import Learning, Settings, Trainer, check_sound

RATE_SHARE = 0.1  # of each layer's own rate: the weights start near a good answer
DREAM_SWEEPS = 3


def descend(generative: Sequence[Network], top: Any, seed: int, n_threads: int) -> list[Any]:
    """Samples each layer given the one above. The states come bottom first, and end with `top`."""
    states = [top]
    for depth, network in enumerate(reversed(generative)):
        parts = _core.infer.sample_visible(network, view(states[0]), seed + depth + 1, n_threads)
        states.insert(0, sp.csr_array(parts, shape=(top.shape[0], network.n_features)))
    return states


def up_down_epoch(
    trainers: Sequence[Trainer],
    generative: Sequence[Network],
    examples: Examples,
    epoch: int,
    n_epochs: int,
) -> None:
    """Awake, the generative weights learn to undo the recognition of the data. Asleep, the
    recognition weights learn to undo the generation of a dream of the top RBM, which trains on."""
    *lower, top = trainers
    n_threads = top.options.n_threads
    recognition = tuple(trainer.network for trainer in lower)
    examples = top.in_order(replace(examples, below=recognition))

    def settings_of(trainer: Trainer) -> Settings:
        settings = trainer.settings(epoch, n_epochs)
        return replace(settings, learning_rate=settings.learning_rate * RATE_SHARE)

    def teach(networks: Sequence[Network], states: list[Any], upward: bool) -> None:
        for trainer, network, (V, H) in zip(lower, networks, pairwise(states), strict=True):
            settings, own = settings_of(trainer), trainer.learning
            settings.learning_rate /= 1 - settings.momentum
            settings.momentum, settings.seed = 0.0, int(seeds.integers(2**62))
            offsets = (own.visible_offset, None) if upward else (None, own.hidden_offset)
            learning = Learning(own.step_sizes, 1.0, *offsets)
            is_sound = _core.train.train_directed(
                network, learning, settings, view(V), view(H), upward, n_threads
            )
            check_sound(is_sound, epoch, settings)

    for rows in examples.slices(top.options.batch_size):
        seeds = np.random.default_rng([top.seed, top.state.n_steps])
        awake = [examples.X[rows]]
        for network in recognition:
            probabilities = _core.infer.hidden_probabilities(network, view(awake[-1]), n_threads)
            awake.append(draw(probabilities, int(seeds.integers(2**62))))
        teach(generative, awake, upward=False)

        features, order, classes = examples.gather(rows, n_threads)
        settings = settings_of(top)
        check_sound(top.run_steps(features, order, classes, settings), epoch, settings)

        seed = int(seeds.integers(2**62))
        parts = _core.infer.gibbs(
            top.network,
            len(rows),
            view(awake[-1]),
            classes,
            True,
            DREAM_SWEEPS,
            None,
            seed,
            n_threads,
        )
        dream = sp.csr_array(parts, shape=awake[-1].shape)
        teach(recognition, descend(generative, dream, seed, n_threads), upward=True)
