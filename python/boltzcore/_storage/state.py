"""A model's fitted state: plain values and arrays, under names that outlive its attributes.

Files, pickles, checkpoints and the undoing of a failed fit all go through this state. A model has

- ``_fitted_attributes``, the attributes that it has once it is fitted;
- ``_state()``, which turns them into a dict. Its arrays may be views of the model's own;
- ``_restore(**state)``, which sets them again, and refuses a key that it does not know.
"""

import inspect
from typing import Any

import numpy as np

State = dict[str, Any]

_NAMES = "feature_names_in_"  # scikit-learn sets it only after a fit on a data frame


def is_fitted(model: Any) -> bool:
    return all(name in vars(model) for name in model._fitted_attributes)


def fitted_attributes(model: Any) -> dict[str, Any]:
    """The attributes that the state stands for, uncopied, or none unless it has them all."""
    if not is_fitted(model):
        return {}
    return {
        name: x for name, x in vars(model).items() if name in (*model._fitted_attributes, _NAMES)
    }


def set_fitted_attributes(model: Any, attributes: dict[str, Any]) -> None:
    for name in (*model._fitted_attributes, _NAMES):
        vars(model).pop(name, None)
    vars(model).update(attributes)


def other_attributes(model: Any) -> dict[str, Any]:
    """The model's arguments, and whatever a user or a subclass has added."""
    fitted = fitted_attributes(model)
    return {name: value for name, value in vars(model).items() if name not in fitted}


def argument_names(kind: type) -> list[str]:
    """Those of an estimator. Any other model is all state."""
    return list(inspect.signature(kind).parameters) if hasattr(kind, "get_params") else []


def fitted_state(model: Any) -> State | None:
    if not is_fitted(model):
        return None
    names = {_NAMES: vars(model)[_NAMES]} if _NAMES in vars(model) else {}
    return model._state() | names


def restore(model: Any, state: State | None) -> None:
    """Give the model this fitted state in place of its own. None leaves it unfitted."""
    set_fitted_attributes(model, {})
    if state is not None:
        model._restore(**{key: value for key, value in state.items() if key != _NAMES})
        if _NAMES in state:
            setattr(model, _NAMES, state[_NAMES])


def check_keys(state: State, keys: Any) -> None:
    if unknown := state.keys() - set(keys):
        raise ValueError(f"unknown keys {sorted(unknown)}")
    if missing := set(keys) - state.keys():
        raise ValueError(f"missing keys {sorted(missing)}")


def check_array(name: str, array: Any, dtype: type, *shape: int) -> np.ndarray:
    """An array of a state, which may come from a file, if it has this type and shape."""
    if not isinstance(array, np.ndarray) or array.dtype != dtype or array.shape != shape:
        raise ValueError(f"{name} must be a {np.dtype(dtype)} array of shape {shape}")
    return array
