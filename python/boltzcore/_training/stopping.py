"""Early stopping: follows the score of held-out rows, and keeps the best epoch."""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._engine.rows import Rows
from .plan import Plan
from .scores import class_scores
from .stage import Watcher
from .state import BestEpoch, FittedRBM

# Patience is at least this many epochs, this many steps and this share of the epochs so far.
LEAST_EPOCHS, LEAST_STEPS, PATIENCE_SHARE = 2, 50, 0.4
SETTLING_EPOCHS = 10  # at least, since the rate falls once an epoch
SETTLING_STEPS, CHAIN_SETTLING_STEPS = 300, 1000  # at least; chains need longer to catch up
# An epoch whose score is this near the peak, in nats and as a share of it, is as good. The later
# of the two is kept, since its rate was lower.
TOLERANCE, TOLERANCE_SHARE = 0.02, 0.002
SHAKEN_SHARE = 0.5  # the same, where long steps hide any gain until the rate falls


class Validation(Watcher):
    """Records a classifier's accuracy, and stops a fit whose arguments ask for that.

    When the score has stopped rising, the fit goes back to its best epoch. An automatic rate then
    falls to zero over a few more, which settles the noise of the steps before.
    """

    def __init__(
        self, rbm: FittedRBM, plan: Plan, rows: Rows, row_scores: Callable[[], np.ndarray]
    ) -> None:
        """`row_scores` gives the rows' pseudo-likelihoods, which the history has just taken."""
        self.rbm, self.plan, self.arguments, self.rows = rbm, plan, plan.arguments, rows
        self.row_scores = row_scores
        self.scores_labels_alone = plan.shakes and rbm.network.n_classes > 0
        # The labels gain when an automatic rate falls.
        self.awaits_gain = self.scores_labels_alone and not plan.arguments.learning_rate

    def after_epoch(self, epoch: int) -> None:
        rbm, merit = self.rbm, self._merit()
        if not self.arguments.stops_early:
            return
        assert rbm.training
        best = rbm.best
        if best and best.settling:
            return
        epoch = rbm.n_iter - 1
        peak = (best.epoch, best.merit) if best and not merit > best.merit else (epoch, merit)
        if peak[0] == epoch or self._is_as_good(merit, peak[1]):
            peak = (epoch, peak[1]) if self.awaits_gain else peak  # patience starts again
            rbm.best = best = None  # frees the old copy first
            rbm.best = BestEpoch(*peak, copy.deepcopy(rbm.network), rbm.training.pool, None)
        if self._has_run_out() and not self.arguments.learning_rate and not self.arguments.patience:
            self._go_back()
            assert rbm.best
            n_steps = SETTLING_STEPS if self.arguments.is_led_by_labels else CHAIN_SETTLING_STEPS
            for_steps = math.ceil(n_steps / self.plan.n_batches)
            n_epochs = max(self._patience(), SETTLING_EPOCHS, for_steps)
            rbm.best.settling = rbm.n_iter, min(self.plan.n_epochs, rbm.n_iter + n_epochs)

    def has_seen_enough(self) -> bool:
        best = self.rbm.best
        if best and best.settling:
            return self.rbm.n_iter >= best.settling[1]
        return self._has_run_out()

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        if error_type is None and self.rbm.best:
            if not self.rbm.best.settling:
                self._go_back()
            self.rbm.best = None

    def _go_back(self) -> None:
        rbm = self.rbm
        assert rbm.best and rbm.training
        rbm.network, rbm.training.pool = rbm.best.network, rbm.best.pool
        rbm.training.earlier_pools = ()

    def _merit(self) -> tuple[float, ...]:
        """The objective, with pseudo-likelihood for the features' part unless the steps are too
        long for that. Given a patience, it is accuracy, and then log p(y | x) for ties."""
        arguments, score = self.arguments, 0.0
        if self.rbm.network.n_classes and (labelled := self.rows.labelled()):
            accuracy, score = class_scores(self.rbm, arguments, labelled)
            self.rbm.record(validation_accuracy=accuracy)
            if arguments.patience:
                return accuracy, score
        if arguments.stops_early and not arguments.discriminative and not self.scores_labels_alone:
            score += self._typical(self.row_scores())
        return (float(score),)

    def _typical(self, scores: np.ndarray) -> float:
        """Their mean. Real values can score without bound, and lose more as the model sharpens, so
        an outlier counts only as far down as Tukey's outer fence."""
        if self.rbm.network.is_standardized:
            low, high = np.quantile(scores, [0.25, 0.75])
            scores = np.maximum(scores, low - 3 * (high - low))
        return float(scores.mean())

    def _is_as_good(self, merit: tuple[float, ...], peak: tuple[float, ...]) -> bool:
        margin = TOLERANCE + (SHAKEN_SHARE if self.awaits_gain else TOLERANCE_SHARE) * abs(peak[0])
        return not self.arguments.patience and merit[0] > peak[0] - margin

    def _patience(self) -> int:
        assert self.rbm.best
        shortest = max(LEAST_EPOCHS, LEAST_STEPS / self.plan.n_batches)
        share = PATIENCE_SHARE * (self.rbm.best.epoch + 1)
        return self.arguments.patience or math.ceil(max(shortest, share))

    def _has_run_out(self) -> bool:
        best, arguments = self.rbm.best, self.arguments
        if self.rbm.network.n_classes and arguments.learning_rate and not arguments.must_stop_early:
            return False  # at a given rate, log p(y | x) swings too much to show its trend
        return best is not None and self.rbm.n_iter > best.epoch + self._patience()
