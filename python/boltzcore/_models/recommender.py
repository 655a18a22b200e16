"""Collaborative filtering with an RBM (Salakhutdinov, Mnih and Hinton 2007)."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._checks import check_choice, check_int
from .._data.features import Features
from .._data.labels import positions
from .._data.matrix import view
from .._data.ratings import RatingTable, id_columns
from .._engine import inference
from .._engine.rows import digest
from .._guard import changes, reads
from .._runtime import Seed, resolve_seed, resolve_threads
from .._storage.model_file import FilePath
from .._storage.saving import Saveable, loadable
from .._storage.state import State
from .._training.loop import Callback, run_fit
from .._training.stage import Stage
from .._training.state import FittedRBM
from .._training.streams import PARTS, Streams
from .estimator import Schedule
from .fitted import common_state, rbm_of, restore_common
from .rbm import SoftmaxRBM
from .rbm_fit import RBMFit, arguments_of, check_data

PRIOR_RATINGS = 10  # every mean and histogram is shrunk as if by this many typical ratings
PLAIN: dict[str, Any] = {"centered": False, "precondition": False}  # boosted steps overfit ratings


@loadable
@dataclass(eq=False, repr=False)
class RBMRecommender(Saveable, RegressorMixin, BaseEstimator):
    """Predicts ratings with a `SoftmaxRBM` in which unrated pairs are missing groups.

    Parameters
    ----------
    n_components : int
        Hidden units.
    axis : {"item", "user"}
        Whose vector of ratings is one training row.
    learning_rate, batch_size, n_iter, n_sweeps, weight_decay, history_rows
        As in `BernoulliRBM`.
    n_threads, random_state, verbose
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
    history_rows: int | str = "auto"
    n_threads: int | None = None
    random_state: Seed = None
    verbose: int = 0

    _state_keys: ClassVar = {
        "rbm_": "rbm_",
        "user_ids_": "user_ids_",
        "item_ids_": "item_ids_",
        "levels_": "levels_",
        "ratings": "_ratings",
        "by_item": "_by_item",
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.string = False, True
        return tags

    @changes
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
        by_item = check_choice("axis", self.axis, ("item", "user")) == "item"
        table = RatingTable.of(X, y, by_item=by_item)
        shared = {field.name: getattr(self, field.name) for field in fields(RBMRecommender)}
        del shared["axis"], shared["random_state"]
        rbm = SoftmaxRBM(group_sizes=len(table.levels), algorithm="cd", **PLAIN, **shared)
        arguments = arguments_of(rbm)
        data = check_data(rbm, arguments, table.one_hot, None, is_warm=False)
        rbm_fit = RBMFit.planned(rbm, arguments, data, is_warm=False)
        run_fit(
            self,
            _RatingsFit(self, Features(self, X, is_warm=False), table, rbm_fit),
            callback,
            checkpoint,
        )
        return self

    @reads
    def predict(self, X: Any) -> np.ndarray:
        """The expected rating of each (user, item) pair. An unseen id counts as a typical one."""
        check_is_fitted(self)
        user_ids, item_ids = id_columns(X)
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True)
        return self._expected(
            positions(user_ids, self.user_ids_), positions(item_ids, self.item_ids_)
        )

    @reads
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
        network, n_levels = rbm_of(self.rbm_).network, len(self.levels_)
        (block,) = network.blocks
        weights = block.weights.reshape(-1, n_levels, network.width)[..., : network.n_hidden]
        bias = block.bias.reshape(-1, n_levels)
        expected = self._row_means()[rows]  # stands where the group is unseen
        known = np.flatnonzero(groups >= 0)
        known = known[np.argsort(rows[known], kind="stable")]
        step = max(1, 2**22 // weights[0].size)
        for first in range(0, len(known), step):
            pairs = known[first : first + step]
            distinct, inverse = np.unique(rows[pairs], return_inverse=True)
            ratings = self._ratings[distinct].multiply(distinct[:, None] >= 0).tocsr()
            hidden = inference.hidden_means(network, view(ratings), resolve_threads(self.n_threads))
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

    @property
    def _fitted_attributes(self) -> tuple[str, ...]:
        return (*self._state_keys.values(), "n_features_in_", "_streams", "_unfinished")

    def _state(self) -> State:
        return super()._state() | self._streams.state() | common_state(self)

    def _restore(self, *, seed: int, n_draws: int, **rest: Any) -> None:  # type: ignore[override]
        self._streams = Streams.from_state(seed, n_draws)
        super()._restore(**restore_common(self, **rest))


@dataclass(frozen=True)
class _RatingsFit:
    model: RBMRecommender
    features: Features
    table: RatingTable
    rbm_fit: RBMFit
    is_warm: bool = False

    def begin(self) -> None:
        model, table, rbm = self.model, self.table, self.rbm_fit.model
        model._streams = Streams(resolve_seed(model.random_state))
        rbm.random_state = model._streams.fixed(PARTS)
        self.rbm_fit.begin()
        counts = table.one_hot.sum(axis=0).reshape(-1, len(table.levels))
        counts = counts + PRIOR_RATINGS * counts.sum(axis=0) / counts.sum()
        rbm.intercept_visible_ = np.log(counts / counts.sum(axis=1, keepdims=True)).ravel()
        self.features.give_to(model)
        model.user_ids_, model.item_ids_, model.levels_ = (
            table.user_ids,
            table.item_ids,
            table.levels,
        )
        model.rbm_, model._ratings, model._by_item = rbm, table.one_hot, table.by_item

    def stages(self) -> Iterator[Stage]:
        rbm = self.model.rbm_  # after resuming, it is the file's, and some arguments may differ
        rbm.set_params(**self.rbm_fit.model.get_params() | {"random_state": rbm.random_state})
        return replace(self.rbm_fit, model=rbm).stages()

    def digest(self) -> str:
        table, fit = self.table, self.rbm_fit
        ids = repr([x.tolist() for x in (table.user_ids, table.item_ids, table.levels)])
        return digest([fit.data.train], ids + self.features.names(), fit.plan.arguments.n_threads)

    def rbms(self, model: Any) -> list[FittedRBM]:
        return [rbm_of(model.rbm_)]

    def parts(self) -> list[Any]:
        return [self.model.rbm_]
