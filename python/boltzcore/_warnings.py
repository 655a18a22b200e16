"""Warnings that name the user's model and point at the user's line."""

import inspect
import warnings

from ._guard import model_in_use

# A call may pass through these on its way from the user, as in a pipeline.
_LIBRARIES = {"boltzcore", "contextlib", "joblib", "sklearn"}


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    if (model := model_in_use()) is not None:
        message += f" (in {type(model).__name__})"
    warnings.warn(message, category, stacklevel=level)
