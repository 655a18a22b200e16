"""The watchers of one RBM's epochs: its history, early stopping, a progress bar and a check."""

import copy
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from .. import _core
from .._engine import inference
from .._engine.rows import Rows, stacked
from .._warnings import warn
from . import auto
from .epoch import train_epoch
from .plan import Plan
from .stage import Progress, Stage, Watcher
from .state import BestEpoch, FittedRBM
from .streams import VOTES

HISTORY_SITES = 256


def rbm_stage(name: str, rbm: FittedRBM, plan: Plan, train: Rows, validation: Rows | None) -> Stage:
    """The epochs of one RBM, with the watchers that its arguments ask for."""
    arguments, watchers = plan.arguments, list[Watcher]()
    watchers.append(History(rbm, plan, train, validation))
    if not rbm.network.n_classes:
        watchers.append(ConstantFeatures(rbm, plan, train))
    elif validation:
        watchers.append(Validation(rbm, plan, validation))
    if arguments.verbose:
        scores = partial(_last_score, rbm)
        watchers.append(ProgressBar(name, rbm, plan.n_epochs, plan.statistics.n_rows, scores))
    return Stage(rbm, plan.n_epochs, partial(train_epoch, rbm, plan, train), watchers)


class History(Watcher):
    """Records each epoch's time, and the scores of a fixed sample of rows."""

    def __init__(self, rbm: FittedRBM, plan: Plan, train: Rows, validation: Rows | None) -> None:
        self.rbm, self.n_threads, self.sample = rbm, plan.arguments.n_threads, None
        n_rows = plan.arguments.history_rows
        if n_rows is None:
            n_rows = (
                auto.MOST_HISTORY_ROWS
                if validation
                else auto.history_rows(plan.statistics.n_rows, plan.units)
            )
        if n_rows:
            self.sample = (validation or train).evenly_spaced(n_rows).gathered(self.n_threads)
            self.sites = inference.site_weights(rbm.network, HISTORY_SITES)

    def before_epoch(self) -> None:
        self.began = time.perf_counter()

    def after_epoch(self, epoch: int) -> None:
        seconds, network = time.perf_counter() - self.began, self.rbm.network
        if self.sample:
            sums = _core.infer.pseudo_likelihood(
                network,
                self.sample.matrix,
                self.sites,
                classes=self.sample.classes,
                with_error=True,
                n_threads=self.n_threads,
            )
            score, error = sums.reshape(2, -1).mean(axis=1)
            _record(
                self.rbm, pseudo_likelihood=score, reconstruction_error=error / network.n_features
            )
        _record(self.rbm, seconds=seconds)


class Validation(Watcher):
    """Records a classifier's accuracy. With patience, it stops early and keeps the best epoch."""

    def __init__(self, rbm: FittedRBM, plan: Plan, rows: Rows) -> None:
        self.rbm, self.arguments, self.rows = rbm, plan.arguments, rows

    def after_epoch(self, epoch: int) -> None:
        rbm, merit = self.rbm, self._merit()
        _record(rbm, validation_accuracy=merit[0])
        if self.arguments.patience and (rbm.best is None or merit > rbm.best.merit):
            rbm.best = None  # frees the old copy first
            rbm.best = BestEpoch(rbm.n_iter - 1, merit, copy.deepcopy(rbm.network))

    def has_seen_enough(self) -> bool:
        best = self.rbm.best
        return best is not None and self.rbm.n_iter > best.epoch + self.arguments.patience

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        if error_type is None and self.rbm.best:
            self.rbm.network, self.rbm.best = self.rbm.best.network, None

    def _merit(self) -> tuple[float, float]:
        """Accuracy, and then the mean log p(y | x). That breaks the ties of imbalanced data, where
        accuracy stays at the majority's share for many epochs."""
        prediction, n_threads = self.arguments.prediction, self.arguments.n_threads
        seed, n_right, log_p = self.rbm.streams.fixed(VOTES), 0, 0.0
        for part in self.rows.slices():
            rows = part.gathered(n_threads)
            slices = inference.class_probabilities(
                self.rbm.network, rows.matrix, prediction, seed, n_threads
            )
            p = stacked(slices, len(rows))
            n_right += int(np.sum(p.argmax(axis=1) == rows.classes))
            log_p += float(np.log(p[rows.numbers, rows.classes] + 1e-30).sum())
        return n_right / len(self.rows), log_p / len(self.rows)


class ConstantFeatures(Watcher):
    """Warns if a whole fit ends with hidden units that ignore rows which do vary."""

    def __init__(self, rbm: FittedRBM, plan: Plan, rows: Rows) -> None:
        self.rbm, self.plan, self.rows = rbm, plan, rows

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        plan, n_threads = self.plan, self.plan.arguments.n_threads
        causes = {units.blind_spot for units in plan.units if units.blind_spot}
        if error_type is None and causes and self.rbm.n_iter == plan.n_epochs:
            sample = self.rows.evenly_spaced(100).gathered(n_threads)
            means = inference.hidden_means(self.rbm.network, sample.matrix, n_threads)
            if np.ptp(means, axis=0).max() < 1e-3 < plan.statistics.variances.max():
                warn(f"the hidden units came out the same for every row. {'. '.join(causes)}")


class ProgressBar(Watcher):
    def __init__(
        self,
        name: str,
        progress: Progress,
        n_epochs: int,
        n_rows: int,
        figures: Callable[[], dict[str, float]] = dict,
    ) -> None:
        self.progress, self.n_rows, self.figures = progress, n_rows, figures
        self.options = {"desc": name, "total": n_epochs * n_rows, "unit": " rows"}

    def __enter__(self) -> None:
        self.bar = tqdm(initial=self.progress.n_iter * self.n_rows, unit_scale=True, **self.options)

    def after_epoch(self, epoch: int) -> None:
        self.bar.set_postfix(epoch=self.progress.n_iter, **self.figures(), refresh=False)
        self.bar.update(self.n_rows)

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        self.bar.close()


def _record(rbm: FittedRBM, **figures: float) -> None:
    for name, value in figures.items():
        rbm.history[name] = np.append(rbm.history.get(name, []), value)


def _last_score(rbm: FittedRBM) -> dict[str, float]:
    return {name: x[-1] for name, x in rbm.history.items() if name == "pseudo_likelihood"}
