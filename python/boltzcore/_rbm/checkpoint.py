"""Saves a fit as it goes, and carries an unfinished one on."""

import os
import sys
import warnings
from numbers import Integral
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from .._model_file import FilePath
from .._saving import load

_FREE_TO_CHANGE = ("n_threads", "verbose")
# An epoch is not saved if saving has taken more than these seconds and this share of the fit.
FREE_SECONDS, TIME_SHARE = 2.0, 0.1


class Checkpoint:
    """While a fit is unfinished, the model's ``_unfinished`` holds the digest of its data."""

    def __init__(self, path: FilePath | None, model: Any) -> None:
        if path is not None and not isinstance(path, str | os.PathLike):
            raise ValueError(f"checkpoint must be a path or None, got {path!r}")
        self.path, self.model = path, model
        self.began, self.seconds_saving = monotonic(), 0.0

    def resume(self, digest: str) -> bool:
        """Take the fitted state from the file, if that holds this same fit, unfinished."""
        if self.path is None or not _holds_bytes(Path(self.path).expanduser()):
            return False
        saved, model = load(self.path), self.model
        if getattr(saved, "_unfinished", None) is None:
            return False
        if saved._unfinished != digest or _recipe(saved) != _recipe(model):
            warnings.warn(
                f"checkpoint {os.fspath(self.path)!r} holds an unfinished fit of another model or "
                "other data. This fit starts anew, and will replace it",
                stacklevel=5,
            )
            return False
        arguments = model.get_params(deep=False)
        vars(model).update({name: x for name, x in vars(saved).items() if name not in arguments})
        return True

    def save(self, *, even_if_slow: bool = False) -> None:
        start = monotonic()
        allowed = FREE_SECONDS + TIME_SHARE * (start - self.began)
        if self.path is not None and (even_if_slow or self.seconds_saving <= allowed):
            self.model.save(self.path)
            self.seconds_saving += monotonic() - start


def _holds_bytes(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _recipe(model: Any) -> str:
    arguments = model.get_params(deep=False)
    if not isinstance(arguments["random_state"], Integral):
        del arguments["random_state"]  # a generator has moved on; the saved seed stands for it
    with np.printoptions(threshold=sys.maxsize):
        return repr([type(model), *(x for x in arguments.items() if x[0] not in _FREE_TO_CHANGE)])
