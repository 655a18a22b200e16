"""RBMs of tables with real, boolean and categorical columns, and holes anywhere."""

from dataclasses import KW_ONLY, dataclass, replace
from math import ceil
from typing import Any

from sklearn.base import OneToOneFeatureMixin, clone
from sklearn.utils import Tags

from .._checks import check_int
from .._data.matrix import MatrixLike
from .._engine import holes
from .._guard import changes, reads
from .._runtime import Seed
from .._storage.model_file import FilePath
from .._storage.saving import loadable
from .._training.loop import Callback, run_fit
from . import fitted
from .attributes import RBMField
from .estimator import Estimator
from .rbm_base import RBM
from .rbm_fit import RBMFit, arguments_of, check_data, starts_warm
from .visible import MIXED, as_set_output, filled_table

JUDGING_ROWS = 100
MANY_ROWS = 10_000  # beside which the held-out ones are not missed


@loadable
@dataclass(eq=False, repr=False)
class MixedRBM(RBM):
    """An RBM for a pandas or polars frame, or an array, with missing values anywhere.

    Every method sums over what is missing, and an unseen category counts as missing. The methods
    that return rows give a table like the fit's. The other arguments and the methods are those of
    `GaussianRBM`, but for `missing`, ``variance_`` and `from_parameters`.

    Parameters
    ----------
    column_types : "auto", str, list or dict
        "real", "boolean" or "categorical": for all the columns, for each, or by name (by position
        in an array). "auto" takes strings and category types as categorical, a column of 0 and 1
        or of over 30 numbers with two values as boolean, and other numbers as real. It refuses ids
        and free text.

    Attributes
    ----------
    column_types_ : dict
        The type of each column.
    components_ : float32 array of shape (n_components, n_units)
        The units are the real columns, the boolean ones, and then the sorted categories of each
        categorical one. ``intercept_visible_`` has the same order.

    Examples
    --------
    >>> rows = [[1.5, "cat"], [2.0, "cat"], [30.0, "dog"], [None, "dog"]]
    >>> MixedRBM(4, random_state=0).fit(rows).impute([[1.0, None]]).tolist()
    [[1.0, 'cat']]
    """

    n_components: int = 256
    _: KW_ONLY
    column_types: Any = "auto"
    learn_variance: bool = True

    _unit_type = MIXED

    @property
    def column_types_(self) -> dict[Any, str]:
        return fitted.table_of(self).kinds()

    @reads
    def impute(
        self,
        X: MatrixLike,
        missing: MatrixLike | None = None,
        *,
        n_sweeps: int = 100,
        random_state: Seed = None,
    ) -> Any:
        """A copy of X with its holes, and the cells of the mask `missing`, filled in.

        Given the rest of its row, a real cell gets its mean, and any other its likeliest value.
        """
        fitted.table_of(self)
        effort = holes.effort_of(check_int("n_sweeps", n_sweeps), self._streams.fresh(random_state))
        return as_set_output(self, filled_table(self, X, missing, effort), X)


@loadable
@dataclass(eq=False, repr=False)
class RBMImputer(OneToOneFeatureMixin, Estimator):
    """A pipeline step that fills the holes of a table, with a `MixedRBM` of its complete and
    incomplete rows alike. It takes that class's arguments. `n_sweeps` is 1, since it draws no
    samples, and so needs no pool.

    Examples
    --------
    >>> rows = [[1.5, "cat"], [2.0, "cat"], [30.0, "dog"], [28.0, None]]
    >>> RBMImputer(4, random_state=0).fit_transform(rows)[3].tolist()
    [28.0, 'dog']
    """

    n_components: int = 256
    _: KW_ONLY
    column_types: Any = "auto"
    learn_variance: bool = True
    n_sweeps: int | tuple[int, int] | str = 1

    _unit_type = MIXED
    _fitted_attributes = fitted.FITTED_ATTRIBUTES
    _state = fitted.state_of
    _restore = fitted.restore_state

    n_iter_ = RBMField("n_iter")
    history_ = RBMField("history")
    _streams = RBMField("streams")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def column_types_(self) -> dict[Any, str]:
        return fitted.table_of(self).kinds()

    @changes
    def fit(
        self,
        X: MatrixLike,
        y: Any = None,
        sample_weight: Any = None,
        *,
        X_val: MatrixLike | None = None,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> "RBMImputer":
        """As `BernoulliRBM.fit`, but held-out rows of a small table only measure how long to train.

        The model is then trained for that long on all the rows. The callback and the checkpoint
        follow that second fit.
        """
        arguments, is_warm = arguments_of(self), starts_warm(self)
        data = check_data(self, arguments, X, X_val, sample_weight, is_warm=is_warm)
        fit = RBMFit.planned(self, arguments, data.for_fit(arguments), is_warm=is_warm)
        n_rows, holds_out = len(fit.data.train), fit.data.validation is not data.validation
        if holds_out and not is_warm and n_rows < MANY_ROWS:
            # The trial can spare more rows than a fit that is kept, and is the steadier for them.
            fraction = arguments.validation_fraction or min(1 / 3, max(0.1, JUDGING_ROWS / n_rows))
            trial = replace(arguments, validation_fraction=fraction)
            n_iter = _best_length(
                RBMFit.planned(clone(self), trial, data.for_fit(trial), is_warm=False)
            )
            arguments = replace(arguments, n_iter=n_iter, stops_early=False)
            fit = RBMFit.planned(self, arguments, data.for_fit(arguments), is_warm=False)
        run_fit(self, fit, callback, checkpoint)
        return self

    @reads
    def transform(self, X: MatrixLike) -> Any:
        """X with its holes filled, as in `MixedRBM.impute`. A row always gets the same values."""
        return as_set_output(self, filled_table(self, X, None, holes.FOR_MEANS), X)


def _best_length(fit: RBMFit) -> int:
    """The epochs in which a falling rate learns as much as a trial had at its best epoch."""
    best_epochs = [0]

    def has_peaked(model: RBMImputer, epoch: int) -> bool:
        best = fitted.rbm_of(model).best
        assert best
        best_epochs.append(best.epoch)
        return best.settling is not None

    run_fit(fit.model, fit, has_peaked)
    rates = [fit.plan.rate_left(epoch) for epoch in range(fit.plan.n_epochs)]
    return ceil(len(rates) * sum(rates[: best_epochs[-1] + 1]) / sum(rates)) if rates else 0
