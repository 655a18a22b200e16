"""The watchers of one RBM's epochs: its history, a progress bar and checks of the result."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._diagnosis.report import Figure, overfitted, unstable
from .._engine import holes, inference, likelihood
from .._engine.rows import Rows
from .._progress import progress_bar
from .._warnings import warn
from . import auto, scores
from .epoch import train_epoch
from .plan import Plan
from .stage import Progress, Stage, Watcher
from .state import FittedRBM
from .stopping import Validation
from .streams import SCORES

N_CHECKED_ROWS = 32
MANY_EPOCHS = 30  # in which a model can learn a row by heart
SLACK = 0.15  # what random weights may cost a model that has hardly been trained


def rbm_stage(name: str, rbm: FittedRBM, plan: Plan, train: Rows, validation: Rows | None) -> Stage:
    """The epochs of one RBM, with the watchers that its arguments ask for."""
    arguments, watchers = plan.arguments, list[Watcher]()
    watchers.append(history := History(rbm, plan, train, validation))
    # Watchers end in reverse order, so the checks see the epoch that was kept.
    if not rbm.network.n_classes:
        watchers.append(ConstantFeatures(rbm, plan, train))
    if not (rbm.network.n_classes or arguments.is_lower_layer or arguments.algorithm == "cd"):
        watchers.append(HeavyRow(rbm, plan, train))
    if not arguments.is_led_by_labels:
        watchers.append(Collapse(rbm, plan, train, validation))
    if validation:
        watchers.append(Validation(rbm, plan, validation, lambda: history.row_scores))
    if arguments.verbose:
        figures = partial(_last_score, rbm)
        watchers.append(ProgressBar(name, rbm, plan.n_epochs, plan.statistics.n_rows, figures))
    return Stage(rbm, plan.n_epochs, partial(train_epoch, rbm, plan, train), watchers)


class History(Watcher):
    """Records each epoch's time, and the scores of a fixed sample of rows."""

    def __init__(self, rbm: FittedRBM, plan: Plan, train: Rows, validation: Rows | None) -> None:
        self.rbm, self.n_threads, self.sample = rbm, plan.arguments.n_threads, None
        self.row_scores = np.empty(0)  # the sample's pseudo-likelihoods after the last epoch
        n_rows = plan.arguments.history_rows
        if plan.arguments.stops_early and not plan.arguments.discriminative:
            n_rows = auto.MOST_HELD_OUT  # whose score will stop the fit
        elif n_rows is None:
            n_rows = (
                auto.MOST_HISTORY_ROWS
                if validation
                else auto.history_rows(plan.statistics.n_rows, plan.units)
            )
        if n_rows:
            self.sample = (validation or train).evenly_spaced(n_rows).gathered(self.n_threads)
            self.sites = inference.site_weights(rbm.network, scores.N_SITES)

    def before_epoch(self) -> None:
        self.began = time.perf_counter()

    def after_epoch(self, epoch: int) -> None:
        seconds, network = time.perf_counter() - self.began, self.rbm.network
        if self.sample:
            sums = inference.pseudo_likelihood(
                network,
                self.sample,
                self.sites,
                self.n_threads,
                effort=holes.FOR_HISTORY,
                with_error=True,
            )
            self.row_scores = sums[: len(self.sample)]
            score, error = sums.reshape(2, -1).mean(axis=1)
            self.rbm.record(
                pseudo_likelihood=score, reconstruction_error=error / network.n_features
            )
        self.rbm.record(seconds=seconds)


class Collapse(Watcher):
    """Warns if training ends with a model that is worse than independent columns."""

    def __init__(self, rbm: FittedRBM, plan: Plan, train: Rows, validation: Rows | None) -> None:
        self.rbm, self.arguments, self.train, self.validation = (
            rbm,
            plan.arguments,
            train,
            validation,
        )

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        if error_type is not None or not self.rbm.training:
            return
        own = self._gain(self.train)
        self.rbm.training.gain = own.value, own.lowest
        if not own.is_sound:
            warn(unstable(own.value), ConvergenceWarning)
        elif self.validation and not (held_out := self._gain(self.validation)).is_sound:
            warn(overfitted(held_out.value, own.value), ConvergenceWarning)

    def _gain(self, rows: Rows) -> Figure:
        sample = rows.evenly_spaced(N_CHECKED_ROWS)
        return scores.gain(self.rbm.network, sample, self.arguments.n_threads, SLACK)


class ConstantFeatures(Watcher):
    """Warns if a whole fit ends with hidden units that ignore rows which do vary."""

    def __init__(self, rbm: FittedRBM, plan: Plan, rows: Rows) -> None:
        self.rbm, self.plan, self.rows = rbm, plan, rows

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        plan, n_threads = self.plan, self.plan.arguments.n_threads
        cause, statistics = plan.units[0].blind_spot, plan.statistics
        is_whole = plan.arguments.stops_early or self.rbm.n_iter == plan.n_epochs
        if error_type is not None or not cause or not is_whole:
            return
        means, variance = statistics.means, statistics.variances.sum()
        # Small values, as in tf-idf rows, still differ plainly from the zeros among them.
        rows_vary = statistics.variances.max() > 1e-3 or statistics.lowest.min() == 0 < variance
        if rows_vary and variance < np.sum(means * (1 - means)) / 2:
            sample = self.rows.evenly_spaced(100).gathered(n_threads)
            seen = inference.reconstruct(self.rbm.network, sample, n_threads)
            if seen.var(axis=0).sum() < variance / 100:
                warn(f"the hidden units came out nearly the same for every row. {cause}")


class HeavyRow(Watcher):
    """Warns if a row has become a narrow mode that outweighs all else. No chain enters or leaves
    such a mode, so the steps never learn its weight."""

    def __init__(self, rbm: FittedRBM, plan: Plan, rows: Rows) -> None:
        self.rbm, self.plan, self.rows = rbm, plan, rows

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        rbm, rows, n_threads = self.rbm, self.rows.whole(), self.plan.arguments.n_threads
        are_states = rows and not rows.has_unknown and not auto.is_out_of_range(self.plan.profiles)
        if error_type is not None or rbm.n_iter < MANY_EPOCHS or not are_states:
            return
        seed = rbm.streams.fixed(SCORES)
        excess = likelihood.excess_of_heaviest_row(rbm.network, rows, seed, n_threads)
        if excess > likelihood.MOST_EXCESS:
            warn(
                f"One training row has e^{excess:.0f} times the mass of all the rest of the model. "
                "Its samples do not show this, and its log-likelihoods may come out that much too "
                "high. Fit with fewer hidden units, or on more rows.",
                ConvergenceWarning,
            )


class ProgressBar(Watcher):
    def __init__(
        self,
        name: str,
        progress: Progress,
        n_epochs: int,
        n_rows: int,
        figures: Callable[[], dict[str, float]] = dict,
    ) -> None:
        self.name, self.progress, self.n_rows, self.figures = name, progress, n_rows, figures
        self.options = {"total": n_epochs * n_rows, "unit": " rows", "unit_scale": True}

    def __enter__(self) -> None:
        self.bar = progress_bar(
            self.name, True, initial=self.progress.n_iter * self.n_rows, **self.options
        )

    def after_epoch(self, epoch: int) -> None:
        self.bar.set_postfix(epoch=self.progress.n_iter, **self.figures(), refresh=False)
        self.bar.update(self.n_rows)

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        if error_type is None:  # a fit that stops early is whole too
            self.bar.total = self.bar.n
        self.bar.close()


def _last_score(rbm: FittedRBM) -> dict[str, float]:
    return {name: x[-1] for name, x in rbm.history.items() if name == "pseudo_likelihood"}
