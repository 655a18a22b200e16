"""A model's values as a JSON tree and a set of tensors, and back, with their types kept.

None, bool, int, str and finite floats stand for themselves, and so does a dict whose keys are
names. Any other value is a list that starts with a tag, and the reader has a method for each tag.
"""

import json
import math
import sys
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._guard import reading
from .._memory import check_memory
from .model_file import Tensors, to_json
from .state import State, argument_names, fitted_state, other_attributes, restore

NUMBER_TYPES = {"bool", "float16", "float32", "float64"}
NUMBER_TYPES |= {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
BIT_GENERATORS = {"MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"}
SPARSE_FORMATS = {"bsr", "coo", "csc", "csr", "dia", "dok", "lil"}
# These are numbered in the order in which they end, and a second mention is ["same", number].
MUTABLE = {"list", "dict", "array", "strings", "objects", "sparse", "generator", "legacy", "model"}
# scikit-learn's meta-estimators hang these on an estimator. They are no part of the model.
FOREIGN_ATTRIBUTES = {"_metadata_request", "_parent_callback_ctx"}


class UnknownClassError(Exception):
    pass


class ValueWriter:
    """Copies each array, so that nothing can change between its checksum and its writing."""

    def __init__(self, classes: dict[str, type]) -> None:
        self.classes = classes
        self.tensors: Tensors = {}
        self.n_bytes = 0
        self.seen: dict[int, tuple[int, Any]] = {}  # holds each value, so that no id is reused

    def write(self, value: Any, path: str) -> Any:
        """The tree of `value`. Its `path` names its tensors, and appears in errors."""
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if id(value) in self.seen:
            return ["same", self.seen[id(value)][0]]
        node = self._node(value, path)
        if kind is dict or node[0] in MUTABLE:
            self.seen[id(value)] = len(self.seen), value
        return node

    def _node(self, value: Any, path: str) -> Any:
        kind = type(value)
        if kind is float:
            return ["float", str(value)]
        if kind is range:
            return ["range", value.start, value.stop, value.step]
        if kind in (list, tuple):
            return [kind.__name__, *self._each(value, path)]
        if kind is dict and all(type(key) is str and key.isidentifier() for key in value):
            return {key: self.write(item, f"{path}.{key}") for key, item in value.items()}
        if kind is dict:
            return ["dict", *(self._item(i, k, v, path) for i, (k, v) in enumerate(value.items()))]
        if kind is np.str_:
            return ["scalar", "str", str(value)]
        if isinstance(value, np.generic) and value.dtype.name in NUMBER_TYPES:
            return ["scalar", value.dtype.name, self.write(value.item(), path)]
        if kind in (np.ndarray, np.memmap):
            return self._array(value, path)
        if sp.issparse(value):
            return self._sparse(value, path)
        if kind in (np.random.Generator, np.random.RandomState):
            legacy = kind is np.random.RandomState
            state = value.get_state(legacy=False) if legacy else value.bit_generator.state
            if state["bit_generator"] in BIT_GENERATORS:
                return ["legacy" if legacy else "generator", self.write(state, path)]
        if self.classes.get(kind.__name__) is kind:
            return ["model", kind.__name__, self._model(value, path)]
        raise TypeError(
            f"cannot save {path}, a {kind.__module__}.{kind.__name__}: a model file "
            "holds plain values, arrays and boltzcore's own classes. Use pickle for anything else"
        )

    def _model(self, model: Any, path: str) -> dict[str, Any]:
        with reading(model):
            others = other_attributes(model)
            arguments = {name: others.pop(name) for name in argument_names(type(model))}
            attributes = {name: others[name] for name in sorted(others.keys() - FOREIGN_ATTRIBUTES)}
            return {
                "fitted": self.write(fitted_state(model), path),
                "arguments": self.write(arguments, f"{path}.arguments"),
                "attributes": self.write(attributes, f"{path}.attributes"),
            }

    def _each(self, values: Any, path: str) -> list[Any]:
        return [self.write(value, f"{path}.{i}") for i, value in enumerate(values)]

    def _item(self, position: int, key: Any, value: Any, path: str) -> list[Any]:
        name = key if isinstance(key, str) and key.isidentifier() else position
        return [self.write(key, f"{path}.{name}:key"), self.write(value, f"{path}.{name}")]

    def _array(self, array: np.ndarray, path: str) -> list[Any]:
        if array.dtype.kind in "OT":  # in a tensor, as millions of ids would overflow the header
            text = to_json(self._each(array.flat, path)).encode()
            self.tensors[path] = np.frombuffer(text, np.uint8)
            return ["objects", path, array.dtype.kind, list(array.shape)]
        if array.dtype.kind != "U" and array.dtype.name not in NUMBER_TYPES:
            raise TypeError(f"cannot save {path}, an array of {array.dtype}. Use pickle for it")
        self.n_bytes += array.nbytes
        check_memory(2 * self.n_bytes, "the model, with the copy that saving makes,")
        array = np.array(array, array.dtype.newbyteorder("<"), order="C")
        if array.dtype.kind == "U":
            self.tensors[path] = array[..., None].view(np.uint32)
            return ["strings", path]
        self.tensors[path] = array
        return ["array", path]

    def _sparse(self, matrix: Any, path: str) -> list[Any]:
        if matrix.format == "coo":
            parts = {"data": matrix.data} | {f"coords.{k}": x for k, x in enumerate(matrix.coords)}
        else:
            compressed = matrix if matrix.format == "csc" else matrix.tocsr()
            parts = {name: getattr(compressed, name) for name in ("data", "indices", "indptr")}
        nodes = [self.write(array, f"{path}.{name}") for name, array in parts.items()]
        flavour = "matrix" if sp.isspmatrix(matrix) else "array"
        shape = [int(size) for size in matrix.shape]
        return ["sparse", matrix.format, flavour, shape, *nodes]


class ValueReader:
    """Trusts nothing: a malformed tree raises, and never reaches unchecked compiled code."""

    def __init__(self, classes: dict[str, type], tensors: Tensors) -> None:
        self.classes = classes
        self.tensors = tensors
        self.seen: list[Any] = []

    def read(self, node: Any) -> Any:
        if not isinstance(node, list | dict):
            return node
        if isinstance(node, dict):
            node = ["dict", *node.items()]
        value = getattr(self, f"read_{node[0]}")(*node[1:])
        if node[0] in MUTABLE:
            self.seen.append(value)
        return value

    def read_same(self, number: int) -> Any:
        return self.seen[number]

    def read_float(self, text: str) -> float:
        return float(text)

    def read_range(self, start: int, stop: int, step: int) -> range:
        return range(start, stop, step)

    def read_list(self, *items: Any) -> list[Any]:
        return [self.read(item) for item in items]

    def read_tuple(self, *items: Any) -> tuple[Any, ...]:
        return tuple(self.read_list(*items))

    def read_dict(self, *items: Any) -> dict[Any, Any]:
        return {self.read(key): self.read(value) for key, value in items}

    def read_scalar(self, name: str, node: Any) -> np.generic:
        value = self.read(node)
        _require(name in NUMBER_TYPES | {"str"} and isinstance(value, int | float | str), "scalar")
        return np.dtype(name).type(value)

    def read_array(self, name: str) -> np.ndarray:
        return self.tensors.pop(name)

    def read_strings(self, name: str) -> np.ndarray:
        codes = self.tensors.pop(name)
        _require(codes.dtype == np.uint32 and codes.max(initial=0) <= sys.maxunicode, "text")
        _require(codes.shape[-1] > 0, "text")
        return codes.view(f"U{codes.shape[-1]}")[..., 0]

    def read_objects(self, name: str, kind: str, shape: list[int]) -> np.ndarray:
        items = self.read_list(*json.loads(self.tensors.pop(name).tobytes()))
        _require(kind == "O" or (kind == "T" and all(type(item) is str for item in items)), "text")
        array = np.fromiter(items, object, len(items)).astype(kind, copy=False)
        return array.reshape(shape)

    def read_sparse(self, form: str, flavour: str, shape: list[int], *parts: Any) -> Any:
        data, *indices = arrays = self.read_list(*parts)
        _require(form in SPARSE_FORMATS and flavour in ("array", "matrix"), "sparse format")
        _require(all(a.ndim == 1 for a in arrays) and data.dtype.name in NUMBER_TYPES, "values")
        _require(all(a.dtype in (np.int32, np.int64) for a in indices), "indices")
        if form == "coo":
            return getattr(sp, f"coo_{flavour}")((data, tuple(indices)), shape=tuple(shape))
        _, indptr = indices
        _require(np.all(indptr[:-1] <= indptr[1:]), "indptr")  # SciPy skips this if it ends in 0
        compressed = getattr(sp, f"{'csc' if form == 'csc' else 'csr'}_{flavour}")
        matrix = compressed(tuple(arrays), shape=tuple(shape))
        matrix.check_format(full_check=True)
        return matrix.asformat(form)

    def read_generator(self, node: Any) -> np.random.Generator:
        return np.random.Generator(_bit_generator(self.read(node)))

    def read_legacy(self, node: Any) -> np.random.RandomState:
        state = self.read(node)
        generator = np.random.RandomState(_bit_generator(state))
        generator.set_state(state)  # adds the spare normal draw
        return generator

    def read_model(self, name: str, parts: dict[str, Any]) -> Any:
        if name not in self.classes:
            raise UnknownClassError(name)
        return self.build(name, **{part: self.read(node) for part, node in parts.items()})

    def build(self, name: str, *, fitted: State | None, arguments: State, attributes: State) -> Any:
        """An argument that the file lacks has its default."""
        kind = self.classes[name]
        is_estimator = bool(argument_names(kind))
        _require(is_estimator or (fitted and not arguments), "state")
        model = kind(**arguments) if is_estimator else object.__new__(kind)
        restore(model, fitted)
        vars(model).update(attributes)
        return model


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    _require(state["bit_generator"] in BIT_GENERATORS, "generator")
    # NumPy indexes its buffers with these unchecked.
    _require(0 <= state["state"].get("pos", 0) <= 624, "generator position")
    _require(0 <= state.get("buffer_pos", 0) <= 4, "generator position")
    bit_generator = getattr(np.random, state["bit_generator"])(0)
    bit_generator.state = state
    return bit_generator


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"invalid {what}")
