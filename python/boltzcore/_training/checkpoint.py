"""Saves a fit as it goes, and carries an unfinished one on."""

import copy
import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from .._runtime import resolve_seed
from .._storage.model_file import FilePath
from .._storage.saving import load
from .._storage.state import set_fitted_attributes
from .._warnings import warn
from .stage import Fit, Watcher

_FREE_TO_CHANGE = {"history_rows", "n_threads", "verbose"}
_NOW_AUTO = {"n_sweeps", "n_chains", "early_stopping", "validation_fraction"}
_GENERATORS = np.random.RandomState, np.random.Generator
UNKNOWN = "unknown"  # a hash that an upgraded file does not give, and which matches any
# An epoch is not saved if saving has taken more than these seconds and this share of the fit.
FREE_SECONDS, TIME_SHARE = 2.0, 0.1


@dataclass(frozen=True)
class UnfinishedFit:
    """Tells a fit from others with the same arguments. A model holds it as ``_unfinished``."""

    data: str  # a hash
    start: str | None  # a hash of the weights that a warm start began from
    seed: int
    weights: str  # a hash of those that the fit left, which shows a later edit
    at_epoch_end: bool  # only such a model trains on as an unbroken fit does


class Checkpoint(Watcher):
    """Without a path it saves nothing, and just begins the fit."""

    def __init__(self, path: FilePath | None, model: Any, fit: Fit) -> None:
        if path is not None and not isinstance(path, str | os.PathLike):
            raise ValueError(f"checkpoint must be a path or None, got {path!r}")
        self.path, self.model, self.fit = path, model, fit
        self.began, self.seconds_saving = monotonic(), 0.0

    def resume_or_begin(self) -> None:
        if self.path is None:
            self.fit.begin()
            self.model._unfinished = None
            return
        data, start = self.fit.digest(), self._hash(self.model) if self.fit.is_warm else None
        if not self._resume(self.path, data, start):
            self.fit.begin()
            seed, weights = self.model._streams.seed, self._hash(self.model)
            self.model._unfinished = UnfinishedFit(data, start, seed, weights, at_epoch_end=True)
            self.save()  # finds a path that cannot be written before any work is done

    def before_epoch(self) -> None:
        self._note(at_epoch_end=False)

    def after_epoch(self, epoch: int) -> None:
        if self.path is not None:
            self._note(at_epoch_end=True, weights=self._hash(self.model))
            if epoch >= 0:  # a checkpoint follows the epochs that a callback sees
                self.save()

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        if error_type is None:  # the model now moves on to its next stage
            self._note(at_epoch_end=False)
        elif self.path is not None:
            self._note(weights=self._hash(self.model))

    def finish(self) -> None:
        if self.path is not None:
            self.model._unfinished = None
            self.model.save(self.path)

    def save(self) -> None:
        start = monotonic()
        if self.seconds_saving <= FREE_SECONDS + TIME_SHARE * (start - self.began):
            self.model.save(self.path)
            self.seconds_saving += monotonic() - start

    def _note(self, **changes: Any) -> None:
        if self.path is not None and self.model._unfinished:
            self.model._unfinished = replace(self.model._unfinished, **changes)

    def _hash(self, model: Any) -> str:
        digest = hashlib.sha256()
        for part in self.fit.trained(model):
            for array in part.fingerprint():
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def _resume(self, path: FilePath, data: str, start: str | None) -> bool:
        """Take the fitted state from the file, if that holds this same fit, unfinished."""
        file, model = Path(path).expanduser(), self.model
        saved = load(file) if file.is_file() and file.stat().st_size else None
        unfinished = getattr(saved, "_unfinished", None)
        if unfinished is None:
            return False
        if (
            unfinished.data != data
            or not _same_arguments(model, saved, start)
            or not _same_start(model, unfinished, start)
        ):
            problem = "an unfinished fit of another model or other data"
        elif not unfinished.at_epoch_end:
            problem = "a model that was stopped inside an epoch"
        elif unfinished.weights not in (self._hash(saved), UNKNOWN):
            problem = "a model that was edited after its fit stopped"
        else:
            if start is None and _next_seed(model.random_state) == unfinished.seed:
                resolve_seed(model.random_state)  # a generator moves on, as in an unbroken fit
            arguments = model.get_params(deep=False)
            set_fitted_attributes(
                model, {k: x for k, x in vars(saved).items() if k not in arguments}
            )
            return True
        warn(
            f"checkpoint {os.fspath(path)!r} holds {problem}. "
            "This fit starts anew, and will replace it"
        )
        return False


def _same_arguments(model: Any, saved: Any, start: str | None) -> bool:
    if type(model) is not type(saved):
        return False
    arguments, saved_arguments = model.get_params(deep=False), saved.get_params(deep=False)
    # A warm start draws no seed. Otherwise a generator must be about to draw the file's seed, or
    # else have drawn it, and so be where the file's generator is.
    next_seed = _next_seed(model.random_state)
    if next_seed is not None and (start is not None or next_seed == saved._unfinished.seed):
        del arguments["random_state"], saved_arguments["random_state"]
    if saved._unfinished.weights == UNKNOWN:  # its release had other defaults for these
        for name in _NOW_AUTO & {key for key, x in arguments.items() if str(x) == "auto"}:
            del arguments[name], saved_arguments[name]
    return bool(_comparable(arguments) == _comparable(saved_arguments))


def _same_start(model: Any, theirs: UnfinishedFit, start: str | None) -> bool:
    """`start` is the hash of the model's present weights, if it is to train on from them."""
    if start is None:
        return theirs.start in (None, UNKNOWN)
    ours = model._unfinished
    if (
        ours
        and ours.weights in (start, UNKNOWN)
        and (ours.data, ours.start, ours.seed) == (theirs.data, theirs.start, theirs.seed)
    ):
        return True  # the model is itself that fit, interrupted
    is_same_seed = model.random_state is None or model._streams.seed == theirs.seed
    return theirs.start in (start, UNKNOWN) and is_same_seed


def _comparable(value: Any) -> Any:
    """An argument in a form where 0, 0.0 and NumPy's 0 are equal, as are a list and a tuple."""
    if isinstance(value, _GENERATORS):
        return "generator", _next_seed(value)
    if isinstance(value, dict):
        return {key: _comparable(x) for key, x in value.items() if key not in _FREE_TO_CHANGE}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return [_comparable(x) for x in value] if isinstance(value, list | tuple | range) else value


def _next_seed(random_state: Any) -> int | None:
    """The seed that a generator would give, without moving it."""
    return (
        resolve_seed(copy.deepcopy(random_state)) if isinstance(random_state, _GENERATORS) else None
    )
