"""Settles every "auto" of a fit, and refuses what cannot be trained, before anything changes."""

import math
from dataclasses import dataclass

import numpy as np

from .._data.statistics import ColumnStatistics
from .._engine.network import column_ranges
from .._engine.sampling import Hazards, thinned_hazards
from .._engine.units import Profile, Units
from . import auto
from .arguments import Arguments
from .footprint import check_footprint


@dataclass(frozen=True)
class StepSettings:
    """What the steps of one epoch share, as the core reads it."""

    learning_rate: float
    batch_size: int
    momentum: float = 0.0
    weight_decay: float = 0.0
    variance_rate: float = 0.0
    gain_limit: float = math.inf
    discriminative: float = 0.0
    generative: float = 1.0
    n_sweeps: int = 1
    persistent: bool = False
    n_temperatures: int = 1
    hazards: Hazards | tuple[()] = ()
    seed: int = 0
    first_step: int = 0


@dataclass(frozen=True, eq=False)
class Plan:
    arguments: Arguments
    statistics: ColumnStatistics
    units: list[Units]  # of each block of features
    profiles: list[Profile]  # likewise
    step_sizes: list[np.ndarray]  # by unit, for each block, labels included
    hazards: Hazards
    n_epochs: int
    batch_size: int
    persistent: bool  # else chains start from each batch
    n_chains: int  # persistent ones, at each temperature
    generative: float
    auto_rate: float  # where an automatic learning rate starts

    def step_settings(self, epoch: int) -> StepSettings:
        arguments, when = self.arguments, (epoch, self.n_epochs)
        momentum = arguments.momentum.at(*when)
        if arguments.learning_rate:
            rate, is_limited = arguments.learning_rate.at(*when), False
        else:
            rate = self.auto_rate * auto.rate_factor(self.batch_size, momentum, *when)
            is_limited = any(units.is_unbounded for units in self.units)
        return StepSettings(
            rate,
            self.batch_size,
            momentum=momentum,
            weight_decay=arguments.weight_decay.at(*when),
            variance_rate=rate / 2 / (1 - momentum) if arguments.learn_variance else 0.0,
            gain_limit=auto.GAIN_LIMIT if is_limited else math.inf,
            discriminative=arguments.discriminative,
            generative=self.generative,
            n_sweeps=round(arguments.n_sweeps.at(*when)),
            persistent=self.persistent,
            n_temperatures=arguments.n_temperatures,
            hazards=self.hazards,
        )


def make_plan(
    arguments: Arguments,
    units: list[Units],
    statistics: ColumnStatistics,
    n_classes: int = 0,
    *,
    chunk_rows: int | None = None,
) -> Plan:
    """The plan of a fit, or of one pass over a chunk of `chunk_rows` of the rows so far."""
    if statistics.has_missing and arguments.algorithm == "pt":
        raise ValueError(
            "algorithm='pt' needs rows without missing groups, because each pattern of them "
            "is a model of its own. Use algorithm='cd'"
        )
    check_footprint(arguments, units, statistics.n_rows, statistics, n_classes)
    profiles = [
        block.profile(statistics[columns])
        for block, columns in zip(units, column_ranges(units), strict=True)
    ]
    hazards = _hazards(arguments, units, profiles)
    step_sizes, total_variance = _step_sizes(arguments, profiles, n_classes)

    n_epochs = 1 if chunk_rows else arguments.n_iter
    if n_epochs is None:
        n_epochs = auto.n_epochs(arguments, statistics)
    n_chains = arguments.n_chains or auto.n_chains(arguments.batch_size, statistics.n_rows)
    generative = arguments.generative
    if generative is None:
        generative = auto.generative_weight(total_variance, profiles)
    if arguments.discriminative:
        rate = auto.discriminative_rate(total_variance)
    else:
        rate = auto.generative_rate(
            total_variance, statistics.n_rows * n_epochs, arguments.n_hidden
        )
        if any(values is not None for values in hazards):
            rate *= auto.thinned_factor(n_chains)
    return Plan(
        arguments,
        statistics,
        units,
        profiles,
        step_sizes,
        hazards,
        n_epochs=n_epochs,
        batch_size=min(arguments.batch_size, chunk_rows or arguments.batch_size),
        persistent=arguments.algorithm != "cd" and not statistics.has_missing,
        n_chains=n_chains,
        generative=generative,
        auto_rate=rate,
    )


def calibrated(units: list[Units], statistics: ColumnStatistics) -> list[Units]:
    """The units of a new model, given its data."""
    pairs = zip(units, column_ranges(units), strict=True)
    return [block.calibrated(statistics[columns]) for block, columns in pairs]


def _hazards(arguments: Arguments, units: list[Units], profiles: list[Profile]) -> Hazards:
    biases = [profile.base_bias.astype(np.float32) for profile in profiles]
    if arguments.sampler == "thinned":
        return thinned_hazards(units, biases)
    if arguments.sampler == "gibbs" or arguments.algorithm != "pcd":
        return []
    offered = (block.hazards(bias) for block, bias in zip(units, biases, strict=True))
    return [values if auto.prefers_thinned(values) else None for values in offered]


def _step_sizes(
    arguments: Arguments, profiles: list[Profile], n_classes: int
) -> tuple[list[np.ndarray], float]:
    """Those of each block, and the features' total variance under them."""
    power, is_plain = auto.rarity_power(arguments), not arguments.precondition
    sizes = [np.ones(len(p.means)) if is_plain else p.step_sizes(power) for p in profiles]
    variances = (float(np.sum(s * p.variances)) for s, p in zip(sizes, profiles, strict=True))
    total_variance = max(1.0, sum(variances))
    if n_classes:
        size = 1.0 if is_plain else auto.label_step_size(arguments, total_variance)
        sizes.append(np.full(n_classes * arguments.units_per_class, size))
    return [size.astype(np.float32) for size in sizes], total_variance
