"""Saving, loading and pickling a model, through its state."""

from typing import Any, ClassVar, TypeVar

import numpy as np

from .._guard import reading, reads
from .model_file import FilePath, damaged, newer, read_model_file, write_model_file
from .state import State, check_keys, fitted_state, other_attributes, restore
from .upgrades import Format1Reader
from .values import UnknownClassError, ValueReader, ValueWriter

Class = TypeVar("Class", bound=type)

CLASSES: dict[str, type] = {}  # by the name that a file gives them
_READERS = {1: Format1Reader, 2: ValueReader}  # by format
_PICKLED_STATE = "_fitted_state"


def loadable(kind: Class) -> Class:
    """Marks a public model, which a file may name."""
    CLASSES[kind.__name__] = kind
    return kind


@reads
def save(self: Any, path: FilePath) -> None:
    """Write the model, with all that it needs to train on, to a file for `boltzcore.load`.

    The write is atomic: if it fails or is killed, an earlier file at `path` stays whole.
    """
    writer = ValueWriter(CLASSES)
    write_model_file(path, writer.write(self, type(self).__name__), writer.tensors)


def load(path: FilePath) -> Any:
    """The model that ``save`` wrote to `path`. No code from the file runs.

    Raises ValueError, saying which, if the file is damaged, foreign or from a newer boltzcore.
    """
    document, tensors = read_model_file(path)
    try:
        check_keys(document, ("format", "version", "tensors", "model"))
        model = _READERS[document["format"]](CLASSES, tensors).read(document["model"])
        check_keys(tensors, ())  # the reader takes out those that it uses
    except UnknownClassError as error:
        raise newer(path, document, f"a class {error}") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError) as e:
        raise damaged(path, f"its model is malformed: {e!r}") from None
    if type(model) not in CLASSES.values():
        raise damaged(path, "it holds no model")
    return model


def get_pickled(self: Any) -> dict[str, Any]:
    with reading(self):
        return other_attributes(self) | {_PICKLED_STATE: _with_own_arrays(fitted_state(self))}


def set_pickled(self: Any, pickled: dict[str, Any]) -> None:
    attributes = dict(pickled)
    if _PICKLED_STATE in attributes:
        restore(self, attributes.pop(_PICKLED_STATE))
    vars(self).update(attributes)


def reduce(self: Any) -> tuple[Any, ...]:
    """The state is restored first, so a subclass's ``__setstate__`` need only set attributes."""
    pickled = self.__getstate__()
    state = pickled.pop(_PICKLED_STATE, None) if isinstance(pickled, dict) else None
    return _restored, (type(self), state), pickled


def _restored(kind: type, state: State | None) -> Any:
    model: Any = object.__new__(kind)
    restore(model, state)
    return model


def _with_own_arrays(state: Any) -> Any:
    """A state that no later training can change while pickle works through it."""
    if type(state) is dict:
        return {key: _with_own_arrays(value) for key, value in state.items()}
    if type(state) is list:
        return [_with_own_arrays(value) for value in state]
    return np.array(state) if isinstance(state, np.ndarray) else state


class Saveable:
    """A model whose state is some of its attributes, as they are."""

    _state_keys: ClassVar[dict[str, str]]  # from each key to its attribute

    save = save
    __getstate__ = get_pickled
    __setstate__ = set_pickled
    __reduce__ = reduce

    @property
    def _fitted_attributes(self) -> tuple[str, ...]:
        return tuple(self._state_keys.values())

    def _state(self) -> State:
        return {key: getattr(self, name) for key, name in self._state_keys.items()}

    def _restore(self, **state: Any) -> None:
        check_keys(state, self._state_keys)
        vars(self).update({name: state[key] for key, name in self._state_keys.items()})
