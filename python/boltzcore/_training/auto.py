"""What "auto" stands for, as far as that is settled before the first step.

The rate, the sweeps and the length of a fit are only bounded here: each then follows its own
measure. The constants were chosen on validation rows of images, codes, text and tables.
`total_variance` sums the variances of the features, each weighted by its step size.
"""

import math
from dataclasses import replace

import numpy as np

from .._data.statistics import ColumnStatistics
from .._engine.units import Profile, Units
from .arguments import Arguments, Ramp

MOST_WEIGHT = 0.01  # of a hybrid's generative term
LEADING_WEIGHT = 0.03  # the same, where the rows lead
MANY_UNLABELLED = 0.25  # of the rows
LABEL_RATE = 2.0  # the highest of a label unit, where the rows lead
BIAS_FACTOR = 0.6
N_AXES = 16  # that whitening follows
MOST_SWEEPS = 3
LEAST_STEPS = 1500  # of a fit
SHORT_ROWS = 16  # the total variance up to which a step of 1 nat is long enough
MOST_RADIUS = 20.0
MOST_POOL_RATE = 0.5  # above it, the noise of the steps skews the weights of isolated modes
MOST_MISSING_RATE = 1.0  # rows with missing groups overfit at a higher one
POOL_LAG = 8  # rounds
MOST_HISTORY_ROWS = 100
MOST_HELD_OUT = 1000


def with_lead(arguments: Arguments, unlabelled_share: float) -> Arguments:
    """A hybrid learns from unlabelled rows only as fast as it learns p(x). With narrow variances,
    it would fit the rows at the cost of their few labels."""
    if (
        arguments.discriminative
        and arguments.generative != 0
        and unlabelled_share >= MANY_UNLABELLED
    ):
        return replace(arguments, is_led_by_rows=True, learn_variance=False)
    return arguments


def n_held_out(arguments: Arguments, n_rows: int, unlabelled_share: float) -> float:
    """The rows to stop a fit early by. Too few cannot judge it, and many would be wasted."""
    if not arguments.stops_early:
        return 0
    n_held = n_rows * (arguments.validation_fraction or 0.1)
    if arguments.must_stop_early:
        return n_held
    if unlabelled_share >= MANY_UNLABELLED and arguments.discriminative:
        # Labels are scarce, and p(x) keeps the model from overfitting them.
        return 0
    return (
        0 if n_held < 5 else n_held if arguments.validation_fraction else min(n_held, MOST_HELD_OUT)
    )


def affordable_sweeps(
    n_rows: int, n_hidden: int, n_entries: float, n_scanned: int, n_looks: float
) -> float:
    """Of one chain with `n_entries` units on, in a whole fit: work for 10 to 30 s on two cores, and
    up to four times as much for many rows. A sweep scans some units and looks at a few others."""
    work = n_hidden * (n_scanned / 6 + 2 * n_looks + 1.3 * n_entries + 100) + 30 * n_scanned
    return 2.4e11 * float(np.clip(n_rows / 12_500, 1, 4)) / work


def n_epochs(arguments: Arguments, statistics: ColumnStatistics, n_affordable: float) -> int:
    """The model's usual number, or more if a small data set needs them to get its updates.

    A generative fit that will stop by itself may go on for as long as it can afford.
    """
    if arguments.discriminative:
        usual = 10 if arguments.is_led_by_rows else 5
    elif arguments.units_per_class:  # the label is a small part of p(x, y), and is learned last
        usual = 30
    else:  # rows with missing groups are cheap, and each tells less
        usual = 30 if statistics.mostly_lacks_groups else 10
    n_batches = math.ceil(statistics.n_rows / arguments.batch_size)
    n_steps, most = float(LEAST_STEPS), 300
    if arguments.stops_early and not arguments.discriminative:
        affordable = n_affordable / (_sweeps_in_step(2) * arguments.batch_size)
        n_steps, most = np.clip(affordable, n_steps, max(4000, 30 * n_batches)), 1000
    return min(max(usual, math.ceil(n_steps / n_batches)), most)


def most_sweeps(n_affordable_in_step: float) -> int:
    """The sweeps that chains may be given if they are slow to move."""
    fitting = (
        k for k in range(MOST_SWEEPS, 1, -1) if _sweeps_in_step(k) <= 1.1 * n_affordable_in_step
    )
    return next(fitting, 1)


def suits_pool(arguments: Arguments, total_variance: float, n_steps: float) -> bool:
    """Its weights cannot follow steps of more than 1 nat. For long rows those are so short that a
    given rate exceeds them, and a few do not go far."""
    has_enough = arguments.n_iter is None or n_steps >= LEAST_STEPS
    return total_variance <= SHORT_ROWS or (has_enough and not arguments.learning_rate)


def affords_pool(n_affordable_in_step: float) -> bool:
    """It is worth a fit that takes a few times longer than it should, but no more."""
    return _sweeps_in_step(1) < 2.5 * n_affordable_in_step


def _sweeps_in_step(n_sweeps: int) -> float:
    """All the work of a step, its share of the pool's included, as sweeps of one batch."""
    return 2.5 + 2.7 * n_sweeps


def pool_size(arguments: Arguments, n_chains: int, n_entries: float) -> int:
    """Ten members for each chain and at least 1,000, if they fit in a few dozen megabytes.

    It is 0 for a plain fit.
    """
    if arguments.algorithm != "pcd" or arguments.discriminative or arguments.n_sweeps == Ramp(1, 1):
        return 0
    n_fitting = min(2000, 4e6 / (n_entries + 1))
    return n_chains * int(np.clip(n_fitting // n_chains, 1, max(10, math.ceil(1000 / n_chains))))


def pool_work(rate_left: float, n_sweeps: int) -> tuple[float, int]:
    """The share of the chains that come from the pool, and its sweeps in a round.

    Long steps make its weights noisy. So the pool gets its say, and the sweeps that mend it, as the
    rate falls from a quarter to 0.
    """
    lateness = max(0, 1 - 2 * math.sqrt(rate_left))
    return 0.4 + 0.35 * lateness, round(n_sweeps * (1 + 13 * lateness))


def restart_chance(n_chains: int) -> float:
    """In a step, of a long-running chain beside a pool. Each stays in one mode until it restarts,
    so a few must restart often, or their chance shares would pass for the model's."""
    return 0.003 * max(1, 100 / n_chains)


def pool_lag(rate_left: float) -> int:
    """By how many rounds the pool that chains draw from lags behind the newest.

    A step lowers the weights of the very members that it draws, and most in the modes with long
    rows. The model would answer by starving the other modes. A few rounds on, the members no longer
    resemble those that are drawn. But old weights cannot follow the first and longest steps, and
    the last steps must answer to the pool that is kept.
    """
    return POOL_LAG if 0.02 < rate_left < 0.45 else 0


def round_length(
    n_features: int, batch_size: int, n_entries: float, pool_size: int, most_sweeps: int
) -> int:
    """The steps between two moves of the pool. A round ends with a pass over all the weights.

    Small batches take short steps, so a pool can wait for more of them. Where neither it nor the
    sweeps are looked after, a round only brings new probes for the trust region.
    """
    n_steps = 25 / batch_factor(batch_size) if pool_size else 25
    n_steps = max(n_steps, n_features / max(1, batch_size * n_entries))
    return math.ceil(n_steps if pool_size or most_sweeps > 1 else 8 * n_steps)


def n_chains(batch_size: int, n_rows: int, generative: float = 1) -> int:
    """Where the generative term is slight, its noise is lost in that of the labels' term."""
    n = min(batch_size, max(n_rows, 100))
    return math.ceil(n / 4) if generative < MOST_WEIGHT else n


def history_rows(n_rows: int, units: list[Units]) -> int:
    """Scoring a row costs as much as training on several, so a small fit can afford few."""
    rows_per_score = max(block.rows_per_score for block in units)
    return min(max(2, n_rows // rows_per_score), MOST_HISTORY_ROWS)


def rarity_power(arguments: Arguments) -> float:
    """How much larger a rare feature's step is. Chains must keep up with a generative one."""
    return 0.75 if arguments.is_led_by_labels else 0.35


def needs_long_steps(arguments: Arguments, units: list[Units], total_variance: float) -> bool:
    """A generative classifier of long rows learns its labels well only if its steps drive the
    chains from class to class, and a lower layer gives sharper features to those above. Hundreds
    of real units need such steps to learn their variances."""
    if arguments.is_led_by_labels:
        return False
    n_real = sum(block.size for block in units if block.is_standardized)
    if (arguments.units_per_class or arguments.is_lower_layer) and not (
        n_real and arguments.is_led_by_rows
    ):
        return total_variance > SHORT_ROWS
    return n_real > 256


def radius(total_variance: float, *, has_pool: bool = False, is_long: bool = False) -> float:
    """Of the trust region: the deviation, in nats, by which a step moves rows' free energies.

    Those of longer rows differ more, but the weights of a pool cannot follow more than 1.
    """
    if is_long:
        return min(MOST_RADIUS, total_variance / 4)
    return 1.0 if has_pool else max(1.0, math.sqrt(total_variance / SHORT_ROWS))


def discriminative_rate(total_variance: float) -> float:
    return 15 / math.sqrt(total_variance)


def row_led_rate(most_rate: float, units: list[Units]) -> float:
    """Of the generative term. The labels' term pulls on real units too, which have no bound."""
    return 0.4 * most_rate if any(block.is_standardized for block in units) else most_rate


def batch_factor(batch_size: int) -> float:
    """Small batches are noisier."""
    return min(1, math.sqrt(batch_size / 100), batch_size / 30)


def label_step_size(arguments: Arguments, total_variance: float, labelled_rate: float) -> float:
    """A rate that suits a few features would shake a label unit, which every row touches.

    The units of one class move together, so they share a step. `labelled_rate` is the highest
    rate times the share of the rows that have a label.
    """
    if arguments.is_led_by_labels:
        return min(1.0, 0.2 / discriminative_rate(total_variance))
    if arguments.is_led_by_rows:  # the trust region does not measure the labels' weights
        return 1 / max(1, labelled_rate / LABEL_RATE)
    return 1 / arguments.units_per_class


def is_out_of_range(profiles: list[Profile]) -> bool:
    return any(profile.lengths.max() > 1 + 1e-5 for profile in profiles)


def generative_weight(
    arguments: Arguments, total_variance: float, profiles: list[Profile]
) -> float:
    """log p(x) grows with the data's variance, and log p(y | x) does not.

    The weight is zero for values that the units cannot produce, where log p(x) means nothing.
    """
    if is_out_of_range(profiles):
        return 0.0
    return LEADING_WEIGHT if arguments.is_led_by_rows else min(MOST_WEIGHT, 0.3 / total_variance)


def prefers_thinned(hazards: np.ndarray | None) -> bool:
    """A look costs about as much as ten units of a Gibbs sweep. Thinned chains are slow to find a
    false mode, so the sampler must also save much time."""
    return hazards is not None and len(hazards) > 2048 and bool(hazards.mean() < 0.12)


def look_power(arguments: Arguments) -> float:
    """Looks in proportion to the means fetch the fewest weights. But they leave a rare unit unseen
    for hundreds of steps, in which a preconditioned one overshoots."""
    return 0.5 if arguments.precondition else 1.0
