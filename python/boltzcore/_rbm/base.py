"""One RBM as an estimator: its input checks, its epoch loop and its hidden features."""

import time
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm.auto import tqdm

from .. import _core
from .._checks import check_int
from .._matrix import MatrixLike, check_matrix, view
from .._runtime import check_memory
from . import defaults
from .columns import Columns
from .estimator import AfterEpoch, Estimator, Transformer
from .examples import Examples, Job
from .network import Network
from .options import Options, TrainingArguments
from .parameters import Parameter
from .trainer import DivergenceError, Trainer, TrainingState, check_size
from .units import Units

HISTORY_ROWS = 100
HISTORY_SITES = 256


@dataclass(eq=False, repr=False)
class BaseRBM(Transformer, TrainingArguments, Estimator):
    n_components: int = 256

    components_ = Parameter()
    intercept_visible_ = Parameter()
    intercept_hidden_ = Parameter()

    @abstractmethod
    def _new_units(self, n_features: int) -> Units: ...

    def _options(self) -> Options:
        check_int("n_components", self.n_components, 1, 2**30)
        return Options(self)

    def _usual_epochs(self, columns: Columns) -> int:
        """Rows with missing groups are cheap, and each tells less."""
        return 30 if columns.has_missing else 10

    @property
    def _n_features_out(self) -> int:
        return self._network.n_hidden

    def _n_bytes(self) -> int:
        return self._network.features.weights.nbytes

    def _examples(self, X: MatrixLike, name: str = "X", units: Units | None = None) -> Examples:
        """Checked rows of the features that the model has seen."""
        if units is None:
            check_is_fitted(self)
            units = self._network.features.units
        return Examples.of(self._same_features(X, name), name, units, self._threads)

    def _job(self, X: MatrixLike, X_val: MatrixLike | None, warm: bool) -> Job:
        """Checked data for a fit, which fixes the features unless it is `warm`."""
        options, checked = self._options(), check_matrix(X)
        X = X if hasattr(X, "columns") else checked
        check_size(checked.shape[1], self.n_components, checked.shape[0], options)
        if not warm:
            validate_data(self, X, skip_check_array=True)
            units = self._new_units(checked.shape[1])
        else:
            for name, fitted in self._structure().items():
                if (given := getattr(self, name)) != fitted:
                    raise ValueError(f"{name} must stay {fitted!r} to train on, got {given!r}")
            units = self._network.features.units
            units.check_same(self._new_units(self._network.n_features))
        validation = None if X_val is None else self._examples(X_val, "X_val", units)
        return Job(units, self._examples(X, "X", units), validation)

    def _structure(self) -> dict[str, Any]:
        """The arguments that the first fit fixed."""
        return {"n_components": self._network.n_hidden}

    def _is_warm(self) -> bool:
        return self._options().warm_start and self.__sklearn_is_fitted__()

    def _begin(self, job: Job, warm: bool, *, accumulate: bool = False) -> None:
        options = self._options()
        columns = job.columns(options.n_threads)
        if not warm:
            self._reseed()
            job.units.calibrate(columns)
            profile = job.units.profile(columns)
            self._network = Network.random(
                job.units, profile, self.n_components, self._stream(2), options.n_threads
            )
            self._add_labels(job)
            self._state: TrainingState | None = None
            self.history_: dict[str, np.ndarray] = {}
        if self._state is None:
            self._state = TrainingState.first(self._network, columns, options.n_threads)
        elif accumulate:
            earlier, self._state.columns = self._state.columns, self._state.columns + columns
            job.units.recalibrate(earlier, self._state.columns)
            self._state.visible_offset[:] = job.units.profile(self._state.columns).means
        else:
            self._state.columns = columns
        self.n_iter_ = 0
        self._n_epochs = options.n_iter
        if self._n_epochs is None:
            self._n_epochs = defaults.n_epochs(
                columns.n_rows, options.batch_size, self._usual_epochs(columns)
            )
        self._trainer()  # raises now if the options do not suit the data

    def _add_labels(self, job: Job) -> None:
        """A classifier joins its label layer here."""

    def _trainer(self) -> Trainer:
        assert self._state is not None
        return Trainer(self._network, self._state, self._options(), self._stream(3))

    def _run(self, job: Job, after_epoch: AfterEpoch) -> bool:
        trainer, layer = self._trainer(), self._network.features
        watched = (job.validation or job.train).evenly_spaced(HISTORY_ROWS)
        sample, _, classes = watched.gather(watched.rows, self._threads)
        sites = view(sp.csr_array(layer.units.site_weights(layer.base_bias, HISTORY_SITES)[None]))
        n_rows, n_epochs = trainer.state.columns.n_rows, self._n_epochs or 0
        with tqdm(
            desc=type(self).__name__,
            initial=self.n_iter_ * n_rows,
            total=n_epochs * n_rows,
            unit=" rows",
            unit_scale=True,
            disable=not trainer.options.verbose,
        ) as progress:
            while self.n_iter_ < n_epochs and not self._has_converged():
                start = time.perf_counter()
                job.run_epoch(trainer, self.n_iter_, n_epochs)
                seconds = time.perf_counter() - start
                score, error = (
                    _core.infer.pseudo_likelihood(
                        self._network,
                        sample,
                        layer.units.scores_units_on,
                        sites,
                        classes,
                        True,
                        self._threads,
                    )
                    .reshape(2, -1)
                    .mean(axis=1)
                )
                error /= self._network.n_features
                self._record(
                    job, pseudo_likelihood=score, reconstruction_error=error, seconds=seconds
                )
                self.n_iter_ += 1
                progress.set_postfix(epoch=self.n_iter_, pseudo_likelihood=score, refresh=False)
                progress.update(n_rows)
                if after_epoch(self.n_iter_ - 1):
                    return False
        return True

    def _has_converged(self) -> bool:
        return False

    def _record(self, job: Job, **figures: float) -> None:
        for name, value in figures.items():
            self.history_[name] = np.append(self.history_.get(name, []), value)

    def _train_one_pass(self, prepare: Any) -> None:
        warm = self.__sklearn_is_fitted__()
        with self._undone_by(DivergenceError, in_place=warm):
            with self._undone_by(BaseException):
                job = prepare(warm)
                self._begin(job, warm, accumulate=True)
            trainer = self._trainer()
            trainer.options.batch_size = min(trainer.options.batch_size, len(job.train))
            trainer.run_epoch(job.train, 0, 1)

    def transform(self, X: MatrixLike) -> np.ndarray:
        """The probability that each hidden unit is on, of shape (n_samples, n_components)."""
        return self._hidden(self._examples(X).matrix)

    def _hidden(self, matrix: Any) -> np.ndarray:
        check_memory(4 * matrix.n_rows * self._network.n_hidden, "the result")
        return _core.infer.hidden_probabilities(self._network, matrix, self._threads)

    def _means(self, hidden: Any) -> np.ndarray:
        check_memory(4 * hidden.n_rows * self._network.n_features, "the dense result")
        means = _core.infer.visible_means(self._network, hidden, self._threads)
        return self._network.features.units.to_data(means)

    def _samples(self, parts: Any, like: Any = None) -> Any:
        """The core's samples in the data's units: sparse if `like` is, and otherwise dense."""
        shape = len(parts[2]) - 1, self._network.n_features
        units = self._network.features.units
        container = sp.csr_matrix if sp.isspmatrix(like) else sp.csr_array
        data, indices, indptr = parts
        if len(data) < 2**31:  # most of scikit-learn refuses 64-bit indices
            indptr = indptr.astype(np.int32)
        samples = container((data, indices, indptr), shape=shape)
        if sp.issparse(like) and units.kind != "gaussian":
            return samples
        check_memory(4 * shape[0] * shape[1], "the dense result")
        dense = units.to_data(samples.toarray())
        return container(dense) if sp.issparse(like) else dense
