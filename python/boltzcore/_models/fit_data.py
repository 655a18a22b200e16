"""The data of a fit, checked once."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._data import frames
from .._data.features import Features, check_same_features, check_training_matrix
from .._data.labels import NO_CLASS, check_labels, class_numbers, find_classes, held_out
from .._data.matrix import MatrixLike, view
from .._data.table import Table
from .._data.weights import are_counts, check_sample_weight, class_weights, visit_weight
from .._engine.rows import Rows, digest
from .._engine.units import Units
from .._training import auto
from .._training.arguments import Arguments
from .._warnings import warn
from .visible import is_mixed, marginalizes, table_rows, units_to_train

MOST_SORTED_CELLS = 2**16
# A row with more than this share of the total weight and this ratio to the mean is never held out.
HEAVY_SHARE, HEAVY_RATIO = 0.02, 3


@dataclass(frozen=True)
class FitData:
    """It is checked, labelled, counted, split and evened, in that order."""

    features: Features
    units: list[Units]  # which its values suit
    train: Rows
    validation: Rows | None = None
    table: Table | None = None  # of a model of mixed columns
    codes: np.ndarray | None = None  # of that table's cells
    sample_weight: np.ndarray | None = None
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))  # empty without labels
    class_weights: np.ndarray | None = None  # not yet among the rows' own
    visit_weight: float = 1.0

    @classmethod
    def checked(
        cls,
        model: Any,
        X: MatrixLike,
        X_val: MatrixLike | None,
        sample_weight: Any,
        n_threads: int,
        *,
        is_warm: bool,
        first_layer: Any = None,
    ) -> "FitData":
        """A deep net's units are those of its `first_layer`, which is new."""
        if is_mixed(model):
            return cls._of_table(model, X, X_val, sample_weight, n_threads, is_warm=is_warm)
        X, features = check_training_matrix(model, X, is_warm=is_warm)
        weights = check_sample_weight(sample_weight, X.shape[0])
        view(X)  # checks a CSR's structure, which SciPy trusts when it slices
        present = X
        if weights is not None and not weights.all():  # a copy, so as few rows as units may need
            present = X[np.flatnonzero(weights)[: None if marginalizes(model) else 1000]]
        units = units_to_train(
            first_layer or model, present, features.columns, is_warm=is_warm and not first_layer
        )

        def rows_of(X: Any, name: str) -> Rows:
            return Rows.checked(X, name, units, n_threads, marginalizes=marginalizes(model))

        validation = None
        if X_val is not None:
            validation = rows_of(check_same_features(features.stand_in, X_val, "X_val"), "X_val")
        return cls(
            features, units, _weighted(rows_of(X, "X"), weights), validation, sample_weight=weights
        )

    @classmethod
    def _of_table(
        cls, model: Any, X: Any, X_val: Any, sample_weight: Any, n_threads: int, *, is_warm: bool
    ) -> "FitData":
        frame, features = frames.read(X), Features(model, X, is_warm=is_warm)
        weights = check_sample_weight(sample_weight, frame.shape[0])
        present = _present(weights, frame.shape[0])
        table = model._table if is_warm else Table.learned(frame, model.column_types, present)
        if table is None:
            raise ValueError("visible cannot become 'mixed' to train on: fit a new model")
        codes = table.codes(frame)
        for cells, own in zip(frame.columns, codes.T, strict=True):
            if (is_new := (np.isnan(own) & ~cells.is_missing)[present]).any():
                warn(
                    f"{cells.title} has the value {cells.values[present[is_new][0]]!r}, which the "
                    "first fit did not see, so it counts as missing. Only a new fit can learn it"
                )
        X = table.encoded(codes)
        units = units_to_train(model, X[present], features.columns, table, is_warm=is_warm)
        train = Rows.checked(X, "X", units, n_threads, marginalizes=True)
        validation = None
        if X_val is not None:
            validation = table_rows(features.stand_in, table, units, X_val, "X_val")
        return cls(features, units, _weighted(train, weights), validation, table, codes, weights)

    def labelled(
        self, model: Any, y: Any, y_val: Any = None, classes: np.ndarray | None = None
    ) -> "FitData":
        """With labels of these `classes`, or of their own."""
        if (self.validation is None) != (y_val is None):
            raise ValueError("X_val and y_val must be passed together, got only one")
        train, classes = _with_classes(self.train, y, "y", model.unlabeled, classes)
        validation = self.validation
        if validation:
            validation, _ = _with_classes(validation, y_val, "y_val", model.unlabeled, classes)
        weights = None
        if model.class_weight is not None:
            weights = class_weights(model.class_weight, classes, train.class_counts(len(classes)))
        return replace(
            self, train=train, validation=validation, classes=classes, class_weights=weights
        )

    def for_fit(self, arguments: Arguments) -> "FitData":
        data = replace(self, train=usable(self.train, arguments))
        return data.counted(arguments).split(arguments).evened()

    def for_stream(self, earlier_weight: float | None) -> "FitData":
        data = self.class_weighted()
        return data.with_visits(visit_weight(data.train.own_weights(), earlier_weight))

    def counted(self, arguments: Arguments) -> "FitData":
        """Whole weights are counts, so their rows are repeated before any is held out."""
        data, weights = self, self.sample_weight
        if weights is not None and are_counts(weights):
            data = data.with_visits(visit_weight(weights))
        return (data.sorted(arguments.batch_size) if arguments.shuffle else data).class_weighted()

    def split(self, arguments: Arguments) -> "FitData":
        """With rows held out to stop early by, if the fit needs them and was given none."""
        train = self.train
        n_held = auto.n_held_out(arguments, len(train), 1 - len(train.labelled()) / len(train))
        if self.validation or not n_held:
            return self
        classes = None if train.classes is None else train.own(train.classes)
        is_held, weights = held_out(classes, len(train), n_held / len(train)), train.own_weights()
        is_held &= weights <= max(HEAVY_SHARE * weights.sum(), HEAVY_RATIO * weights.mean())
        if is_held.any():
            return replace(self, train=train.subset(~is_held), validation=train.subset(is_held))
        if arguments.must_stop_early:
            raise ValueError(
                f"validation_fraction={arguments.validation_fraction or 0.1} holds out none of the "
                f"{len(train)} rows: raise it, pass validation rows, or set early_stopping=False"
            )
        return self

    def evened(self) -> "FitData":
        return self.with_visits(float(self.train.own_weights().mean()))

    def settled(self, arguments: Arguments) -> Arguments:
        """A fit without validation rows cannot stop early."""
        return arguments if self.validation else replace(arguments, stops_early=False)

    def give_to(self, model: Any) -> None:
        self.features.give_to(model)
        if "_table" in model._fitted_attributes:
            model._table = self.table
        if len(self.classes):
            model.classes_ = self.classes

    def digest(self, n_threads: int) -> str:
        names = repr(self.classes.tolist()) if len(self.classes) else ""
        names += self.features.names()
        if self.sample_weight is not None:
            names += hashlib.sha256(self.sample_weight.data).hexdigest()
        if self.table:
            names += repr([column.levels.tolist() for column in self.table.columns])
        return digest((self.train, self.validation), names, n_threads)

    def with_visits(self, weight: float) -> "FitData":
        return replace(
            self, train=self.train.evened(weight), visit_weight=self.visit_weight * weight
        )

    def sorted(self, batch_size: int) -> "FitData":
        """Where sorting costs little, the rows' order cannot change a fit by so much as a bit."""
        rows = self.train
        if self.codes is not None:
            cells = rows.own(self.codes)
        elif len(rows) <= batch_size and len(rows) * rows.matrix.n_columns <= MOST_SORTED_CELLS:
            cells = rows.as_csr().toarray()
        else:
            return self
        keys = [*cells.T, *([] if rows.classes is None else [rows.own(rows.classes)])]
        return replace(self, train=rows.subset(np.lexsort(keys)), codes=None)

    def class_weighted(self) -> "FitData":
        if self.class_weights is None:
            return self
        factors = np.append(self.class_weights, 1)  # the last is for NO_CLASS

        def weighted(rows: Rows) -> Rows:
            weights = factors[rows.classes] * (1 if rows.weights is None else rows.weights)
            return replace(rows, weights=weights).subset(rows.own(weights) > 0)

        if not (train := weighted(self.train)):
            raise ValueError(f"class_weight must be above 0 for some row, got {self.class_weights}")
        validation = self.validation and (weighted(self.validation) or None)
        return replace(self, train=train, validation=validation, class_weights=None)


def usable(rows: Rows, arguments: Arguments) -> Rows:
    """Without a generative term, a row without a label teaches nothing."""
    return rows.labelled() if arguments.generative == 0 else rows


def _present(weights: np.ndarray | None, n_rows: int) -> np.ndarray:
    return np.arange(n_rows) if weights is None else np.flatnonzero(weights)


def _weighted(rows: Rows, weights: np.ndarray | None) -> Rows:
    """A row of no weight is absent."""
    return replace(rows, numbers=_present(weights, len(rows)), weights=weights)


def _with_classes(
    rows: Rows, y: Any, name: str, unlabeled: Any, classes: np.ndarray | None
) -> tuple[Rows, np.ndarray]:
    labels, has_label = check_labels(y, name, unlabeled)
    if len(has_label) != (n_rows := rows.matrix.n_rows):
        raise ValueError(
            f"{name} must have one label for each of the {n_rows} rows, got {len(has_label)}"
        )
    is_present = np.zeros(n_rows, bool)
    is_present[rows.numbers] = True
    labels = labels[is_present[has_label]]
    classes = find_classes(labels) if classes is None else classes
    numbers = np.full(n_rows, NO_CLASS, np.int32)
    numbers[has_label & is_present] = class_numbers(labels, classes, name)
    return replace(rows, classes=numbers), classes
