"""Columns out of a pandas or polars frame, or an array, and back into one."""

import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from importlib import import_module
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array

LIBRARIES = "numpy", "pandas", "polars"
_NUMBERS = Real, np.bool_, Decimal


@dataclass(frozen=True)
class DataType:
    """A column's type, in plain values that a model file can hold."""

    name: str | None  # in its library; None leaves it to that
    numpy: str  # of its values
    categories: list[Any] | None  # None unless it is a category type
    ordered: bool


@dataclass(frozen=True)
class Cells:
    """One column. Its values are numbers, or else objects."""

    name: Any  # its position, in an array
    table_name: str
    values: np.ndarray  # meaningless where they are missing
    is_missing: np.ndarray
    dtype: DataType

    def __getitem__(self, rows: np.ndarray) -> "Cells":
        return replace(self, values=self.values[rows], is_missing=self.is_missing[rows])

    @property
    def title(self) -> str:
        return f"column {self.name!r} of {self.table_name}"

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype != object

    @property
    def is_category(self) -> bool:
        return self.dtype.categories is not None

    def known(self) -> np.ndarray:
        return self.values[~self.is_missing]

    def numbers(self) -> np.ndarray:
        """The known values, which must be finite numbers."""
        try:
            numbers = self.known().astype(np.float64)
        except ValueError as error:
            raise ValueError(f"{self.title} is real, and must hold numbers: {error}") from None
        if not np.all(is_valid := np.abs(numbers) < 1e38):
            raise ValueError(
                f"{self.title} has the value {numbers[np.argmin(is_valid)]}: infinity, or too "
                "large for float32. Mark it as missing with None or a float NaN"
            )
        return numbers

    def filled(
        self, holes: np.ndarray, values: np.ndarray, fitted: DataType | None
    ) -> tuple[np.ndarray, DataType | None]:
        """With `values` in these places, and the `fitted` type if that holds them all."""
        known = self.values[~holes]
        with np.errstate(invalid="ignore", over="ignore"):
            fits = values.dtype == object or np.array_equal(known.astype(values.dtype), known)
        merged, fitted = (values.copy(), fitted) if fits else (values.astype(np.float64), None)
        merged[~holes] = known
        return merged, fitted


@dataclass(frozen=True)
class Frame:
    library: str
    columns: list[Cells]
    index: Any = None  # of a pandas frame

    def masked(self, mask: np.ndarray) -> "Frame":
        """With these cells missing too."""
        pairs = zip(self.columns, mask.T, strict=True)
        return replace(
            self, columns=[replace(x, is_missing=x.is_missing | own) for x, own in pairs]
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns[0].values), len(self.columns)


def read(X: Any, name: str = "X") -> Frame:
    if nw.dependencies.is_polars_lazyframe(X):
        raise ValueError(f"{name} must be a table in memory, got a lazy frame: call its collect()")
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and 0 not in frame.shape:
        if frame.implementation.value not in LIBRARIES:
            raise ValueError(
                f"{name} must be a pandas or polars frame, or an array, got a {type(X)}"
            )
        columns = [_series_cells(series, name) for series in frame.iter_columns()]
        return Frame(frame.implementation.value, columns, index_of(X))
    if np.ma.isMaskedArray(X):
        return read(X.data, name).masked(np.ma.getmaskarray(X))
    if isinstance(X, list | tuple):  # NumPy would turn the numbers beside a string into strings
        X = np.array(X, object) if np.array(X).dtype.kind == "U" else X
    X = check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False, input_name=name)
    X = X.toarray() if sp.issparse(X) else X
    dtype = DataType("object" if X.dtype.kind in "SUT" else X.dtype.name, "", None, False)
    return Frame("numpy", [_cells(k, name, values, None, dtype) for k, values in enumerate(X.T)])


def index_of(X: Any) -> Any:
    return X.index if nw.dependencies.is_pandas_dataframe(X) else None


def _series_cells(series: Any, table_name: str) -> Cells:
    native, is_missing = series.to_native(), series.is_null().to_numpy()
    if series.dtype.is_nested() or series.dtype == nw.Int128:
        raise _wrong_type(f"column {series.name!r} of {table_name}", series.dtype)
    categories, ordered = None, False
    if series.implementation.is_pandas():
        if (name := str(native.dtype)) == "category":
            if not all(isinstance(x, (str, *_NUMBERS)) for x in native.cat.categories):
                native = native.cat.rename_categories(str)  # such as intervals
                series = nw.from_native(native, series_only=True)
            categories, ordered = native.cat.categories.tolist(), bool(native.cat.ordered)
    elif (name := native.dtype.base_type().__name__) in ("Enum", "Categorical"):
        categories = native.dtype.categories.to_list() if name == "Enum" else []
    dtype = DataType(name, "", categories, ordered)
    known = series.drop_nulls().to_numpy()  # beside a null, integers would become floats
    values = np.zeros(len(series), known.dtype)
    values[~is_missing] = known
    return _cells(series.name, table_name, values, is_missing, dtype)


def _cells(
    name: Any, table_name: str, values: np.ndarray, is_missing: np.ndarray | None, dtype: DataType
) -> Cells:
    is_missing = np.zeros(len(values), bool) if is_missing is None else is_missing
    title = f"column {name!r} of {table_name}"
    if values.dtype.kind in "OUT":
        values = values.astype(object)
        is_missing = is_missing | [is_null(value) for value in values]
        known = values[~is_missing].tolist()
        if others := [x for x in set(map(type, known)) if not issubclass(x, (str, *_NUMBERS))]:
            raise TypeError(
                f"{title} holds a {others[0].__name__}, and each value of this argument must be a "
                "string or a number: convert the column, or drop it"
            )
        if not any(isinstance(x, str) for x in known):
            numbers = np.array([float(x) if isinstance(x, Decimal) else x for x in known])
            values = np.zeros(len(values), numbers.dtype)
            values[~is_missing] = numbers
    elif values.dtype.kind not in "biuf":
        raise _wrong_type(title, dtype.name)
    if values.dtype.kind == "f":
        is_missing = is_missing | np.isnan(values)
    return Cells(name, table_name, values, is_missing, replace(dtype, numpy=values.dtype.name))


def _wrong_type(title: str, dtype: object) -> ValueError:
    return ValueError(
        f"{title} has the type {dtype}, and must hold numbers or strings: convert it, as a date "
        "to a number of days, or drop it"
    )


def is_null(value: Any) -> bool:
    is_na = value is getattr(sys.modules.get("pandas"), "NA", None)
    return is_na or value is None or (isinstance(value, _NUMBERS) and value != value)


def nearest(numbers: np.ndarray, dtype: DataType) -> np.ndarray:
    """The nearest numbers that a column of this type can hold."""
    kind: Any = np.dtype(dtype.numpy)
    if kind.kind in "iu":
        limits = np.iinfo(kind)
        numbers = np.rint(numbers, dtype=float).clip(limits.min, np.nextafter(limits.max + 1.0, 0))
    return numbers.astype(kind)


def built(
    library: str, names: list[Any], columns: list[tuple[np.ndarray, Any]], index: Any = None
) -> Any:
    """A table from the values of each column, and its type or else None."""
    if library == "numpy":
        are_numbers = all(x.dtype != object for x, _ in columns)
        return np.column_stack([x if are_numbers else x.astype(object) for x, _ in columns])
    module = import_module(library)
    series = _pandas_series if library == "pandas" else _polars_series
    pairs = zip(names, columns, strict=True)
    frame = module.DataFrame({name: series(module, *column) for name, column in pairs})
    return frame if index is None else frame.set_axis(index)


def _pandas_series(pd: Any, values: np.ndarray, dtype: DataType | None) -> Any:
    if dtype and dtype.categories is not None:
        return pd.Categorical(values, dtype.categories, dtype.ordered)
    with suppress(TypeError, NotImplementedError):  # some types cannot be built from their names
        return pd.Series(values, dtype=dtype and dtype.name)
    return pd.Series(values)


def _polars_series(pl: Any, values: np.ndarray, dtype: DataType | None) -> Any:
    series = pl.Series(values.tolist() if values.dtype == object else values)
    if dtype is None or dtype.name is None or dtype.name == "Decimal":
        return series
    is_enum = dtype.name == "Enum"
    return series.cast(pl.Enum(dtype.categories) if is_enum else getattr(pl, dtype.name))
