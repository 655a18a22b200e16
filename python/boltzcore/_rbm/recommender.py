"""Collaborative filtering with an RBM (Salakhutdinov, Mnih and Hinton 2007)."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _core
from .._checks import check_choice, check_int
from .._matrix import view
from .._model_file import FilePath
from .._runtime import Seed
from .estimator import AfterEpoch, Callback, Estimator
from .examples import Job
from .labels import positions
from .machines import SoftmaxRBM
from .options import Schedule
from .ratings import check_ratings, id_columns

PRIOR_RATINGS = 10  # every mean and histogram is shrunk as if by this many typical ratings
PLAIN: dict[str, Any] = {"centered": False, "precondition": False}  # boosted steps overfit ratings


@dataclass(eq=False, repr=False)
class RBMRecommender(RegressorMixin, Estimator):
    """Predicts ratings with a `SoftmaxRBM` in which unrated pairs are missing groups.

    Parameters
    ----------
    n_components : int
        Hidden units.
    axis : {"item", "user"}
        Whose vector of ratings is one training row.
    learning_rate, batch_size, n_iter, n_sweeps, weight_decay, n_threads, random_state, verbose
        As in `BernoulliRBM`.

    Attributes
    ----------
    user_ids_, item_ids_, levels_ : array
        The sorted ids and rating levels of the training data.
    rbm_ : SoftmaxRBM

    Examples
    --------
    >>> model = RBMRecommender(random_state=0).fit([["a", 1], ["b", 1], ["b", 2]], [5, 4, 1])
    >>> model.recommend("a").tolist()
    [2]
    """

    n_components: int = 100
    _: KW_ONLY
    axis: str = "item"
    learning_rate: Schedule | str = "auto"
    batch_size: int = 100
    n_iter: int | str = "auto"
    n_sweeps: int | tuple[int, int] = 1
    weight_decay: Schedule = 0.0
    n_threads: int | None = None
    random_state: Seed = None
    verbose: int = 0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.string = False, True
        return tags

    def _n_bytes(self) -> int:
        return self.rbm_._n_bytes()

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> "RBMRecommender":
        """Train on pairs X, of shape (n_ratings, 2), of user and item ids, and their ratings y.

        A pair that is rated twice keeps its last rating. `callback` and `checkpoint` are as in
        `BernoulliRBM.fit`.
        """
        self._fit_in_stages(lambda: self._job(X, y), callback, checkpoint, warm=False)
        return self

    def _job(self, X: Any, y: Any) -> Job:
        self._by_item = check_choice("axis", self.axis, ("item", "user")) == "item"
        user_ids, item_ids = id_columns(X)
        self.user_ids_, users = np.unique(user_ids, return_inverse=True)
        self.item_ids_, items = np.unique(item_ids, return_inverse=True)
        ratings = check_ratings(y, len(users))
        validate_data(self, X, skip_check_array=True)
        rows, groups = (items, users) if self._by_item else (users, items)
        n_groups = int(groups.max()) + 1
        last = len(rows) - 1 - np.unique((rows * n_groups + groups)[::-1], return_index=True)[1]
        self.levels_, levels = np.unique(ratings[last], return_inverse=True)
        n_levels = len(self.levels_)
        places = rows[last], groups[last] * n_levels + levels
        self._ratings = sp.csr_array(
            (np.ones(len(last), bool), places), shape=(rows.max() + 1, n_groups * n_levels)
        )
        arguments = {
            name: x for name, x in self.get_params().items() if name not in ("axis", "random_state")
        }
        self.rbm_ = SoftmaxRBM(group_sizes=n_levels, algorithm="cd", **PLAIN, **arguments)
        job = self.rbm_._job(self._ratings, None, warm=False)
        names = repr([ids.tolist() for ids in (self.user_ids_, self.item_ids_, self.levels_)])
        return replace(job, names=names)

    def _begin(self, job: Job, warm: bool) -> None:
        self._reseed()
        self.rbm_.set_params(random_state=self._stream(2))._begin(job, warm=False)
        counts = self._ratings.sum(axis=0).reshape(-1, len(self.levels_))
        counts = counts + PRIOR_RATINGS * counts.sum(axis=0) / counts.sum()
        self.rbm_.intercept_visible_ = np.log(counts / counts.sum(axis=1, keepdims=True)).ravel()

    def _run(self, job: Job, after_epoch: AfterEpoch) -> bool:
        return self.rbm_.set_params(n_threads=self.n_threads, verbose=self.verbose)._run(
            job, after_epoch
        )

    def predict(self, X: Any) -> np.ndarray:
        """The expected rating of each (user, item) pair. An unseen id counts as a typical one."""
        check_is_fitted(self)
        user_ids, item_ids = id_columns(X)
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True)
        return self._expected(
            positions(user_ids, self.user_ids_), positions(item_ids, self.item_ids_)
        )

    def recommend(self, user: Any, n: int = 10) -> np.ndarray:
        """The ids of up to `n` items that the user has not rated, by falling expected rating."""
        check_is_fitted(self)
        n = check_int("n", n)
        if not np.isscalar(user):
            raise ValueError(f"user must be one id, got {user!r}")
        (number,) = positions(np.array([user], object), self.user_ids_)
        rows, columns = self._ratings.nonzero()
        groups = columns // len(self.levels_)
        items, users = (rows, groups) if self._by_item else (groups, rows)
        unrated = np.setdiff1d(np.arange(len(self.item_ids_)), items[users == number])
        expected = self._expected(np.full(len(unrated), number), unrated)
        return self.item_ids_[unrated[np.argsort(-expected, kind="stable")[:n]]]

    def _expected(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        rows, groups = (items, users) if self._by_item else (users, items)
        network, n_levels = self.rbm_._network, len(self.levels_)
        weights = network.features.weights.reshape(-1, n_levels, network.width)[
            ..., : network.n_hidden
        ]
        bias = network.features.bias.reshape(-1, n_levels)
        expected = self._row_means()[rows]  # stands where the group is unseen
        known = np.flatnonzero(groups >= 0)
        known = known[np.argsort(rows[known], kind="stable")]
        step = max(1, 2**22 // weights[0].size)
        for first in range(0, len(known), step):
            pairs = known[first : first + step]
            distinct, inverse = np.unique(rows[pairs], return_inverse=True)
            ratings = self._ratings[distinct].multiply(distinct[:, None] >= 0).tocsr()
            hidden = _core.infer.hidden_probabilities(network, view(ratings), self._threads)
            inputs = (
                np.einsum("nkh,nh->nk", weights[groups[pairs]], hidden[inverse])
                + bias[groups[pairs]]
            )
            expected[pairs] = np.sum(softmax(inputs.astype(float), axis=1) * self.levels_, axis=1)
        return expected

    def _row_means(self) -> np.ndarray:
        """The shrunk mean rating of each training row, and last of all the overall mean."""
        totals = self._ratings @ np.resize(self.levels_, self._ratings.shape[1])
        counts = np.diff(self._ratings.indptr)
        overall = totals.sum() / counts.sum()
        return np.append((totals + PRIOR_RATINGS * overall) / (counts + PRIOR_RATINGS), overall)
