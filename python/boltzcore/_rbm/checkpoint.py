"""Saves a fit as it goes, and carries an unfinished one on."""

import os
import time
import warnings
from numbers import Integral
from typing import Any

from .._model_file import FilePath
from .._saving import load

_FREE_TO_CHANGE = ("n_threads", "verbose")


class Checkpoint:
    """While a fit is unfinished, the model's ``_unfinished`` holds the digest of its data."""

    def __init__(self, path: FilePath | None, model: Any) -> None:
        if path is not None and not isinstance(path, str | os.PathLike):
            raise ValueError(f"checkpoint must be a path or None, got {path!r}")
        self.path, self.model = path, model
        self.not_before = 0.0

    def resume(self, digest: str) -> bool:
        """Take the fitted state from the file, if that holds this same fit, unfinished."""
        if self.path is None or not os.path.exists(self.path):
            return False
        saved, model = load(self.path), self.model
        if getattr(saved, "_unfinished", None) is None:
            return False
        if (type(saved), saved._unfinished, _recipe(saved)) != (
            type(model),
            digest,
            _recipe(model),
        ):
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
        """Slow saves are spaced out, to take a fifth of the fit at most."""
        start = time.monotonic()
        if self.path is None or (start < self.not_before and not even_if_slow):
            return
        self.model.save(self.path)
        seconds = time.monotonic() - start
        self.not_before = start + 5 * seconds if seconds > 0.5 else 0.0


def _recipe(model: Any) -> str:
    arguments = model.get_params(deep=False)
    if not isinstance(arguments["random_state"], Integral):
        del arguments["random_state"]  # a generator has moved on; the saved seed stands for it
    return repr([item for item in arguments.items() if item[0] not in _FREE_TO_CHANGE])
