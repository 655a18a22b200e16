"""The fit of one RBM estimator: from its arguments and data to a plan, and then to its stage."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sklearn.base import is_classifier

from .._checks import check_flag
from .._data.matrix import MatrixLike
from .._data.statistics import ColumnStatistics
from .._engine.network import Network, column_ranges
from .._runtime import resolve_seed
from .._storage.state import is_fitted
from .._training.arguments import Arguments, check_arguments, check_classifier_arguments
from .._training.epoch import train_epoch
from .._training.footprint import check_footprint
from .._training.plan import Plan, calibrated, make_plan
from .._training.stage import Stage
from .._training.start import new_rbm, streamed_on, warmed
from .._training.state import FittedRBM
from .._training.watchers import Collapse, rbm_stage
from .fit_data import FitData
from .fitted import give_rbm, rbm_of

CHECK_EVERY = 100  # steps of a stream


def arguments_of(model: Any) -> Arguments:
    return check_classifier_arguments(model) if is_classifier(model) else check_arguments(model)


def starts_warm(model: Any) -> bool:
    return check_flag("warm_start", model.warm_start) and is_fitted(model)


def check_same_sizes(arguments: Arguments, network: Network) -> None:
    units_per_class = network.n_classes and network.labels.units.size // network.n_classes
    for name, given, fitted in [
        ("n_components", arguments.n_hidden, network.n_hidden),
        ("units_per_class", arguments.units_per_class, units_per_class),
    ]:
        if given != fitted:
            raise ValueError(
                f"{name} must stay {fitted} to train on from these weights, got {given}"
            )


def check_data(
    model: Any,
    arguments: Arguments,
    X: MatrixLike,
    X_val: MatrixLike | None,
    sample_weight: Any = None,
    *,
    is_warm: bool,
) -> FitData:
    if is_warm:
        check_same_sizes(arguments, rbm_of(model).network)
    data = FitData.checked(model, X, X_val, sample_weight, arguments.n_threads, is_warm=is_warm)
    if arguments.generative == 0 and data.train.has_unknown:
        raise ValueError(
            "X has missing values, which only a model of the features can sum over: use "
            "objective='hybrid' with a generative_weight above 0, or 'generative'"
        )
    check_footprint(arguments, data.units, len(data.train))
    return data


def planned_fit(
    model: Any, X: MatrixLike, X_val: MatrixLike | None, sample_weight: Any
) -> "RBMFit":
    """Of a model without labels."""
    arguments, is_warm = arguments_of(model), starts_warm(model)
    data = check_data(model, arguments, X, X_val, sample_weight, is_warm=is_warm)
    return RBMFit.planned(model, arguments, data.for_fit(arguments), is_warm=is_warm)


@dataclass(frozen=True)
class RBMFit:
    model: Any
    data: FitData
    plan: Plan
    is_warm: bool

    @classmethod
    def planned(
        cls,
        model: Any,
        arguments: Arguments,
        data: FitData,
        statistics: ColumnStatistics | None = None,
        *,
        is_warm: bool,
    ) -> "RBMFit":
        """`statistics` are those of all the rows, where `data` holds just a sample."""
        arguments = data.settled(arguments)
        statistics = statistics or data.train.statistics(arguments.n_threads)
        units = data.units if is_warm else calibrated(data.units, statistics)
        return cls(model, data, make_plan(arguments, units, statistics, len(data.classes)), is_warm)

    def begin(self) -> None:
        if self.is_warm:
            rbm = self._carried_on(rbm_of(self.model))
        else:
            counts = self.data.train.class_counts(len(self.data.classes))
            rbm = new_rbm(self.plan, resolve_seed(self.model.random_state), counts)
        assert rbm.training
        rbm.training.visit_weight = self.data.visit_weight
        give_rbm(self.model, rbm)
        self.data.give_to(self.model)

    def _carried_on(self, rbm: FittedRBM) -> FittedRBM:
        return warmed(rbm, self.plan, self.data.train)

    def stages(self) -> Iterator[Stage]:
        name, data = type(self.model).__name__, self.data
        yield rbm_stage(name, rbm_of(self.model), self.plan, data.train, data.validation)

    def digest(self) -> str:
        return self.data.digest(self.plan.arguments.n_threads)

    def trained(self, model: Any) -> list[FittedRBM]:
        return [rbm_of(model)]

    def parts(self) -> list[Any]:
        return []


class PartialFit(RBMFit):
    """One more epoch, over a chunk of a stream, with every schedule at its start."""

    @classmethod
    def of_chunk(cls, model: Any, arguments: Arguments, data: FitData) -> "PartialFit":
        is_warm = is_fitted(model)
        training = rbm_of(model).training if is_warm else None
        data = data.for_stream(training.visit_weight if training else None)
        statistics = data.train.statistics(arguments.n_threads)
        units = data.units if is_warm else calibrated(data.units, statistics)
        if training:
            earlier, statistics = training.statistics, training.statistics + statistics
            pairs = zip(units, column_ranges(units), strict=True)
            units = [block.recalibrated(earlier[at], statistics[at]) for block, at in pairs]
        plan = make_plan(
            arguments, units, statistics, len(data.classes), chunk_rows=len(data.train)
        )
        return cls(model, data, plan, is_warm)

    def _carried_on(self, rbm: FittedRBM) -> FittedRBM:
        return streamed_on(rbm, self.plan)

    def stages(self) -> Iterator[Stage]:
        rbm = rbm_of(self.model)
        plan, rows = self.plan, self.data.train
        stage = Stage(rbm, rbm.n_iter + 1, lambda _: train_epoch(rbm, plan, rows, 0))
        assert rbm.training
        n_steps = rbm.training.n_steps % CHECK_EVERY + math.ceil(len(rows) / plan.batch_size)
        if n_steps >= CHECK_EVERY and not plan.arguments.is_led_by_labels:
            stage.watchers.append(Collapse(rbm, plan, rows, None))
        yield stage
