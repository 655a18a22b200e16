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
from .._storage.state import fitted_attributes, set_fitted_attributes
from .._warnings import warn
from .stage import Fit, Watcher

_FREE_TO_CHANGE = {"n_threads", "verbose"}
_GENERATORS = np.random.RandomState, np.random.Generator
UNKNOWN_START = "unknown"  # an upgraded file may not say; it then matches any
# An epoch is not saved if saving has taken more than these seconds and this share of the fit.
FREE_SECONDS, TIME_SHARE = 2.0, 0.1


@dataclass(frozen=True)
class UnfinishedFit:
    """Tells a fit from others with the same arguments. A model holds it as ``_unfinished``."""

    data: str  # a hash
    start: str | None  # a hash of the weights that a warm start began from
    seed: int
    at_epoch_end: bool  # only such a model trains on as an unbroken fit does


class Checkpoint(Watcher):
    """Without a path it saves nothing, and just begins the fit."""

    def __init__(self, path: FilePath | None, model: Any) -> None:
        if path is not None and not isinstance(path, str | os.PathLike):
            raise ValueError(f"checkpoint must be a path or None, got {path!r}")
        self.path, self.model = path, model
        self.began, self.seconds_saving = monotonic(), 0.0

    def resume_or_begin(self, fit: Fit) -> None:
        if self.path is None:
            fit.begin()
            self.model._unfinished = None
            return
        data, start = fit.digest(), _hash_of_weights(fit) if fit.is_warm else None
        if not self._resume(self.path, data, start):
            fit.begin()
            self.model._unfinished = UnfinishedFit(
                data, start, self.model._streams.seed, at_epoch_end=True
            )
            self.save()  # finds a path that cannot be written before any work is done

    def before_epoch(self) -> None:
        self._mark(at_epoch_end=False)

    def after_epoch(self, epoch: int) -> None:
        self._mark(at_epoch_end=True)
        self.save()

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        if error_type is None:  # the model now moves on to its next stage
            self._mark(at_epoch_end=False)

    def finish(self) -> None:
        if self.path is not None:
            self.model._unfinished = None
            self.model.save(self.path)

    def save(self) -> None:
        start = monotonic()
        allowed = FREE_SECONDS + TIME_SHARE * (start - self.began)
        if self.path is not None and self.seconds_saving <= allowed:
            self.model.save(self.path)
            self.seconds_saving += monotonic() - start

    def _mark(self, *, at_epoch_end: bool) -> None:
        if self.path is not None and self.model._unfinished:
            self.model._unfinished = replace(self.model._unfinished, at_epoch_end=at_epoch_end)

    def _resume(self, path: FilePath, data: str, start: str | None) -> bool:
        """Take the fitted state from the file, if that holds this same fit, unfinished."""
        file = Path(path).expanduser()
        saved = load(file) if file.is_file() and file.stat().st_size else None
        unfinished = getattr(saved, "_unfinished", None)
        if unfinished is None:
            return False
        if not _is_same_fit(self.model, saved, data, start):
            problem = "an unfinished fit of another model or other data"
        elif not unfinished.at_epoch_end:
            problem = "a model that was stopped inside an epoch"
        else:
            if start is None and _next_seed(self.model.random_state) == unfinished.seed:
                resolve_seed(self.model.random_state)  # a generator moves on, as in an unbroken fit
            set_fitted_attributes(self.model, fitted_attributes(saved))
            return True
        warn(
            f"checkpoint {os.fspath(path)!r} holds {problem}. "
            "This fit starts anew, and will replace it"
        )
        return False


def _is_same_fit(model: Any, saved: Any, data: str, start: str | None) -> bool:
    theirs, ours = saved._unfinished, getattr(model, "_unfinished", None)
    if type(model) is not type(saved) or theirs.data != data:
        return False
    arguments, saved_arguments = model.get_params(deep=False), saved.get_params(deep=False)
    # A warm start draws no seed. Otherwise a generator must be about to draw the file's seed, or
    # else have drawn it, and so be where the file's generator is.
    next_seed = _next_seed(model.random_state)
    if next_seed is not None and (start is not None or next_seed == theirs.seed):
        del arguments["random_state"], saved_arguments["random_state"]
    if _comparable(arguments) != _comparable(saved_arguments):
        return False
    if ours and (ours.data, ours.start, ours.seed) == (data, theirs.start, theirs.seed):
        return True  # the model is itself that fit, interrupted, and its weights have moved since
    if start is None:
        return theirs.start in (None, UNKNOWN_START)
    return theirs.start in (start, UNKNOWN_START) and model._streams.seed == theirs.seed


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


def _hash_of_weights(fit: Fit) -> str:
    digest = hashlib.sha256()
    for network in fit.networks():
        digest.update(network.hidden_bias[: network.n_hidden].data)
        for block in network.blocks:
            for array in (block.weights, block.bias, *block.units.state().values()):
                digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
