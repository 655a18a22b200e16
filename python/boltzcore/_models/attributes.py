"""The fitted attributes of an estimator that read and write its RBM."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from .._engine.parameters import (
    HIDDEN_BIAS,
    VISIBLE_BIAS,
    WEIGHTS,
    check_parameter,
    public_parameters,
    set_parameters,
)
from .._guard import changing
from .._storage.state import is_fitted
from .._training.state import FittedRBM
from .fitted import give_parameters, waiting_parameters
from .visible import units_of

_AXES = {
    WEIGHTS: ("n_components", "n_features"),
    VISIBLE_BIAS: ("n_features",),
    HIDDEN_BIAS: ("n_components",),
}


class _Attribute(ABC):
    """A value in the estimator's own ``__dict__`` comes before that of its RBM."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self
        if self.name in vars(model):
            return vars(model)[self.name]
        if "_rbm" not in vars(model):
            raise AttributeError(f"{self.name} exists once this {type(model).__name__} is fitted")
        return self.read(model._rbm)

    @abstractmethod
    def read(self, rbm: FittedRBM) -> Any: ...


class RBMField(_Attribute):
    """A field of the RBM, and a plain attribute until there is one."""

    def __init__(self, field: str) -> None:
        self.field = field

    def read(self, rbm: FittedRBM) -> Any:
        return getattr(rbm, self.field)

    def __set__(self, model: Any, value: Any) -> None:
        if "_rbm" in vars(model):
            setattr(model._rbm, self.field, value)
        else:
            vars(model)[self.name] = value

    def __delete__(self, model: Any) -> None:
        """A fitted model goes back to the field's first value."""
        vars(model).pop(self.name, None)
        if rbm := vars(model).get("_rbm"):
            setattr(rbm, self.field, self.read(FittedRBM(rbm.network, rbm.streams)))


class Parameter(_Attribute):
    """A parameter of the network.

    As in scikit-learn, the parameters may be assigned one by one, in any order and in new shapes.
    One that does not fit the others yet waits in the estimator's ``__dict__`` until they follow.
    """

    def read(self, rbm: FittedRBM) -> np.ndarray:
        return public_parameters(rbm.network)[self.name]

    def __set__(self, model: Any, value: ArrayLike) -> None:
        array = check_parameter(self.name, value, *_AXES[self.name])
        with changing(model):
            given = waiting_parameters(model) | {self.name: array}
            present = public_parameters(model._rbm.network) if is_fitted(model) else {}
            if present and all(x.shape == present[name].shape for name, x in given.items()):
                _set_in_network(model, given, present)
            elif is_classifier(model):
                problem = "it is not fitted"
                if present:
                    problem = f"the shape must stay {present[self.name].shape}, got {array.shape}"
                raise ValueError(
                    f"cannot set {self.name} of this {type(model).__name__}: {problem}. Only fit "
                    "can give a classifier its classes and their weights"
                )
            elif whole := _whole_set(present | given):
                n_features = len(whole[VISIBLE_BIAS])
                keeps_units = (
                    present and n_features == model._rbm.network.n_features and not model._table
                )
                units = (
                    model._rbm.network.feature_units if keeps_units else units_of(model, n_features)
                )
                give_parameters(model, units, whole)
            else:
                vars(model)[self.name] = array.astype(np.float32)


def _set_in_network(
    model: Any, given: dict[str, np.ndarray], present: dict[str, np.ndarray]
) -> None:
    def is_new(name: str) -> bool:  # after ``components_ *= 2`` the array is the network's own
        return given[name].__array_interface__ != present[name].__array_interface__

    network = model._rbm.network
    set_parameters(network, {name: given[name] for name in filter(is_new, given)})
    if model._rbm.training is None:  # no data has said where annealing should end
        for block in network.features:
            block.base_bias = block.bias.copy()
    for name in given:
        vars(model).pop(name, None)


def _whole_set(parameters: dict[str, np.ndarray]) -> dict[str, np.ndarray] | None:
    """The parameters if they fit together, with zeros for a bias that is not among them."""
    if WEIGHTS not in parameters:
        return None
    n_hidden, n_features = parameters[WEIGHTS].shape
    whole = {VISIBLE_BIAS: np.zeros(n_features), HIDDEN_BIAS: np.zeros(n_hidden)} | parameters
    fits = (len(whole[HIDDEN_BIAS]), len(whole[VISIBLE_BIAS])) == (n_hidden, n_features)
    return whole if fits else None
