"""How an estimator of one RBM holds it: its fitted attributes, and its state."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice
from .._data.features import check_same_features
from .._data.matrix import MatrixLike
from .._engine.parameters import (
    HIDDEN_BIAS,
    PARAMETER_NAMES,
    VISIBLE_BIAS,
    WEIGHTS,
    check_parameter,
    network_of,
    public_parameters,
    set_parameters,
)
from .._engine.rows import Rows
from .._engine.units import UNIT_TYPES, Units
from .._guard import changing
from .._runtime import resolve_seed, resolve_threads
from .._storage.state import State, is_fitted
from .._training.checkpoint import UnfinishedFit
from .._training.state import FittedRBM
from .._training.streams import Streams

FITTED_ATTRIBUTES = ("_rbm", "_unfinished", "n_features_in_")
_AXES = {
    WEIGHTS: ("n_components", "n_features"),
    VISIBLE_BIAS: ("n_features",),
    HIDDEN_BIAS: ("n_components",),
}


def rbm_of(model: Any) -> FittedRBM:
    """The RBM inside a fitted estimator."""
    check_is_fitted(model)
    if _waiting(model):
        shapes = ", ".join(f"{name} {getattr(model, name).shape}" for name in PARAMETER_NAMES)
        raise ValueError(f"the parameters that were assigned do not fit together: {shapes}")
    return model._rbm


def give_rbm(model: Any, rbm: FittedRBM) -> None:
    """Make the estimator a fitted one. A classifier needs its ``classes_`` too."""
    for name in (*PARAMETER_NAMES, "n_iter_", "history_"):
        vars(model).pop(name, None)
    model._rbm, model._unfinished, model.n_features_in_ = rbm, None, rbm.network.n_features


def units_of(model: Any, n_features: int) -> list[Units]:
    """The blocks of features that the estimator's arguments describe."""
    name = model.visible if is_classifier(model) else model._unit_type
    kind = UNIT_TYPES[check_choice("visible", name, UNIT_TYPES)]
    return [kind.of_size(n_features, getattr(model, "group_sizes", None))]


def rows_for(model: Any, X: MatrixLike, name: str = "X") -> Rows:
    """Checked rows of the features that the estimator has seen."""
    units = rbm_of(model).network.feature_units
    return Rows.checked(
        check_same_features(model, X, name), name, units, resolve_threads(model.n_threads)
    )


def give_parameters(model: Any, units: list[Units], parameters: dict[str, np.ndarray]) -> None:
    """Make the estimator a fitted one with these parameters, and no state of training."""
    rbm = FittedRBM(network_of(units, parameters), Streams(resolve_seed(model.random_state)))
    rbm.n_iter, rbm.history = getattr(model, "n_iter_", 0), getattr(model, "history_", {})
    if getattr(model, "n_features_in_", None) != rbm.network.n_features:
        vars(model).pop("feature_names_in_", None)
    give_rbm(model, rbm)


def state_of(model: Any) -> State:
    return model._rbm.state() | common_state(model)


def restore_state(model: Any, **state: Any) -> None:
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


class RBMField:
    """An estimator's attribute that is a field of its RBM, and a plain one until there is one."""

    def __init__(self, field: str) -> None:
        self.field = field

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self
        if self.name in vars(model):
            return vars(model)[self.name]
        return getattr(_held_rbm(model, self.name), self.field)

    def __set__(self, model: Any, value: Any) -> None:
        if "_rbm" in vars(model):
            setattr(model._rbm, self.field, value)
        else:
            vars(model)[self.name] = value

    def __delete__(self, model: Any) -> None:
        """A fitted model goes back to the field's first value."""
        vars(model).pop(self.name, None)
        if rbm := vars(model).get("_rbm"):
            setattr(rbm, self.field, getattr(FittedRBM(rbm.network, rbm.streams), self.field))


class Parameter:
    """An estimator's attribute that is a parameter of its network.

    As in scikit-learn, the parameters may be assigned one by one, in any order and in new shapes.
    One that does not fit the others yet waits in the estimator's ``__dict__`` until they follow.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self
        if self.name in vars(model):
            return vars(model)[self.name]
        return public_parameters(_held_rbm(model, self.name).network)[self.name]

    def __set__(self, model: Any, value: ArrayLike) -> None:
        array = check_parameter(self.name, value, *_AXES[self.name])
        with changing(model):
            if not _assign(model, _waiting(model) | {self.name: array}):
                vars(model)[self.name] = array.astype(np.float32)


def _assign(model: Any, given: dict[str, np.ndarray]) -> bool:
    """False if the parameters do not fit together yet."""
    present = public_parameters(model._rbm.network) if is_fitted(model) else {}
    if present and all(array.shape == present[name].shape for name, array in given.items()):
        network = model._rbm.network
        # After ``model.components_ *= 2`` the array is the network's own, and stays so.
        set_parameters(
            network,
            {
                name: x
                for name, x in given.items()
                if x.__array_interface__ != present[name].__array_interface__
            },
        )
        if model._rbm.training is None:  # no data has said where annealing should end
            for block in network.features:
                block.base_bias = block.bias.copy()
        for name in given:
            vars(model).pop(name, None)
        return True
    if is_classifier(model):
        (name,) = given
        problem = "it is not fitted"
        if present:
            problem = f"the shape must stay {present[name].shape}, got {given[name].shape}"
        raise ValueError(
            f"cannot set {name} of this {type(model).__name__}: {problem}. Only fit can give a "
            "classifier its classes and their weights"
        )
    if not present and WEIGHTS in given:
        n_hidden, n_features = given[WEIGHTS].shape
        present = {VISIBLE_BIAS: np.zeros(n_features), HIDDEN_BIAS: np.zeros(n_hidden)}
    parameters = present | given
    if WEIGHTS not in parameters:
        return False
    n_hidden, n_features = parameters[WEIGHTS].shape
    if (len(parameters[HIDDEN_BIAS]), len(parameters[VISIBLE_BIAS])) != (n_hidden, n_features):
        return False
    keeps_units = is_fitted(model) and n_features == model.n_features_in_
    give_parameters(
        model,
        model._rbm.network.feature_units if keeps_units else units_of(model, n_features),
        parameters,
    )
    return True


def _waiting(model: Any) -> dict[str, np.ndarray]:
    return {name: vars(model)[name] for name in PARAMETER_NAMES if name in vars(model)}


def _held_rbm(model: Any, name: str) -> FittedRBM:
    if "_rbm" not in vars(model):
        raise AttributeError(f"{name} exists once this {type(model).__name__} is fitted")
    return model._rbm
