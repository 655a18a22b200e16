"""Settles or bounds every "auto" of a fit, and refuses what cannot be trained."""

import math
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from .._data.statistics import ColumnStatistics
from .._engine.network import column_ranges
from .._engine.sampling import Hazards, thinned_hazards
from .._engine.units import Profile, Units
from .._warnings import warn
from . import auto
from .arguments import Arguments
from .footprint import check_footprint, count_entries


@dataclass(frozen=True)
class StepSettings:
    """What the steps of one round share, as the core reads it."""

    learning_rate: float
    batch_size: int
    full_step_rows: int = 1
    momentum: float = 0.0
    weight_decay: float = 0.0
    variance_rate: float = 0.0
    radius: float = math.inf
    pool_share: float = 0.0
    pool_sweeps: int = 0  # after a round
    pool_lag: int = 0
    restart_chance: float = 0.0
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
    bias_factors: list[np.ndarray]  # of the steps of its biases, for each block of features
    hazards: Hazards
    n_epochs: int
    batch_size: int
    persistent: bool  # else chains start from each batch
    n_chains: int  # persistent ones, at each temperature
    most_sweeps: int  # that "auto" may come to
    pool_size: int
    round_length: int
    shakes: bool  # its steps are long and unwhitened, to drive its chains between modes
    n_axes: int  # that whitening follows
    generative: float
    auto_rate: float  # where an automatic learning rate starts, or the most that it may
    radius: float  # where the trust region starts; infinite without one

    @property
    def n_batches(self) -> int:
        return math.ceil(self.statistics.n_rows / self.batch_size)

    @property
    def has_rounds(self) -> bool:
        """Whether anything is measured or moved between the steps of an epoch."""
        return math.isfinite(self.radius) or self.pool_size > 0 or self.most_sweeps > 1

    def rate_left(self, epoch: int) -> float:
        """The share of its highest value. A pool needs a long tail of short steps."""
        if given := self.arguments.learning_rate:
            return given.at(epoch, self.n_epochs) / max(given.start, given.end)
        return ((self.n_epochs - epoch) / (self.n_epochs + 1)) ** (2 if self.pool_size else 1)

    def step_settings(self, epoch: int, n_sweeps: int = 1, share: float = 1) -> StepSettings:
        """`n_sweeps` stands for "auto". The rate is cut to this `share` of its schedule."""
        arguments, when = self.arguments, (epoch, self.n_epochs)
        momentum = arguments.momentum.at(*when)
        left = share * self.rate_left(epoch)
        if arguments.learning_rate:
            rate = share * arguments.learning_rate.at(*when)
        else:  # momentum lengthens each step
            rate = self.auto_rate * left * auto.batch_factor(self.batch_size) * (1 - momentum)
        # The few rows that are left for an epoch's last batch must not weigh more than others.
        # They do in the textbook rule, which a given rate keeps unless rows may be held out.
        is_textbook = arguments.learning_rate and not arguments.stops_early
        full_step_rows = 1 if is_textbook else min(self.batch_size, self.statistics.n_rows)
        n_sweeps = min(n_sweeps, self.most_sweeps)
        n_sweeps = round(arguments.n_sweeps.at(*when)) if arguments.n_sweeps else n_sweeps
        pool_share, pool_sweeps = auto.pool_work(left, n_sweeps) if self.pool_size else (0.0, 0)
        return StepSettings(
            rate,
            self.batch_size,
            full_step_rows,
            momentum=momentum,
            weight_decay=arguments.weight_decay.at(*when),
            variance_rate=rate / 2 / (1 - momentum) if arguments.learn_variance else 0.0,
            radius=self.radius * left * auto.batch_factor(self.batch_size),
            pool_share=pool_share,
            pool_sweeps=pool_sweeps,
            pool_lag=auto.pool_lag(left),
            restart_chance=auto.restart_chance(self.n_chains),
            discriminative=arguments.discriminative,
            generative=self.generative,
            n_sweeps=n_sweeps,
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
    if statistics.lacking_share and arguments.algorithm == "pt":
        raise ValueError(
            "algorithm='pt' needs rows without missing groups, because each pattern of them "
            "is a model of its own. Use algorithm='cd'"
        )
    check_footprint(arguments, units, statistics.n_rows, statistics, n_classes)
    profiles = [
        block.profile(statistics[columns])
        for block, columns in zip(units, column_ranges(units), strict=True)
    ]
    arguments = _for_unlabelled(arguments, statistics.unlabelled_share, profiles)
    hazards = _hazards(arguments, units, profiles)
    step_sizes, total_variance = _step_sizes(arguments, profiles)

    n_entries = count_entries(units, statistics)
    n_scanned = sum(block.size for block, looks in zip_longest(units, hazards) if looks is None)
    n_looks = sum(float(looks.sum()) for looks in hazards if looks is not None)
    n_affordable = auto.affordable_sweeps(
        statistics.n_rows, arguments.n_hidden, n_entries, n_scanned, n_looks
    )
    n_epochs = 1 if chunk_rows else arguments.n_iter
    if n_epochs is None:
        n_epochs = auto.n_epochs(arguments, statistics, n_affordable)
    batch_size = min(arguments.batch_size, chunk_rows or arguments.batch_size)
    n_steps = max(1, n_epochs) * math.ceil(statistics.n_rows / batch_size)
    generative = arguments.generative
    if generative is None:
        generative = auto.generative_weight(arguments, total_variance, profiles)
    n_chains = arguments.n_chains or auto.n_chains(
        arguments.batch_size, statistics.n_rows, generative
    )
    persistent = arguments.algorithm != "cd" and not statistics.mostly_lacks_groups
    n_in_step = n_affordable / (n_steps * n_chains * arguments.n_temperatures)
    is_long = auto.needs_long_steps(arguments, units, total_variance)
    has_pool = (
        persistent
        and not is_long
        and auto.suits_pool(arguments, total_variance, math.inf if chunk_rows else n_steps)
        and (bool(arguments.n_sweeps) or auto.affords_pool(n_in_step))
    )
    pool_size = auto.pool_size(arguments, n_chains, n_entries) if has_pool else 0
    if pool_size:
        check_footprint(arguments, units, statistics.n_rows, statistics, n_classes, pool_size)
    sweeps_may_rise = persistent and not arguments.discriminative and not arguments.n_sweeps
    most_sweeps = auto.most_sweeps(n_in_step) if sweeps_may_rise else 1

    is_measured = not arguments.learning_rate and not arguments.is_led_by_labels
    radius = auto.radius(total_variance, has_pool=pool_size > 0, is_long=is_long)
    radius = radius if is_measured else math.inf
    shakes = is_long and not any(block.is_standardized for block in units)
    is_whitened = arguments.precondition and not arguments.learning_rate and not shakes
    rate = min(block.most_rate() for block in units)
    if statistics.mostly_lacks_groups:
        rate = min(rate, auto.MOST_MISSING_RATE)
    if pool_size and n_epochs:  # the first epoch's rate is already below the start
        rate = min(rate, auto.MOST_POOL_RATE * (1 + 1 / n_epochs) ** 2)
    if arguments.is_led_by_rows:
        rate = auto.row_led_rate(rate, units) / generative
    elif arguments.discriminative:
        rate = min(auto.discriminative_rate(total_variance), rate / max(generative, 1e-9))
        if generative > auto.MOST_WEIGHT and not arguments.learning_rate:  # as unstable as alone
            radius = auto.radius(total_variance) / generative
    if n_classes:
        size = auto.label_step_size(
            arguments, total_variance, rate * (1 - statistics.unlabelled_share)
        )
        n_labels = n_classes * arguments.units_per_class
        step_sizes.append(np.full(n_labels, size if arguments.precondition else 1, np.float32))
    return Plan(
        arguments,
        statistics,
        units,
        profiles,
        step_sizes,
        _bias_factors(arguments, profiles) if is_measured and arguments.precondition else [],
        hazards,
        n_epochs=n_epochs,
        batch_size=batch_size,
        persistent=persistent,
        n_chains=n_chains,
        most_sweeps=most_sweeps,
        pool_size=pool_size,
        round_length=auto.round_length(
            len(statistics.sums), batch_size, n_entries, pool_size, most_sweeps
        ),
        shakes=shakes,
        n_axes=min(auto.N_AXES, arguments.n_hidden) if is_whitened else 0,
        generative=generative,
        auto_rate=rate,
        radius=radius,
    )


def calibrated(units: list[Units], statistics: ColumnStatistics) -> list[Units]:
    """The units of a new model, given its data."""
    pairs = zip(units, column_ranges(units), strict=True)
    return [block.calibrated(statistics[columns]) for block, columns in pairs]


def _for_unlabelled(arguments: Arguments, share: float, profiles: list[Profile]) -> Arguments:
    if arguments.generative is None and auto.is_out_of_range(profiles):
        if share:
            warn("The unlabelled rows teach nothing, since the units cannot produce their values")
        return replace(arguments, is_led_by_rows=False)
    if share > 0.8 and not arguments.discriminative:
        warn(
            f"Only {1 - share:.1%} of the rows have a label, and objective='generative' may all "
            "but ignore those. To classify, use objective='hybrid'"
        )
    return auto.with_lead(arguments, share)


def _hazards(arguments: Arguments, units: list[Units], profiles: list[Profile]) -> Hazards:
    biases = [profile.base_bias.astype(np.float32) for profile in profiles]
    power = auto.look_power(arguments)
    if arguments.sampler == "thinned":
        return thinned_hazards(units, biases, power)
    if arguments.sampler == "gibbs" or arguments.algorithm != "pcd":
        return []
    offered = (block.hazards(bias, power) for block, bias in zip(units, biases, strict=True))
    return [values if auto.prefers_thinned(values) else None for values in offered]


def _bias_factors(arguments: Arguments, profiles: list[Profile]) -> list[np.ndarray]:
    """A bias cannot overfit as weights do, so its step makes up for the whole of its rarity."""
    power = 1 - auto.rarity_power(arguments)
    return [(auto.BIAS_FACTOR * p.rarities**power).astype(np.float32) for p in profiles]


def _step_sizes(arguments: Arguments, profiles: list[Profile]) -> tuple[list[np.ndarray], float]:
    """Those of each block of features, and their total variance under them."""
    power, is_plain = auto.rarity_power(arguments), not arguments.precondition
    sizes = [np.ones(len(p.means)) if is_plain else p.step_sizes(power) for p in profiles]
    variances = (float(np.sum(s * p.variances)) for s, p in zip(sizes, profiles, strict=True))
    total_variance = max(1.0, sum(variances))
    return [size.astype(np.float32) for size in sizes], total_variance
