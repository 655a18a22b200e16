"""The fit of a recommender: an RBM of the clicks, and then one of any ratings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._checks import check_choice
from .._data.features import Features
from .._data.ratings import PRIOR_RATINGS, RatingTable
from .._engine.rows import digest
from .._runtime import resolve_seed
from .._training.loop import Callback
from .._training.stage import Stage
from .._training.state import FittedRBM
from .._training.streams import PARTS, Streams
from .._training.watchers import ConstantFeatures
from .click_training import ClickTraining, planned, sampler_for
from .fitted import rbm_of
from .rbm import BernoulliRBM, SoftmaxRBM
from .rbm_fit import RBMFit, arguments_of, check_data

PLAIN: dict[str, Any] = {"centered": False, "precondition": False}  # boosted steps overfit ratings
CLICK_UNITS = 4  # hidden, for each of n_components: a site has one unit here, and not several
CLICK_ROWS = 2  # in a batch, for each of batch_size: the noise of the last steps shows in the lists
_OF_BOTH_RBMS = "n_components", "n_iter", "n_threads", "verbose"
_OF_MAIN_RBM = "learning_rate", "batch_size", "n_sweeps", "weight_decay", "history_rows"


def click_rbm_of(model: Any) -> BernoulliRBM | None:
    """After clicks it is ``rbm_``. A model from release 1.0.0 has none."""
    return model.rbm_ if isinstance(model.rbm_, BernoulliRBM) else model._click_rbm


def on_main_epochs(callback: Callback | None) -> Callback | None:
    """A callback follows the epochs of ``rbm_``. Those that come before have negative numbers."""
    if not callable(callback):
        return callback
    return lambda model, epoch: epoch >= 0 and callback(model, epoch)


@dataclass(frozen=True)
class RecommenderFit:
    model: Any
    features: Features
    table: RatingTable
    clicks: sp.csr_array
    click_fit: RBMFit  # with the arguments that were given, before any is chosen
    rating_fit: RBMFit | None  # None for clicks
    is_warm: bool = False

    @classmethod
    def planned(cls, model: Any, X: Any, y: Any) -> "RecommenderFit":
        by_item = check_choice("axis", model.axis, ("item", "user")) == "item"
        table = RatingTable.of(X, y, by_item=by_item)
        given = {name: getattr(model, name) for name in (*_OF_BOTH_RBMS, *_OF_MAIN_RBM)}
        rbm = SoftmaxRBM(group_sizes=len(table.levels), algorithm="cd", **PLAIN, **given)
        arguments, rating_fit = arguments_of(rbm), None
        if not table.holds_clicks:
            data = check_data(rbm, arguments, table.one_hot, None, is_warm=False)
            rating_fit = RBMFit.planned(rbm, arguments, data, is_warm=False)
            given = {name: given[name] for name in _OF_BOTH_RBMS}
            given |= {"n_sweeps": 1, "history_rows": 0}
        clicks = table.clicks()
        given |= {"n_components": CLICK_UNITS * arguments.n_hidden, "sampler": sampler_for(clicks)}
        given |= {"batch_size": CLICK_ROWS * arguments.batch_size}
        click_fit = planned(BernoulliRBM(algorithm="cd", early_stopping=False, **given), clicks)
        return cls(model, Features(model, X, is_warm=False), table, clicks, click_fit, rating_fit)

    def begin(self) -> None:
        model, table = self.model, self.table
        model._streams, model._memo = Streams(resolve_seed(model.random_state)), {}
        if self.rating_fit:
            model.rbm_, model._click_rbm = self._new_rating_rbm(self.rating_fit), None
        else:
            model.rbm_, model._click_rbm = self._new_click_rbm(), None
        self.features.give_to(model)
        model.user_ids_, model.item_ids_ = table.user_ids, table.item_ids
        model.levels_, model._ratings, model._by_item = table.levels, table.one_hot, table.by_item

    def stages(self) -> Iterator[Stage]:
        model = self.model
        if click_rbm_of(model) is None:
            model._click_rbm = self._new_click_rbm()
        stage = self._click_stage(model._click_rbm or model.rbm_)
        yield replace(stage, first_epoch=-stage.n_epochs) if self.rating_fit else stage
        if self.rating_fit:
            _take_arguments(model.rbm_, self.rating_fit.model)
            yield from replace(self.rating_fit, model=model.rbm_).stages()

    def digest(self) -> str:
        table, fit = self.table, self.rating_fit or self.click_fit
        ids = repr([x.tolist() for x in (table.user_ids, table.item_ids, table.levels)])
        return digest([fit.data.train], ids + self.features.names(), fit.plan.arguments.n_threads)

    def trained(self, model: Any) -> list[FittedRBM]:
        return [rbm_of(rbm) for rbm in (model.rbm_, model._click_rbm) if rbm is not None]

    def parts(self) -> list[Any]:
        return [self.model.rbm_]

    def _new_rating_rbm(self, fit: RBMFit) -> SoftmaxRBM:
        fit.model.random_state = self.model._streams.fixed(PARTS)
        fit.begin()
        counts = self.table.one_hot.sum(axis=0).reshape(-1, len(self.table.levels))
        counts = counts + PRIOR_RATINGS * counts.sum(axis=0) / counts.sum()
        fit.model.intercept_visible_ = np.log(counts / counts.sum(axis=1, keepdims=True)).ravel()
        return fit.model

    def _new_click_rbm(self) -> BernoulliRBM:
        self.click_fit.model.random_state = self.model._streams.fixed(PARTS, 1)
        self.click_fit.begin()
        return self.click_fit.model

    def _click_stage(self, rbm: BernoulliRBM) -> Stage:
        """The trials are not saved. They follow from the seed, so they can be run again."""
        if rbm.n_iter_:
            _take_arguments(rbm, self.click_fit.model, "n_iter", "weight_decay")
        else:
            _take_arguments(rbm, self.click_fit.model)
            training = ClickTraining(rbm, self.clicks, self.click_fit.plan.arguments.n_iter)
            rbm.set_params(**training.best_arguments())
        fit = RBMFit.planned(rbm, arguments_of(rbm), self.click_fit.data, is_warm=False)
        (stage,) = fit.stages()
        # That warning is for a user who chose the values, and these are our own likings.
        stage.watchers = [x for x in stage.watchers if not isinstance(x, ConstantFeatures)]
        return stage


def _take_arguments(rbm: Any, source: Any, *but: str) -> None:
    """After resuming, the RBM is the file's, and some of its arguments may differ."""
    own = {name: getattr(rbm, name) for name in ("random_state", *but)}
    rbm.set_params(**source.get_params() | own)
