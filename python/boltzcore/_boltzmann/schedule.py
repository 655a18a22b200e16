"""When a fit lets its rate fall, and when it ends.

It trains at a steady rate until the mismatch is calm, and then settles: the rate falls to 0. New
chains then check the model. While they do not match the data, it settles again, from a lower rate,
for twice as long and with twice the chains.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._warnings import warn
from . import sampling
from .epoch import run_updates, some_rows
from .graph import Graph
from .mismatch import mismatch
from .plan import Plan
from .training import Training

# Mismatches: at which the rate may fall, at which a fit is done, and above which it warns.
CALM, MATCHED, DOUBTFUL = 0.25, 1.0, 3.0
MOST_GROWTH = 1.05  # of the couplings' norm, over the last third of the epochs
SLOW, MOST_BOOST = 1 / 3, 16.0  # an epoch that leaves more of the mismatch doubles the rate
MOST_STEADY_UPDATES, MOST_STEADY_EPOCHS = 3000, 30  # whichever is more
SETTLING_SHARE, LEAST_SETTLING_EPOCHS = 0.5, 4
# So that the noise of the batches is small beside that of the rows, where passes are cheap.
LEAST_SETTLING_PASSES, MOST_CHEAP_UNITS = 8, 2000
MOST_REFINEMENTS = 4  # the last only to avoid a warning
MOST_WORK = 1e12  # additions in a refinement after the first: a minute or two on two cores
MISSED_STRIDE = 16  # one chain in this many is put in a mode that annealing missed
N_SEARCH_ROWS = 100  # from which chains look for a mode that annealing misses


def most_epochs(plan: Plan) -> int:
    if plan.arguments.n_updates:
        return math.ceil(plan.arguments.n_updates / plan.epoch_updates)
    steady = _most_steady_epochs(plan)
    return steady + _settling_epochs(plan, steady) * (2 ** (MOST_REFINEMENTS + 1) - 1)


def follow(
    plan: Plan, training: Training, mismatches: Sequence[float], norms: Sequence[float]
) -> None:
    """After an epoch at the steady rate, given the figures of each so far.

    Swings hide a slow drift from the mismatch, and the couplings' norm shows it.
    """
    n_epochs, last = len(mismatches), mismatches[-1]
    if n_epochs < 2:
        return
    is_calm, drifts = last < CALM, norms[-1] > MOST_GROWTH * norms[-1 - max(1, n_epochs // 3)]
    if (is_calm and not drifts) or n_epochs >= _most_steady_epochs(plan):
        training.settle_over(_settling_epochs(plan, n_epochs) * plan.epoch_updates)
    elif plan.arguments.is_by_site and (last > SLOW * mismatches[-2] or (is_calm and n_epochs > 2)):
        training.rate_boost = min(MOST_BOOST, 2 * training.rate_boost)


class Verdict(NamedTuple):
    mismatch: float
    at_most: float = 0.0  # the mismatch with the noise of its own measurement
    missed: float = -math.inf  # the logarithm of one state's weight over all that chains found

    @property
    def has_matched(self) -> bool:
        return self.mismatch <= DOUBTFUL


def check(plan: Plan, training: Training, graph: Graph, rng: np.random.Generator) -> Verdict:
    """Of a model that has settled, by chains that start as those of `sample` do.

    They replace the training's own, so a false mode that they find is trained away. Some are put
    in any mode that they miss.
    """
    plan = replace(plan, arguments=replace(plan.arguments, algorithm="gibbs", anneal_from=1.0))
    n_chains = len(training.chains) or plan.arguments.batch_size
    training.chains, log_z, _ = sampling.draw(graph, n_chains, sampling.N_SWEEPS, rng)
    updates = range(training.n_updates, training.n_updates + plan.epoch_updates)
    training.last_gradient = run_updates(plan, training, graph, updates, rng, moves=False)
    again = run_updates(plan, training, graph, updates, rng, moves=False)
    starts = plan.rows[some_rows(plan, N_SEARCH_ROWS, rng)]
    heaviest, log_weight = sampling.heaviest_state(graph, starts, rng)
    if (missed := log_weight - log_z) > sampling.MOST_MISSED:
        training.chains[::MISSED_STRIDE] = heaviest
    found = mismatch(plan, training.last_gradient, again)
    again += training.last_gradient
    return Verdict(found, mismatch(plan, again, again) / 2, missed)


def refine(plan: Plan, training: Training, verdict: Verdict) -> None:
    """Plan another settling, if the model may need one and the arguments allow it."""
    arguments, sites = plan.arguments, plan.sites
    misses = verdict.missed > sampling.MOST_MISSED
    if (
        arguments.n_updates
        or arguments.algorithm != "gibbs"
        or (verdict.at_most <= MATCHED and not misses)
    ):
        return
    assert training.settling
    n_updates, n_chains = (
        2 * (training.settling[1] - training.settling[0]),
        2 * len(training.chains),
    )
    work = n_updates * n_chains * arguments.n_sweeps * sites.n_units * (plan.means.sum() + 20)
    most = MOST_REFINEMENTS - (verdict.has_matched and not misses) if work < MOST_WORK else 1
    if training.n_refinements < most:
        training.settle_over(n_updates)
        training.chains = np.tile(training.chains, (2, 1))
        training.n_refinements += 1


def warn_of(plan: Plan, verdict: Verdict) -> None:
    arguments = plan.arguments
    if verdict.missed > sampling.MOST_MISSED:
        warn(sampling.missed_mode(verdict.missed), ConvergenceWarning)
    if not verdict.has_matched:
        if arguments.algorithm == "mean_field":
            remedy = "Mean field is biased: use algorithm='gibbs'."
        elif arguments.n_updates or arguments.learning_rate:
            remedy = "Raise n_updates, or leave it and learning_rate at 'auto'."
        else:
            remedy = "Raise n_sweeps, batch_size or weight_decay."
        warn(
            f"The fit has not matched the data: the model's means and pair statistics are "
            f"{verdict.mismatch:.1f} standard errors off. {remedy}",
            ConvergenceWarning,
        )


def _most_steady_epochs(plan: Plan) -> int:
    return max(MOST_STEADY_EPOCHS, MOST_STEADY_UPDATES // plan.epoch_updates)


def _settling_epochs(plan: Plan, n_steady: int) -> int:
    n_passes = LEAST_SETTLING_PASSES if plan.sites.n_units <= MOST_CHEAP_UNITS else 0
    for_passes = n_passes * plan.n_batches / plan.epoch_updates
    return math.ceil(max(LEAST_SETTLING_EPOCHS, for_passes, SETTLING_SHARE * n_steady))
