"""Chooses the weight decay by the pseudo-likelihood of held-out rows.

The search is over the precision of the prior on a coupling, which is the decay times the number of
rows. That carries over from a part of the rows to all, and from one algorithm to another.
"""

from dataclasses import replace

import numpy as np

from .._progress import progress_bar
from .._warnings import warn
from . import schedule
from .epoch import train_epoch
from .graph import Graph
from .plan import PATTERN_DECAY, Plan, plan_for
from .scores import pseudo_likelihood
from .training import first_parameters, new_training

FIRST_PRECISION, FACTOR, LOWEST_LEVEL = 10.0, 3.0, -4  # a level multiplies it by the factor
# With this many rows of fair coins for each unit, the decay hardly matters.
PLENTY, PRECISION_FOR_PLENTY = 30, 1.0
FEWEST_ROWS = 20
TOLERANCE = 0.015  # of the held-out gain over independent sites, within which decays are as good
HELD_OUT_SHARE, MOST_HELD_OUT = 0.2, 2000
BATCH_SIZE, MOST_ROWS, MOST_EPOCHS = 512, 25_600, 10  # of each trial


def choose_decay(plan: Plan, rng: np.random.Generator) -> float:
    if plan.arguments.weight_decay is not None:
        return plan.arguments.weight_decay
    if plan.are_patterns or plan.sites.n_hidden:  # pairs alone cannot tell what hidden units need
        return PATTERN_DECAY
    variances = plan.variances
    if plan.n_effective * 4 * variances.mean() >= PLENTY * len(variances):
        return PRECISION_FOR_PLENTY / plan.n_effective
    kept, held = _split(plan, rng)
    if plan.n_effective < FEWEST_ROWS or np.count_nonzero(held) < 2 or not kept.any():
        return FIRST_PRECISION / plan.n_effective
    # Contacts and recovered couplings gain from less noise. Binary units are fitted by chains for
    # their covariances, which a decay shrinks.
    leans_low = plan.sites.are_binary and not plan.arguments.is_by_site
    precision, has_gain = _search(_Trials(plan, kept, held, rng), leans_low)
    if not has_gain and plan.sites.are_binary and plan.n_effective <= plan.sites.n_sites:
        warn(
            f"These {plan.n_effective:.0f} rows show no correlations that carry over to held-out "
            "ones, so they are stored as patterns, and the model will not describe other rows. To "
            "fit little more than their means, pass weight_decay=1"
        )
        return PATTERN_DECAY
    return precision / plan.n_effective


def _split(plan: Plan, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The weight of each row in training, and among the held-out rows. Counts are shared out."""
    weights, n_rows = plan.weights, len(plan.weights)
    share = min(HELD_OUT_SHARE, MOST_HELD_OUT / n_rows)
    if np.all(weights == np.rint(weights)):
        held = rng.binomial(weights.astype(np.int64), share).astype(float)
    else:
        held = weights * (rng.random(n_rows) < share)
    return (weights - held) * (rng.permutation(n_rows) < MOST_ROWS), held


class _Trials:
    """Fits at one precision after another, each from the last one's model."""

    def __init__(
        self, plan: Plan, kept: np.ndarray, held: np.ndarray, rng: np.random.Generator
    ) -> None:
        arguments = replace(
            plan.arguments,
            algorithm="pseudo_likelihood",
            n_updates=None,
            learning_rate=None,
            batch_size=BATCH_SIZE,
        )
        sites = plan.sites
        self.plan, self.rng = plan_for(arguments, sites, plan.rows, kept), rng
        self.rows, self.weights = plan.rows[held > 0], held[held > 0] / held.sum()
        self.n_held = held.sum() if held.max() > 1 else 1 / np.sum(self.weights**2)
        parameters = first_parameters(self.plan, rng)
        self.graph = Graph(sites, parameters, parameters.fields, arguments.n_threads)
        self.training = new_training(self.plan, rng)

    def scores(self) -> np.ndarray:
        """Of the held-out rows."""
        return pseudo_likelihood(self.graph, self.rows, self.rng)

    def error(self, values: np.ndarray) -> float:
        """The standard error of a mean over the held-out rows."""
        deviations = values - self.weights @ values
        return float(np.sqrt(np.sum(self.weights * deviations**2) / self.n_held))

    def train(self, precision: float) -> None:
        plan, training = replace(self.plan, decay=precision / self.plan.n_effective), self.training
        training.settling, training.rate_boost = None, 1.0
        mismatches, norms = list[float](), list[float]()
        while not training.settling and len(norms) < MOST_EPOCHS:
            mismatches.append(train_epoch(plan, training, self.graph, self.rng))
            norms.append(self.graph.core.coupling_norm())
            schedule.follow(plan, training, mismatches, norms)
        training.settle_over(plan.epoch_updates)
        train_epoch(plan, training, self.graph, self.rng)


def _search(trials: _Trials, leans_low: bool) -> tuple[float, bool]:
    """Walk to the best level of a grid, and take the highest or the lowest precision that is nearly
    as good. Also tell whether pairs clearly gain anything."""
    independent, scores = trials.scores(), dict[int, np.ndarray]()
    highest = max(1, int(np.log(trials.plan.n_effective / FIRST_PRECISION) / np.log(FACTOR)))
    bar = progress_bar("Weight decay", trials.plan.arguments.verbose, unit=" trials")

    def score(level: int) -> float:
        if level not in scores:
            trials.train(FIRST_PRECISION * FACTOR**level)
            scores[level] = trials.scores()
            bar.update()
        return float(trials.weights @ scores[level])

    with bar:
        best = 0
        for step in (1, -1):
            while LOWEST_LEVEL <= best + step <= highest and score(best) < score(best + step):
                best += step
        around = np.clip(best, LOWEST_LEVEL + 1, highest - 1) + np.arange(-1, 2)
        parabola = np.polyfit(around, [score(level) for level in around], 2)
    levels = np.linspace(around[0], around[-1], 41)
    curve = np.polyval(parabola, levels)
    gain = curve.max() - trials.weights @ independent
    has_gain = bool(gain > 3 * trials.error(scores[best] - independent))
    if leans_low and has_gain:
        level = levels[curve >= curve.max() - TOLERANCE * gain].min()
    else:
        chance = trials.error(scores[around[1]] - scores[around[2]])
        level = levels[curve >= curve.max() - max(TOLERANCE * gain, chance)].max()
    return float(FIRST_PRECISION * FACTOR**level), has_gain
