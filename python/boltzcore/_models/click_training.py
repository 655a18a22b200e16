"""How long to train an RBM on clicks, as measured by its lists for held-out ones."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from .._progress import progress_bar
from .._runtime import resolve_seed
from .fitted import rbm_of
from .orders import ByRelevance, click_rows
from .rbm import BernoulliRBM
from .rbm_fit import RBMFit, arguments_of, check_data

LEAST_STEPS, MOST_STEPS = 250, 16_000  # of a trial, unless one epoch takes more
# Weight decay times steps. A short fit and a strong decay both guard against overfitting, and they
# do best together, so one search covers both.
DECAY_STEPS = 4.0
MOST_WORK = 4e11  # rows times weights in a trial, for each million clicks: ten seconds of a core
HELD_OUT_SHARE, LEAST_HELD_OUT, MOST_JUDGED_USERS = 0.1, 50, 2000
LIST_LENGTH = 20  # longer than a usual list, for a steadier score
THINNED_WORK = 100  # a click costs the thinned sampler as much as this many units cost a sweep
LEAST_THINNED_UNITS = 2048


def sampler_for(clicks: sp.csr_array) -> str:
    """A Gibbs sweep ranks a little better, but its cost follows users times items."""
    is_sparse = THINNED_WORK * clicks.nnz < math.prod(clicks.shape)
    return "thinned" if is_sparse and min(clicks.shape) > LEAST_THINNED_UNITS else "gibbs"


def planned(rbm: BernoulliRBM, clicks: sp.csr_array) -> RBMFit:
    arguments = arguments_of(rbm)
    data = check_data(rbm, arguments, click_rows(clicks), None, is_warm=False)
    return RBMFit.planned(rbm, arguments, data, is_warm=False)


@dataclass(frozen=True)
class ClickTraining:
    rbm: BernoulliRBM  # with a seed; its n_iter is ignored, and a weight_decay of 0 is chosen
    clicks: sp.csr_array  # users by items
    n_iter: int | None  # None is chosen

    def best_arguments(self) -> dict[str, object]:
        chosen = self._arguments(self._best_length())
        return chosen if self.n_iter is None else chosen | {"n_iter": self.n_iter}

    def _best_length(self) -> int:
        """Trains for twice as long each time, until the lists get no better."""
        lengths, scores = self._lengths(), list[float]()
        if len(lengths) == 1:
            return lengths[0]
        held_out = _HeldOut.of(self.clicks, resolve_seed(self.rbm.random_state))
        if held_out.held.nnz < LEAST_HELD_OUT:
            return lengths[0]
        for length in lengths:
            scores.append(held_out.score(clone(self.rbm).set_params(**self._arguments(length))))
            if len(scores) > 1 and scores[-1] <= scores[-2]:
                return round(length / 2 * 2 ** _peak(scores))
        return lengths[-1]

    @property
    def _epoch_steps(self) -> int:
        return math.ceil(max(self.clicks.shape) / self.rbm.batch_size)

    def _lengths(self) -> list[int]:
        """The epochs of each trial. With a given n_iter, they serve to choose the decay."""
        n_clicks, is_thinned = self.clicks.nnz, self.rbm.sampler == "thinned"
        n_visits = THINNED_WORK * n_clicks if is_thinned else math.prod(self.clicks.shape)
        affordable = MOST_WORK * max(1, n_clicks / 1e6) / (n_visits * self.rbm.n_components)
        most = min(affordable, max(MOST_STEPS / self._epoch_steps, 16))
        if self.n_iter is not None:
            most = 0 if np.any(self.rbm.weight_decay) else min(most, self.n_iter)
        lengths = [max(1, min(math.ceil(LEAST_STEPS / self._epoch_steps), int(affordable)))]
        while 2 * lengths[-1] <= most:
            lengths.append(2 * lengths[-1])
        return lengths

    def _arguments(self, n_epochs: int) -> dict[str, object]:
        decay = DECAY_STEPS / max(LEAST_STEPS, n_epochs * self._epoch_steps)
        given = self.rbm.weight_decay
        return {"n_iter": n_epochs, "weight_decay": given if np.any(given) else decay}


@dataclass(frozen=True)
class _HeldOut:
    kept: sp.csr_array
    held: sp.csr_array

    @classmethod
    def of(cls, clicks: sp.csr_array, seed: int) -> "_HeldOut":
        rng = np.random.default_rng(seed)
        is_judged = rng.permutation(clicks.shape[0]) < MOST_JUDGED_USERS
        is_held = np.repeat(is_judged, np.diff(clicks.indptr))
        is_held &= rng.random(clicks.nnz) < HELD_OUT_SHARE
        kept = clicks.copy()
        kept.data[is_held] = 0
        kept.eliminate_zeros()
        return cls(kept, clicks - kept)

    def score(self, rbm: BernoulliRBM) -> float:
        """The mean NDCG of the held clicks, after training on the others."""
        fit = planned(rbm, self.kept)
        fit.begin()
        (stage,) = fit.stages()
        epochs = range(stage.n_epochs)
        for epoch in progress_bar("Trial", rbm.verbose, iterable=epochs, unit=" epochs"):
            stage.train(epoch)
        users = np.flatnonzero(np.diff(self.held.indptr))
        order = ByRelevance(rbm_of(rbm).network, self.kept, np.ones(1))
        lists = order.best_items(users, self.kept[users], LIST_LENGTH, fit.plan.arguments.n_threads)
        return float(np.mean(list(map(self._ndcg, users.tolist(), lists))))

    def _ndcg(self, user: int, items: np.ndarray) -> float:
        own = slice(*self.held.indptr[user : user + 2])
        gains = self.held.data[own]
        found = np.sum((items[:, None] == self.held.indices[own]) * gains, axis=1)
        return _discounted(found) / _discounted(np.sort(gains)[::-1][:LIST_LENGTH])


def _peak(scores: list[float]) -> float:
    """Of the parabola through the last three, in places from the middle one, which is the highest.
    Between two trials that nearly tie, it does not leave the choice to their noise."""
    if len(scores) < 3:
        return 0
    before, best, after = scores[-3:]
    return (after - before) / (4 * best - 2 * before - 2 * after)


def _discounted(gains: np.ndarray) -> float:
    return float(np.sum(gains / np.log2(2 + np.arange(len(gains)))))
