"""What every model of the family does: a fit that fails cleanly, and fresh random streams."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._matrix import MatrixLike, check_matrix
from .._model_file import FilePath
from .._runtime import Seed, resolve_seed, resolve_threads
from .._saving import Saveable
from .checkpoint import Checkpoint
from .examples import Job
from .trainer import DivergenceError

Callback = Callable[[Any, int], bool | None]
AfterEpoch = Callable[[int], bool]  # takes the epoch's number; True stops the fit


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class Estimator(Saveable, BaseEstimator, ABC):
    n_features_in_: int
    n_threads: int | None
    random_state: Seed
    _seed: int
    _n_draws: int
    _unfinished: str | None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_seed")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _threads(self) -> int:
        return resolve_threads(self.n_threads)

    def _same_features(self, X: MatrixLike, name: str = "X") -> Any:
        """`check_matrix`, for a matrix with the features that the model has seen."""
        checked = check_matrix(X, name)
        if name != "X" and checked.shape[1] != self.n_features_in_:
            raise ValueError(
                f"{name} must have {self.n_features_in_} features, got {checked.shape[1]}"
            )
        named = X if hasattr(X, "columns") else checked
        validate_data(self, named, reset=False, skip_check_array=True)
        return checked

    def _reseed(self) -> None:
        self._seed, self._n_draws, self._unfinished = resolve_seed(self.random_state), 0, None

    def _stream(self, *name: int) -> int:
        """The seed of one fixed use of randomness."""
        return int(np.random.SeedSequence([self._seed, *name]).generate_state(1, np.uint64)[0])

    def _fresh_seed(self, random_state: Seed) -> int:
        check_is_fitted(self)
        if random_state is not None:
            return resolve_seed(random_state)
        self._n_draws += 1
        return self._stream(1, self._n_draws)

    @abstractmethod
    def _n_bytes(self) -> int:
        """The size of the weights that training changes in place."""

    @abstractmethod
    def _begin(self, job: Job, warm: bool) -> None:
        """Set up the state of a fit at its first epoch."""

    @abstractmethod
    def _run(self, job: Job, after_epoch: AfterEpoch) -> bool:
        """Run the epochs that are left. False if `after_epoch` stopped them."""

    @contextmanager
    def _undone_by(self, errors: type[BaseException], *, in_place: bool = False) -> Iterator[None]:
        """Put the model back as it was if the block raises one of `errors`.

        Training `in_place` needs a copy for that. A large model goes without, and is left unfitted.
        """
        arguments = self.get_params(deep=False)
        fitted = {name: value for name, value in vars(self).items() if name not in arguments}
        if in_place and self.__sklearn_is_fitted__():
            fitted = copy.deepcopy(fitted) if self._n_bytes() < 2**25 else {}
        try:
            yield
        except errors:
            arguments = self.get_params(deep=False)
            self.__dict__ = arguments | fitted
            raise

    def _digest(self, job: Job) -> str:
        columns = repr(list(getattr(self, "feature_names_in_", [])))
        return replace(job, names=job.names + columns).digest(self._threads)

    def _fit_in_stages(
        self,
        prepare: Callable[[], Job],
        callback: Callback | None,
        path: FilePath | None,
        warm: bool,
    ) -> None:
        """Check the data with `prepare`, begin a fit or resume one, and run it to its end."""
        if callback is not None and not callable(callback):
            raise ValueError(f"callback must be a function of (model, epoch), got {callback!r}")
        checkpoint = Checkpoint(path, self)

        def after_epoch(epoch: int) -> bool:
            checkpoint.save()
            return bool(callback and callback(self, epoch))

        with self._undone_by(DivergenceError, in_place=warm):
            with self._undone_by(BaseException):
                job = prepare()
                digest = None if path is None else self._digest(job)
                if digest is None or not checkpoint.resume(digest):
                    self._begin(job, warm)
                    self._unfinished = digest
                    checkpoint.save()  # finds a path that cannot be written before any work is done
            self._run(job, after_epoch)
        self._unfinished = None
        checkpoint.save(even_if_slow=True)
