"""The one loop over epochs, inside a fit that fails cleanly."""

import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .._guard import changing, paused
from .._storage.model_file import FilePath
from .._storage.state import fitted_attributes, fitted_state, restore, set_fitted_attributes
from .checkpoint import Checkpoint
from .epoch import DivergenceError
from .stage import Fit, Stage, Watcher

Callback = Callable[[Any, int], bool | None]

MOST_COPIED_BYTES = 2**25  # of weights, kept in case training on from them diverges


def run_fit(
    model: Any, fit: Fit, callback: Callback | None = None, path: FilePath | None = None
) -> None:
    """Begin the fit, or resume it from the checkpoint at `path`, and run it to its end."""
    user, checkpoint = _UserCallback(callback, model, fit), Checkpoint(path, model, fit)
    with _undone_by_divergence(model, fit), ExitStack() as guards:
        with _undone_by(BaseException, model):
            checkpoint.resume_or_begin()
            for part in fit.parts():
                guards.enter_context(changing(part))
        for stage in fit.stages():
            run_epochs(stage, [*stage.watchers, checkpoint, user])
            if user.has_seen_enough():
                break
    checkpoint.finish()


def run_epochs(stage: Stage, watchers: list[Watcher]) -> None:
    with ExitStack() as contexts:
        for watcher in watchers:
            contexts.enter_context(watcher)
        for epoch in range(stage.progress.n_iter, stage.n_epochs):
            if any(watcher.has_seen_enough() for watcher in watchers):
                break
            for watcher in watchers:
                watcher.before_epoch()
            stage.train(epoch)
            stage.progress.n_iter = epoch + 1
            for watcher in watchers:
                watcher.after_epoch(stage.first_epoch + epoch)


class _UserCallback(Watcher):
    def __init__(self, callback: Callback | None, model: Any, fit: Fit) -> None:
        if callback is not None and not callable(callback):
            raise ValueError(f"callback must be a function of (model, epoch), got {callback!r}")
        self.callback, self.model, self.fit, self.has_stopped = callback, model, fit, False

    def after_epoch(self, epoch: int) -> None:
        if self.callback is None:
            return
        in_training = self.fit.trained(self.model)
        with paused():
            self.has_stopped = bool(self.callback(self.model, epoch))
        if not self.has_stopped and self.fit.trained(self.model) != in_training:
            raise RuntimeError(
                f"the callback refitted or resized this {type(self.model).__name__}, so the fit "
                "cannot go on: return True from it, and then fit again with warm_start=True"
            )

    def has_seen_enough(self) -> bool:
        return self.has_stopped


@contextmanager
def _undone_by(errors: type[BaseException], model: Any) -> Iterator[None]:
    """For work that replaces the model's fitted attributes, and leaves the old ones whole."""
    before = fitted_attributes(model)
    try:
        yield
    except errors:
        set_fitted_attributes(model, before)
        raise


@contextmanager
def _undone_by_divergence(model: Any, fit: Fit) -> Iterator[None]:
    """Training in place needs a copy. A large model goes without, and is left unfitted."""
    if not fit.is_warm:
        with _undone_by(DivergenceError, model):
            yield
        return
    n_bytes = sum(array.nbytes for part in fit.trained(model) for array in part.fingerprint())
    before = copy.deepcopy(fitted_state(model)) if n_bytes < MOST_COPIED_BYTES else None
    try:
        yield
    except DivergenceError:
        restore(model, before)
        raise
