"""Early stopping: follows the score of held-out rows, and keeps the best epoch."""

import copy
import math
from dataclasses import replace
from typing import Any

from .._engine.rows import Rows
from .plan import Plan
from .scores import class_scores, pseudo_likelihoods
from .stage import Watcher
from .state import BestEpoch, FittedRBM

# Patience is at least this many epochs, this many steps and this share of the epochs so far.
LEAST_EPOCHS, LEAST_STEPS, PATIENCE_SHARE = 2, 50, 0.4
# An epoch whose score is this near the peak, in nats and as a share of it, is as good. The later
# of the two is kept, since its rate was lower.
TOLERANCE, TOLERANCE_SHARE = 0.02, 0.002


class Validation(Watcher):
    """Records a classifier's accuracy, and stops a fit whose arguments ask for that.

    When the score has stopped rising, the fit goes back to its best epoch. An automatic rate then
    falls to zero over a few more, which settles the noise of the steps before.
    """

    def __init__(self, rbm: FittedRBM, plan: Plan, rows: Rows) -> None:
        self.rbm, self.plan, self.arguments, self.rows = rbm, plan, plan.arguments, rows

    def after_epoch(self, epoch: int) -> None:
        rbm, merit = self.rbm, self._merit()
        if not self.arguments.stops_early:
            return
        assert rbm.training
        peak = rbm.best and (rbm.best.epoch, rbm.best.merit)
        if not peak or merit > peak[1]:
            peak = rbm.n_iter - 1, merit
        if peak[0] == rbm.n_iter - 1 or self._is_as_good(merit, peak[1]):
            settling = rbm.best.settling if rbm.best else None
            rbm.best = None  # frees the old copy first
            rbm.best = BestEpoch(*peak, copy.deepcopy(rbm.network), rbm.training.pool, settling)
        assert rbm.best
        if self._will_settle() and self._has_run_out():
            end = min(self.plan.n_epochs, rbm.n_iter + self._patience())
            rbm.best = replace(rbm.best, settling=(rbm.n_iter, end))
            rbm.network, rbm.training.pool = copy.deepcopy(rbm.best.network), rbm.best.pool

    def has_seen_enough(self) -> bool:
        best = self.rbm.best
        if best and best.settling:
            return self.rbm.n_iter >= best.settling[1]
        return self._has_run_out()

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        rbm = self.rbm
        if error_type is None and rbm.best and rbm.training:
            rbm.network, rbm.training.pool, rbm.best = rbm.best.network, rbm.best.pool, None

    def _merit(self) -> tuple[float, ...]:
        """The objective, with pseudo-likelihood for the features' part. Given a patience, it is
        accuracy and then log p(y | x), which breaks the ties of imbalanced data."""
        arguments, score = self.arguments, 0.0
        if self.rbm.network.n_classes:
            accuracy, score = class_scores(self.rbm, arguments, self.rows)
            self.rbm.record(validation_accuracy=accuracy)
            if arguments.patience:
                return accuracy, score
        if arguments.stops_early and not arguments.discriminative:
            score += pseudo_likelihoods(self.rbm.network, self.rows, arguments.n_threads).mean()
        return (float(score),)

    def _is_as_good(self, merit: tuple[float, ...], peak: tuple[float, ...]) -> bool:
        margin = TOLERANCE + TOLERANCE_SHARE * abs(peak[0])
        return not self.arguments.patience and merit[0] > peak[0] - margin

    def _patience(self) -> int:
        assert self.rbm.best
        shortest = max(LEAST_EPOCHS, LEAST_STEPS / self.plan.n_batches)
        share = PATIENCE_SHARE * (self.rbm.best.epoch + 1)
        return self.arguments.patience or math.ceil(max(shortest, share))

    def _has_run_out(self) -> bool:
        best = self.rbm.best
        return best is not None and self.rbm.n_iter > best.epoch + self._patience()

    def _will_settle(self) -> bool:
        assert self.rbm.best
        is_automatic = not self.arguments.learning_rate and not self.arguments.patience
        return is_automatic and not self.rbm.best.settling
