"""How an estimator of one RBM holds it: what makes it fitted, and its state."""

from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from .._data.table import Table
from .._engine.parameters import PARAMETER_NAMES, network_of
from .._engine.units import Units
from .._runtime import resolve_seed
from .._storage.state import State
from .._training.checkpoint import UnfinishedFit
from .._training.state import FittedRBM
from .._training.streams import Streams

FITTED_ATTRIBUTES = ("_rbm", "_table", "_unfinished", "n_features_in_")


def rbm_of(model: Any) -> FittedRBM:
    """The RBM inside a fitted estimator."""
    check_is_fitted(model)
    if waiting_parameters(model):
        shapes = ", ".join(f"{name} {getattr(model, name).shape}" for name in PARAMETER_NAMES)
        raise ValueError(f"the parameters that were assigned do not fit together: {shapes}")
    return model._rbm


def table_of(model: Any) -> Table:
    """That of a fitted model of mixed columns."""
    check_is_fitted(model)
    return model._table


def waiting_parameters(model: Any) -> dict[str, np.ndarray]:
    """Those that were assigned, and do not fit the others yet."""
    return {name: vars(model)[name] for name in PARAMETER_NAMES if name in vars(model)}


def give_rbm(model: Any, rbm: FittedRBM) -> None:
    """Make the estimator a fitted one. A classifier needs its ``classes_`` too."""
    for name in (*PARAMETER_NAMES, "n_iter_", "history_"):
        vars(model).pop(name, None)
    model._rbm, model._unfinished, model.n_features_in_ = rbm, None, rbm.network.n_features
    vars(model).setdefault("_table", None)


def give_parameters(model: Any, units: list[Units], parameters: dict[str, np.ndarray]) -> None:
    """Make the estimator a fitted one with these parameters, and no state of training."""
    rbm = FittedRBM(network_of(units, parameters), Streams(resolve_seed(model.random_state)))
    rbm.n_iter, rbm.history = getattr(model, "n_iter_", 0), getattr(model, "history_", {})
    if getattr(model, "n_features_in_", None) != rbm.network.n_features:
        vars(model).pop("feature_names_in_", None)
    give_rbm(model, rbm)


def state_of(model: Any) -> State:
    table = {"table": model._table and model._table.state()}
    return model._rbm.state() | table | common_state(model)


def restore_state(model: Any, *, table: State | None, **state: Any) -> None:
    model._table = None if table is None else Table.from_state(**table)
    model._rbm = FittedRBM.from_state(**restore_common(model, **state))
    if (model._rbm.network.n_classes > 0) != is_classifier(model):
        raise ValueError(f"the network does not suit a {type(model).__name__}")


def common_state(model: Any) -> State:
    """What every model of the family has."""
    unfinished = model._unfinished and asdict(model._unfinished)
    state = {"n_features_in_": model.n_features_in_, "unfinished": unfinished}
    return state | {"classes_": model.classes_} if is_classifier(model) else state


def restore_common(
    model: Any, *, n_features_in_: int, unfinished: State | None, **rest: Any
) -> State:
    """Returns the rest of the state."""
    model.n_features_in_ = n_features_in_
    model._unfinished = None if unfinished is None else UnfinishedFit(**unfinished)
    if is_classifier(model):
        model.classes_ = rest.pop("classes_")
    return rest
