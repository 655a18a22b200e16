"""An estimator's visible layer: the units that it asks for, and its rows on the way in and out."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.utils.validation import validate_data

from .._checks import check_choice
from .._data import frames
from .._data.column import BOOLEAN, CATEGORICAL, REAL
from .._data.features import check_same_features
from .._data.frames import Frame
from .._data.matrix import MatrixLike, check_mask
from .._data.table import Table
from .._engine import holes
from .._engine.network import column_ranges
from .._engine.rows import Rows
from .._engine.units import UNIT_TYPES, Units, mixed_units
from .._runtime import resolve_threads
from .fitted import rbm_of, table_of

MIXED = "mixed"


def visible_type(model: Any) -> str | None:
    """None for a deep net, whose first layer has it."""
    return getattr(model, "visible", getattr(model, "_unit_type", None))


def is_mixed(model: Any) -> bool:
    return str(visible_type(model)) == MIXED


def marginalizes(model: Any) -> bool:
    """Whether NaN means unknown."""
    missing = check_choice("missing", getattr(model, "missing", "error"), ("error", "marginalize"))
    return missing == "marginalize" or is_mixed(model)


def units_of(model: Any, n_features: int) -> list[Units]:
    """The blocks of features that the estimator's arguments describe."""
    if is_mixed(model):
        raise ValueError(f"only a fit can give a {type(model).__name__} its columns' types")
    return [_unit_class(model).of_size(n_features, getattr(model, "group_sizes", None))]


def new_units(model: Any, X: Any, names: list[str], table: Table | None) -> list[Units]:
    """The same for the data of a fit, whose columns may have `names`."""
    if table:
        Units.refuse_groups(getattr(model, "group_sizes", None), MIXED)
        units = mixed_units(
            len(table.sizes(REAL)), len(table.sizes(BOOLEAN)), table.sizes(CATEGORICAL)
        )
    else:
        if is_classifier(model) and str(model.column_types) != "auto":
            raise ValueError(f"column_types needs visible='mixed', got visible={model.visible!r}")
        _unit_class(model).check_first_rows(X, names)
        units = units_of(model, X.shape[1])
    return [x.located(X, at) for x, at in zip(units, column_ranges(units), strict=True)]


def units_to_train(
    model: Any, X: Any, names: list[str], table: Table | None = None, *, is_warm: bool
) -> list[Units]:
    """New units, or those of a warm model, whose arguments must still describe it."""
    if not is_warm:
        return new_units(model, X, names, table)
    units = rbm_of(model).network.feature_units
    if is_classifier(model) and model.visible != (name := MIXED if model._table else units[0].name):
        raise ValueError(f"visible must stay {name!r} to train on, got {model.visible!r}")
    if not table:
        for own, other in zip(units, units_of(model, X.shape[1]), strict=True):
            own.check_same(other)
    return units


def _unit_class(model: Any) -> type[Units]:
    return UNIT_TYPES[check_choice("visible", visible_type(model), [*UNIT_TYPES, MIXED])]


def rows_for(model: Any, X: MatrixLike, name: str = "X") -> Rows:
    """Checked rows of the features that the estimator has seen."""
    units = rbm_of(model).network.feature_units
    if model._table:
        return table_rows(model, model._table, units, X, name)
    X, n_threads = check_same_features(model, X, name), resolve_threads(model.n_threads)
    return Rows.checked(X, name, units, n_threads, marginalizes=marginalizes(model))


def whole_rows(model: Any, X: MatrixLike) -> Rows:
    """The same, if none lacks a group."""
    rows = rows_for(model, X)
    if rows.lacks_groups is not None:
        raise ValueError(
            "X has rows with missing groups, and each such row is a model of its own, with its own "
            "partition function. Pass complete rows; only pseudo_likelihood scores the others"
        )
    return rows


def table_rows(model: Any, table: Table, units: list[Units], X: Any, name: str) -> Rows:
    return _encoded(model, table, units, table.codes(_frame_for(model, table, X, name)))


def filled_table(model: Any, X: Any, missing: MatrixLike | None, effort: holes.Effort) -> Any:
    table, network = table_of(model), rbm_of(model).network
    frame = _frame_for(model, table, X, "X")
    if missing is not None:
        if frame.library != "numpy":
            _check_names(missing, "missing", [cells.name for cells in frame.columns])
        frame = frame.masked(check_mask(missing, frame.shape))
    codes = table.codes(frame)
    rows = _encoded(model, table, network.feature_units, codes)
    means = holes.means(network, rows, effort, resolve_threads(model.n_threads))
    return table.filled(frame, codes, _in_range(model, means))


def _frame_for(model: Any, table: Table, X: Any, name: str) -> Frame:
    frame = frames.read(X, name)
    validate_data(model, X, reset=False, skip_check_array=True)
    if table.library != "numpy":  # scikit-learn checks only names that are strings
        _check_names(X, name, table.names)
    return frame


def _check_names(X: Any, name: str, expected: list[Any]) -> None:
    if (names := list(getattr(X, "columns", expected))) != expected:
        raise ValueError(f"{name} must have the columns {expected}, in that order, got {names}")


def _encoded(model: Any, table: Table, units: list[Units], codes: np.ndarray) -> Rows:
    n_threads = resolve_threads(model.n_threads)
    return Rows.checked(table.encoded(codes), "X", units, n_threads, marginalizes=True)


def as_output(model: Any, V: Any) -> Any:
    """Rows of the visible units, in the data's own units, in the form that users gave."""
    if not model._table:
        return rbm_of(model).network.from_origin(V)
    return model._table.decoded(_in_range(model, V.toarray() if sp.issparse(V) else V))


def as_samples(model: Any, V: np.ndarray) -> Any:
    return model._table.sampled(_in_range(model, V)) if model._table else as_output(model, V)


def _in_range(model: Any, V: np.ndarray) -> np.ndarray:
    """A table gets no value beyond those of its training rows, such as a negative age."""
    rbm = rbm_of(model)
    assert rbm.training
    seen = rbm.training.statistics
    return rbm.network.from_origin(np.where(seen.counts > 0, V.clip(seen.lowest, seen.highest), V))


def as_set_output(model: Any, V: Any, X: Any) -> Any:
    """Rows like those of X, in the container that ``set_output`` asks for."""
    config = getattr(model, "_sklearn_output_config", {})
    library = config.get("transform", get_config()["transform_output"])
    frame = None if library == "default" else frames.read(V)
    if frame is None or frame.library == library:
        return V
    names = getattr(model, "feature_names_in_", [f"x{k}" for k in range(frame.shape[1])])
    index = frames.index_of(X) if library == "pandas" else None
    return frames.built(library, list(names), [(x.values, None) for x in frame.columns], index)
