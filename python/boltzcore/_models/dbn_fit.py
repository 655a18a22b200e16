"""The fit of a deep net: a stage for each layer from the bottom, and then one of fine-tuning."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sklearn.base import is_classifier

from .._checks import check_flag, check_int
from .._data.matrix import MatrixLike
from .._engine.network import Network
from .._engine.rows import Rows
from .._memory import check_memory
from .._runtime import resolve_seed, resolve_threads
from .._storage.state import State
from .._training.arguments import Arguments
from .._training.footprint import footprint
from .._training.plan import Plan, make_plan
from .._training.stage import Stage, Watcher
from .._training.start import new_rbm, warmed
from .._training.state import FittedRBM
from .._training.streams import PARTS, Streams
from .._training.up_down import FineTuning, up_down_epoch
from .._training.watchers import ProgressBar, rbm_stage
from .fit_data import FitData, usable
from .fitted import give_rbm, rbm_of
from .rbm_fit import arguments_of, check_same_sizes, starts_warm
from .visible import units_of


@dataclass(eq=False)
class DeepProgress:
    """How far a deep net's last fit has come."""

    is_warm: bool
    n_layers_begun: int = 0
    n_layers_trained: int = 0
    fine_tuning: FineTuning | None = None

    def state(self) -> State:
        return vars(self) | {"fine_tuning": self.fine_tuning and self.fine_tuning.state()}

    @classmethod
    def from_state(
        cls, *, is_warm: bool, n_layers_begun: int, n_layers_trained: int, fine_tuning: State | None
    ) -> "DeepProgress":
        return cls(
            check_flag("is_warm", is_warm),
            check_int("n_layers_begun", n_layers_begun, 0),
            check_int("n_layers_trained", n_layers_trained, 0),
            None if fine_tuning is None else FineTuning.from_state(**fine_tuning),
        )


def networks_of(layers: Sequence[Any]) -> tuple[Network, ...]:
    return tuple(rbm_of(layer).network for layer in layers)


@dataclass(frozen=True)
class DeepFit:
    """A layer is planned when its stage begins, since its data comes through those below."""

    model: Any
    new_layers: list[Any]  # unfitted estimators with this fit's arguments
    data: FitData
    is_warm: bool
    n_fine_tune_iter: int = 0
    unsplit: Rows | None = None  # all the training rows, if `data` holds some out

    @classmethod
    def checked(
        cls,
        model: Any,
        layers: list[Any],
        X: MatrixLike,
        X_val: MatrixLike | None,
        sample_weight: Any,
    ) -> "DeepFit":
        arguments, is_warm = list(map(arguments_of, layers)), starts_warm(model)
        sizes = [own.n_hidden for own in arguments]
        if is_warm and sizes != (fitted := [x.n_hidden for x in networks_of(model.layers_)]):
            raise ValueError(f"hidden_layer_sizes must stay {fitted} to train on, got {sizes}")
        n_threads = resolve_threads(model.n_threads)
        data = FitData.checked(
            model, X, X_val, sample_weight, n_threads, is_warm=is_warm, first_layer=layers[0]
        )
        n_bytes = 0.0
        n_inputs = [data.train.matrix.n_columns, *sizes[:-1]]
        for layer, own, n in zip(layers, arguments, n_inputs, strict=True):
            is_untied = getattr(model, "fine_tune", False) and layer is not layers[-1]
            n_bytes += footprint(own, units_of(layer, n), len(data.train))
            n_bytes += 4 * n * own.n_hidden if is_untied else 0
        check_memory(n_bytes, f"a net of {n_inputs[0]} features and hidden_layer_sizes={sizes}")
        if is_warm:
            check_same_sizes(arguments[-1], rbm_of(model.layers_[-1]).network)
        return cls(model, layers, data, is_warm)

    def split(self) -> "DeepFit":
        """The layers that stop early hold out the same rows, as the highest of them asks."""
        data = whole = self.data.counted(arguments_of(self.new_layers[0]))
        for layer in reversed(self.new_layers):
            data = data.split(arguments_of(layer))
        return replace(
            self, data=data.evened(), unsplit=None if data is whole else whole.evened().train
        )

    def begin(self) -> None:
        model, layers = self.model, self.new_layers
        streams = model._streams if self.is_warm else Streams(resolve_seed(model.random_state))
        sample = self.data.train.evenly_spaced(100)
        for depth, layer in enumerate(layers):
            if layer.random_state is None:
                layer.random_state = streams.fixed(PARTS, depth)
            if is_classifier(layer):
                layer.classes_ = self.data.classes.copy()
            if self.is_warm:
                give_rbm(layer, rbm_of(model.layers_[depth]))
            else:  # above the first, a stand-in, so that an interrupted fit leaves a whole model
                rows = sample if depth else self._rows_of(layer)[0]
                self._begin_layer(layer, depth, _lifted(rows, layers, depth), is_warm=False)
        self.data.give_to(model)
        model.layers_, model.n_iter_ = layers, 0
        model._streams = streams
        model._progress = DeepProgress(self.is_warm, n_layers_begun=0 if self.is_warm else 1)

    def stages(self) -> Iterator[Stage]:
        layers, progress = self.model.layers_, self.model._progress
        for layer, new in zip(layers, self.new_layers, strict=True):  # a resumed fit may differ
            layer.n_threads, layer.verbose = self.model.n_threads, new.verbose
            layer.history_rows = new.history_rows
        for depth in range(progress.n_layers_trained, len(layers)):
            layer = layers[depth]
            train, validation = self._rows_of(layer)
            train = _lifted(train, layers, depth)
            if progress.n_layers_begun == depth:
                self._begin_layer(layer, depth, train, is_warm=progress.is_warm)
                progress.n_layers_begun += 1
            validation = validation and _lifted(validation, layers, depth)
            name, plan = type(layer).__name__, self._plan_again(depth)
            yield self._counted(rbm_stage(name, rbm_of(layer), plan, train, validation))
            progress.n_layers_trained += 1
        if self.n_fine_tune_iter:
            progress.fine_tuning = progress.fine_tuning or FineTuning(
                copy.deepcopy(list(networks_of(layers[:-1])))
            )
            yield self._counted(self._fine_tuning_stage(progress.fine_tuning))

    def digest(self) -> str:
        return self.data.digest(resolve_threads(self.model.n_threads))

    def trained(self, model: Any) -> list[FittedRBM]:
        return list(map(rbm_of, model.layers_))

    def parts(self) -> list[Any]:
        return self.model.layers_

    def _rows_of(self, layer: Any) -> tuple[Rows, Rows | None]:
        """Its training and validation rows."""
        arguments = arguments_of(layer)
        if self.unsplit and not arguments.stops_early:
            return usable(self.unsplit, arguments), None
        return usable(self.data.train, arguments), self.data.validation

    def _arguments(self, layer: Any, depth: int) -> Arguments:
        is_lower = depth < len(self.new_layers) - 1
        return replace(self.data.settled(arguments_of(layer)), is_lower_layer=is_lower)

    def _begin_layer(self, layer: Any, depth: int, rows: Rows, *, is_warm: bool) -> None:
        arguments = self._arguments(layer, depth)
        statistics = rows.statistics(arguments.n_threads)
        n_classes = len(self.data.classes) if is_classifier(layer) else 0
        plan = make_plan(arguments, units_of(layer, len(statistics.sums)), statistics, n_classes)
        if is_warm:
            give_rbm(layer, warmed(rbm_of(layer), plan, rows))
        else:
            give_rbm(
                layer, new_rbm(plan, resolve_seed(layer.random_state), rows.class_counts(n_classes))
            )

    def _plan_again(self, depth: int, **changes: Any) -> Plan:
        """The plan of a layer that has begun, from the statistics that it keeps."""
        layer = self.model.layers_[depth]
        rbm, arguments = rbm_of(layer), replace(self._arguments(layer, depth), **changes)
        assert rbm.training
        return make_plan(
            arguments, rbm.network.feature_units, rbm.training.statistics, rbm.network.n_classes
        )

    def _fine_tuning_stage(self, tuning: FineTuning) -> Stage:
        n_epochs, rows = self.n_fine_tune_iter, self.data.train
        layers = [
            (rbm, self._plan_again(depth, n_iter=n_epochs))
            for depth, rbm in enumerate(self.trained(self.model))
        ]
        stage = Stage(tuning, n_epochs, partial(up_down_epoch, layers, tuning.generative, rows))
        if self.model.verbose:
            stage.watchers.append(ProgressBar("Up-down", tuning, n_epochs, len(rows)))
        return stage

    def _counted(self, stage: Stage) -> Stage:
        first_epoch = self.model.n_iter_ - stage.progress.n_iter
        return replace(
            stage, watchers=[*stage.watchers, _EpochCount(self.model)], first_epoch=first_epoch
        )


class _EpochCount(Watcher):
    def __init__(self, model: Any) -> None:
        self.model = model

    def after_epoch(self, epoch: int) -> None:
        self.model.n_iter_ = epoch + 1


def _lifted(rows: Rows, layers: list[Any], depth: int) -> Rows:
    """The rows as one layer sees them. Only the top one sees labels."""
    classes = rows.classes if depth == len(layers) - 1 else None
    return replace(rows, below=networks_of(layers[:depth]), classes=classes)
