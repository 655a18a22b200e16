"""Collaborative filtering with RBMs (Salakhutdinov, Mnih and Hinton 2007)."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._checks import check_choice, check_int
from .._data.ratings import RatingTable, id_columns, id_list
from .._engine.network import Network
from .._guard import changes, reads
from .._memory import check_memory
from .._runtime import Seed, resolve_threads
from .._storage.model_file import FilePath
from .._storage.saving import Saveable, loadable
from .._storage.state import State
from .._training.loop import Callback, run_fit
from .._training.streams import Streams
from .._warnings import warn
from .estimator import Schedule
from .fitted import common_state, rbm_of, restore_common
from .orders import ByPopularity, ByRating, ByRelevance, Order, rows_of
from .recommender_fit import RecommenderFit, click_rbm_of, on_main_epochs

Derived = TypeVar("Derived")


@loadable
@dataclass(eq=False, repr=False)
class RBMRecommender(Saveable, RegressorMixin, BaseEstimator):
    """Lists items for users, from ratings or from clicks, and predicts ratings.

    A `BernoulliRBM` learns which items users choose and like. Given ratings, a `SoftmaxRBM` in
    which unrated pairs are missing groups also learns their levels.

    Parameters
    ----------
    n_components : int
        Hidden units of the `SoftmaxRBM`. The `BernoulliRBM` has four times as many.
    axis : {"item", "user"}
        Whose vector of ratings is one row of the `SoftmaxRBM`. Choose the side with more ids, which
        the rows of the `BernoulliRBM` always are.
    n_iter : "auto" or int
        Epochs of each RBM. For the `BernoulliRBM`, "auto" is the number that ranks held-out clicks
        best.
    batch_size : int
        Rows in an update of the `SoftmaxRBM`. The `BernoulliRBM` takes twice as many.
    learning_rate, n_sweeps, history_rows
        Of ``rbm_``, as in `BernoulliRBM`.
    weight_decay : schedule
        Of ``rbm_``. After clicks, 0 is replaced by a decay that is chosen with the epochs.
    n_threads, random_state, verbose
        As in `BernoulliRBM`.

    Attributes
    ----------
    user_ids_ : array
        Those of the training data, sorted.
    item_ids_ : array
        Likewise.
    levels_ : array
        The distinct ratings, sorted. Clicks have one level.
    rbm_ : SoftmaxRBM, or BernoulliRBM after clicks

    Examples
    --------
    >>> model = RBMRecommender(random_state=0).fit([["a", 1], ["b", 1], ["b", 2]], [5, 4, 1])
    >>> model.recommend("a").tolist()
    [2]
    >>> model.recommend("new", by="relevance", history=[2]).tolist()
    [1]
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
        "click_rbm": "_click_rbm",  # None where rbm_ is that RBM
        "user_ids_": "user_ids_",
        "item_ids_": "item_ids_",
        "levels_": "levels_",
        "ratings": "_ratings",
        "by_item": "_by_item",
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.string = False, True
        tags.target_tags.required = False
        return tags

    @changes
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> "RBMRecommender":
        """Train on pairs X, of shape (n_ratings, 2), of user and item ids, and their ratings y.

        Without y, or with one level of it, the pairs are clicks. A pair that is rated twice keeps
        its last rating. `callback` and `checkpoint` are as in `BernoulliRBM.fit`, and the callback
        follows the epochs of ``rbm_``.
        """
        run_fit(self, RecommenderFit.planned(self, X, y), on_main_epochs(callback), checkpoint)
        return self

    @reads
    def predict(self, X: Any) -> np.ndarray:
        """The expected rating of each (user, item) pair. An unseen id counts as a typical one."""
        table, (user_ids, item_ids) = self._table, id_columns(X)
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True)
        users = table.users.numbers_of_many(user_ids.tolist(), "the first column of X")
        items = table.items.numbers_of_many(item_ids.tolist(), "the second column of X")
        if table.holds_clicks:
            return np.full(len(users), table.levels[0])
        return ByRating(rbm_of(self.rbm_).network, table).predict(users, items, self._threads)

    @reads
    def recommend(
        self,
        user: Any,
        n: int = 10,
        *,
        by: str = "auto",
        history: Mapping[Any, float] | Iterable[Any] | None = None,
    ) -> np.ndarray:
        """The ids of up to `n` items that the user has not rated, best first.

        Parameters
        ----------
        user : id
            One that the fit did not see gets the list of a typical user.
        n : int
        by : {"auto", "rating", "relevance"}
            The expected rating, or how likely the user is to choose and like the item. "auto" is
            "rating" after a fit on several levels, and "relevance" after clicks.
        history : mapping from item to rating, list of items, or None
            All the ratings of a user who is new or has changed. They take the place of any that
            the fit saw, so `user` is not looked up. Listed items count as rated at the top level.
            Items that the fit did not see are left out.
        """
        table, n = self._table, check_int("n", n)
        if not (np.isscalar(user) or (user is None and history is not None)):
            raise ValueError(f"user must be one id, got {user!r}")
        if history is None:
            return self._lists(table.users.numbers([user], "user"), n, by)[0]
        rated = table.history(history)
        entries = np.ones(len(rated.items)), rated.items, [0, len(rated.items)]
        seen = sp.csr_array(entries, shape=(1, len(table.item_ids)))
        scoring = self._order(by).of_history(rated, self._threads)
        return table.item_ids[scoring.best_items(seen, n, self._threads)[0]]

    @reads
    def recommend_many(
        self, users: Iterable[Any], n: int = 10, *, by: str = "auto"
    ) -> list[np.ndarray]:
        """What `recommend` gives for each of these users, in one threaded call."""
        ids = id_list(users, "users", "a list of ids")
        numbers = self._table.users.numbers_of_many(ids, "users")
        return self._lists(numbers, check_int("n", n), by)

    def _lists(self, users: np.ndarray, n: int, by: str) -> list[np.ndarray]:
        table, order = self._table, self._order(by)
        n_listed = len(users) * min(n, len(table.item_ids))
        check_memory(n_listed * (4 + table.item_ids.itemsize), f"the result for n={n}")
        lists = order.best_items(users, rows_of(table.by_user, users), n, self._threads)
        return [table.item_ids[items] for items in lists]

    def _order(self, by: str) -> Order | ByPopularity:
        table = self._table
        if check_choice("by", by, ("auto", "rating", "relevance")) == "auto":
            by = "relevance" if table.holds_clicks else "rating"
        if by == "rating" and table.holds_clicks:
            raise ValueError(
                "by='rating' needs a fit on several rating levels, and this one was on clicks: "
                "use by='relevance'"
            )
        rbm = self.rbm_ if by == "rating" else click_rbm_of(self)
        if rbm is None or (by == "relevance" and not rbm.n_iter_):
            warn(
                "this model has not learned relevance, because release 1.0.0 saved it or its fit "
                "ran no epoch. All users get the most popular items: fit it again"
            )
            return self._derived("popularity", [table], lambda: ByPopularity(table.clicks()))
        network = rbm_of(rbm).network
        sources, stamp = [table, network, network.blocks[0].weights], _stamp(network)
        if by == "rating":
            return self._derived(by, sources, lambda: ByRating(network, table), stamp)
        return self._derived(
            by, sources, lambda: ByRelevance(network, table.clicks(), table.likings), stamp
        )

    @property
    def _table(self) -> RatingTable:
        check_is_fitted(self)
        parts = self.user_ids_, self.item_ids_, self.levels_, self._ratings, self._by_item
        return self._derived("table", parts, lambda: RatingTable(*parts))

    def _derived(
        self, name: str, sources: Sequence[object], make: Callable[[], Derived], stamp: bytes = b""
    ) -> Derived:
        """What takes a pass over all the ratings is kept, until a source is replaced or the stamp
        of their contents changes."""
        if name in self._memo:
            kept, its_sources, its_stamp = self._memo[name]
            if its_stamp == stamp and all(map(operator.is_, its_sources, sources)):
                return kept
        made = make()
        self._memo[name] = made, sources, stamp
        return made

    @property
    def _threads(self) -> int:
        return resolve_threads(self.n_threads)

    @property
    def _fitted_attributes(self) -> tuple[str, ...]:
        return (*self._state_keys.values(), "n_features_in_", "_streams", "_unfinished", "_memo")

    def _state(self) -> State:
        return super()._state() | self._streams.state() | common_state(self)

    def _restore(self, *, seed: int, n_draws: int, **rest: Any) -> None:  # type: ignore[override]
        self._streams, self._memo = Streams.from_state(seed, n_draws), dict[str, Any]()
        super()._restore(**restore_common(self, **rest))


def _stamp(network: Network) -> bytes:
    """Changes when the RBM trains. Reading all the weights would cost more than a list does."""
    weights = network.blocks[0].weights
    return network.hidden_bias.tobytes() + weights[:: 1 + len(weights) // 64].tobytes()
