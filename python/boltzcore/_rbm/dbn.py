"""Deep belief nets: stacks of RBMs, trained greedily from the bottom."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm.auto import tqdm

from .. import _core
from .._checks import check_flag, check_int
from .._matrix import Matrix, MatrixLike, check_matrix
from .._model_file import FilePath
from .._runtime import Seed, check_memory
from .base import BaseRBM
from .classifier import RBMClassifier
from .estimator import AfterEpoch, Callback, Estimator, Transformer
from .examples import Examples, Job
from .labels import Classifier, labelled_job
from .machines import BernoulliRBM
from .network import Network
from .options import Options, TrainingArguments
from .trainer import check_size
from .units import BernoulliUnits
from .up_down import descend, up_down_epoch


@dataclass(eq=False, repr=False)
class _Stack(Transformer, TrainingArguments, Estimator):
    hidden_layer_sizes: Sequence[int] = (500, 500)
    _: KW_ONLY
    layer_params: Sequence[dict[str, Any]] | None = None

    @property
    def _n_features_out(self) -> int:
        return self.layers_[-1]._network.n_hidden

    def _n_bytes(self) -> int:
        return sum(layer._n_bytes() for layer in self.layers_)

    def _new_top(self) -> BaseRBM:
        return BernoulliRBM()

    def _new_layers(self) -> list[Any]:
        sizes = self.hidden_layer_sizes
        if np.ndim(sizes) != 1 or len(sizes) == 0:
            raise ValueError(f"hidden_layer_sizes must list one size or more, got {sizes!r}")
        overrides: Any = [{}] * len(sizes) if self.layer_params is None else self.layer_params
        if np.shape(overrides) != (len(sizes),) or not all(isinstance(x, dict) for x in overrides):
            raise ValueError(
                f"layer_params must be a list of {len(sizes)} dicts, one for each layer, "
                f"got {overrides!r}"
            )
        shared = {field.name: getattr(self, field.name) for field in fields(TrainingArguments)}
        layers = [*(BernoulliRBM() for _ in sizes[1:]), self._new_top()]
        for layer, size, own in zip(layers, sizes, overrides, strict=True):
            size = check_int("each of hidden_layer_sizes", size, 1, 2**30)
            if fixed := own.keys() & {"n_components", "visible", "warm_start"}:
                raise ValueError(f"layer_params cannot set {sorted(fixed)}, got {own!r}")
            layer.set_params(**shared | {"n_components": size, "random_state": None} | own)
        return layers

    def _examples(self, X: MatrixLike, name: str = "X") -> Examples:
        return Examples.of(self._same_features(X, name), name, BernoulliUnits(), self._threads)

    def _job(self, X: MatrixLike, X_val: MatrixLike | None, warm: bool) -> Job:
        checked, layers = check_matrix(X), self._new_layers()
        X = X if hasattr(X, "columns") else checked
        sizes = [layer.n_components for layer in layers]
        for layer, n_inputs in zip(layers, [checked.shape[1], *sizes], strict=False):
            check_size(n_inputs, layer.n_components, checked.shape[0], layer._options())
        if not warm:
            validate_data(self, X, skip_check_array=True)
        elif sizes != (fitted := [layer._network.n_hidden for layer in self.layers_]):
            raise ValueError(f"hidden_layer_sizes must stay {fitted} to train on, got {sizes}")
        validation = None if X_val is None else self._examples(X_val, "X_val")
        return Job(BernoulliUnits(), self._examples(X), validation)

    def _is_warm(self) -> bool:
        return Options(self).warm_start and self.__sklearn_is_fitted__()

    def _below(self, depth: int) -> tuple[Network, ...]:
        return tuple(layer._network for layer in self.layers_[:depth])

    def _layer_job(self, job: Job, depth: int) -> Job:
        def lift(examples: Examples) -> Examples:
            is_top = depth == len(self.layers_) - 1
            return replace(
                examples, below=self._below(depth), classes=examples.classes if is_top else None
            )

        return Job(job.units, lift(job.train), job.validation and lift(job.validation))

    def _begin(self, job: Job, warm: bool) -> None:
        if not warm:
            self._reseed()
        layers = self._new_layers()
        for depth, layer in enumerate(layers):
            if layer.random_state is None:
                layer.random_state = self._stream(2, depth)
            if warm:
                vars(layer).update(vars(self.layers_[depth]) | layer.get_params())
        self.layers_: list[Any] = layers
        if hasattr(self, "classes_"):
            layers[-1].classes_ = self.classes_
        if not warm:  # untrained stand-ins, so that an interrupted fit leaves a whole model
            sample = Job(job.units, job.train.evenly_spaced(100))
            for depth, layer in enumerate(layers):
                layer.n_features_in_ = self._layer_job(sample, depth).train.n_features
                layer._begin(self._layer_job(sample, depth), warm=False)
        self._warm, self._n_begun, self._n_trained, self.n_iter_ = warm, 0, 0, 0
        self._generative: list[Network] | None = None  # once fine-tuning unties the weights

    def _run(self, job: Job, after_epoch: AfterEpoch) -> bool:
        def count_epoch(_: int) -> bool:
            self.n_iter_ += 1
            return after_epoch(self.n_iter_ - 1)

        for depth in range(self._n_trained, len(self.layers_)):
            layer, layer_job = self.layers_[depth], self._layer_job(job, depth)
            layer.set_params(n_threads=self.n_threads)
            if self._n_begun == depth:
                layer._begin(layer_job, self._warm)
                self._n_begun += 1
            if not layer._run(layer_job, count_epoch):
                return False
            self._n_trained += 1
        return self._fine_tune(job, count_epoch)

    def _fine_tune(self, job: Job, after_epoch: AfterEpoch) -> bool:
        return True

    def _through_top(self, X: MatrixLike, top: Callable[[Matrix], np.ndarray]) -> np.ndarray:
        """Feeds the rows up to the top layer, a slice at a time, and applies `top` there."""
        examples = replace(self._examples(X), below=self._below(-1))
        out = None
        for rows in examples.slices():
            part = top(examples.gather(rows, self._threads)[0])
            if out is None:
                check_memory(len(examples) * part[0].nbytes, "the result")
                out = np.empty((len(examples), part.shape[1]), part.dtype)
            out[rows] = part
        assert out is not None
        return out

    def transform(self, X: MatrixLike) -> np.ndarray:
        """The top layer's hidden probabilities, of shape (n_samples, hidden_layer_sizes[-1])."""
        check_is_fitted(self)
        network = self.layers_[-1]._network
        return self._through_top(
            X, lambda rows: _core.infer.hidden_probabilities(network, rows, self._threads)
        )

    def _downward(self) -> Sequence[Network]:
        return self._generative or self._below(-1)

    def _generate(self, draw_top: Callable[[int], np.ndarray], random_state: Seed) -> np.ndarray:
        seed = self._fresh_seed(random_state)
        top = draw_top(seed)
        check_memory(4 * len(top) * self.n_features_in_, f"n_samples={len(top)}")
        states = descend(self._downward(), top, seed, self._threads)
        return states[0].toarray() if len(states) > 1 else top


@dataclass(eq=False, repr=False)
class DBN(_Stack):
    """A stack of Bernoulli RBMs, each trained on the hidden probabilities of the one below.

    The training arguments of `BernoulliRBM` apply to every layer. Upper layers are fed a few
    batches at a time, so memory does not grow with the rows.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int
        From the bottom up.
    layer_params : list of dict or None
        For each layer, training arguments that override the shared ones.

    Attributes
    ----------
    layers_ : list of BernoulliRBM
    n_iter_ : int
        The epochs of all the layers.
    """

    def fit(
        self,
        X: MatrixLike,
        y: Any = None,
        *,
        X_val: MatrixLike | None = None,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> "DBN":
        """Train each layer in turn, as in `BernoulliRBM.fit`. Epochs count on across layers."""
        warm = self._is_warm()
        self._fit_in_stages(lambda: self._job(X, X_val, warm), callback, checkpoint, warm)
        return self

    def inverse_transform(self, H: MatrixLike) -> np.ndarray:
        """Pass means down from the top hidden layer: (n_samples, n_features)."""
        check_is_fitted(self)
        for layer in reversed(self.layers_):
            H = layer.inverse_transform(H)
        return H

    def sample(
        self, n_samples: int, *, n_sweeps: int = 1000, random_state: Seed = None
    ) -> np.ndarray:
        """Sample the top RBM, then each layer given the one above: (n_samples, n_features)."""
        return self._generate(
            lambda seed: self.layers_[-1].sample(n_samples, n_sweeps=n_sweeps, random_state=seed),
            random_state,
        )


@dataclass(eq=False, repr=False)
class DBNClassifier(Classifier, _Stack):
    """A `DBN` whose top layer is an `RBMClassifier` (Hinton, Osindero and Teh 2006).

    The last dict of `layer_params` takes that class's arguments too, such as ``objective``.

    Parameters
    ----------
    fine_tune : bool
        Run the up-down algorithm after the greedy pass. It unties each lower layer's generative
        weights from the recognition weights, which stay in ``layers_``.
    n_fine_tune_iter : int
        Its epochs.
    """

    hidden_layer_sizes: Sequence[int] = (500, 2000)
    _: KW_ONLY
    fine_tune: bool = False
    n_fine_tune_iter: int = 5

    def _new_top(self) -> BaseRBM:
        return RBMClassifier()

    def fit(
        self,
        X: MatrixLike,
        y: Any,
        *,
        X_val: MatrixLike | None = None,
        y_val: Any = None,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> "DBNClassifier":
        """Train each layer in turn, as in `RBMClassifier.fit`. Epochs count on across layers."""
        warm = self._is_warm()

        def prepare() -> Job:
            check_flag("fine_tune", self.fine_tune)
            check_int("n_fine_tune_iter", self.n_fine_tune_iter)
            top, job = self._new_layers()[-1], self._job(X, X_val, warm)
            held_out = top.validation_fraction if top.early_stopping else None
            self.classes_, job = labelled_job(
                job, y, y_val, self.classes_ if warm else None, held_out
            )
            return job

        self._fit_in_stages(prepare, callback, checkpoint, warm)
        return self

    def _fine_tune(self, job: Job, after_epoch: AfterEpoch) -> bool:
        if not self.fine_tune:
            return True
        if self._generative is None:
            self._generative, self._n_tuned = copy.deepcopy(list(self._below(-1))), 0
        trainers = [layer._trainer() for layer in self.layers_]
        for epoch in tqdm(
            range(self._n_tuned, self.n_fine_tune_iter), "Up-down", disable=not self.verbose
        ):
            up_down_epoch(trainers, self._generative, job.train, epoch, self.n_fine_tune_iter)
            self._n_tuned += 1
            if after_epoch(epoch):
                return False
        return True

    def predict_proba(self, X: MatrixLike) -> np.ndarray:
        """The probability of each class, of shape (n_samples, n_classes)."""
        check_is_fitted(self)
        return self._through_top(X, self.layers_[-1]._proba)

    def sample(
        self, n_samples: int, y: Any = None, *, n_sweeps: int = 1000, random_state: Seed = None
    ) -> np.ndarray:
        """Generate rows from the top down, with the label `y` clamped if it is given."""
        return self._generate(
            lambda seed: self.layers_[-1].sample(
                n_samples, y, n_sweeps=n_sweeps, random_state=seed
            ),
            random_state,
        )
