"""Deep belief nets: stacks of RBMs, trained greedily from the bottom."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import partial
from itertools import chain
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, is_classifier
from sklearn.utils.validation import check_is_fitted

from .._checks import check_flag, check_int
from .._data.features import check_same_features
from .._data.matrix import MatrixLike
from .._diagnosis.report import Diagnosis
from .._engine import inference, sampling
from .._engine.rows import Rows, stacked
from .._guard import changes, reads
from .._progress import showing
from .._runtime import Seed
from .._storage.model_file import FilePath
from .._storage.saving import loadable
from .._storage.state import State
from .._training.loop import Callback, run_fit
from .._training.streams import VOTES, Streams
from .._training.up_down import descend
from . import predicting
from .classifier import RBMClassifier
from .dbn_fit import DeepFit, DeepProgress, networks_of
from .estimator import Estimator
from .examination import diagnose
from .fitted import common_state, rbm_of, restore_common
from .rbm import BernoulliRBM

WHOLE_NET_ARGUMENTS = {
    "n_components",
    "visible",
    "missing",
    "class_weight",
    "unlabeled",
    "warm_start",
}


@dataclass(eq=False, repr=False)
class DeepNet(Estimator):
    _fitted_attributes: ClassVar[tuple[str, ...]] = (
        "layers_",
        "n_iter_",
        "n_features_in_",
        "_progress",
        "_streams",
        "_unfinished",
    )

    hidden_layer_sizes: Sequence[int] = (500, 500)
    _: KW_ONLY
    layer_params: Sequence[dict[str, Any]] | None = None

    @reads
    def transform(self, X: MatrixLike) -> np.ndarray:
        """The top layer's hidden probabilities, of shape (n_samples, hidden_layer_sizes[-1])."""
        rows, top, n_threads = self._rows_at_top(X), rbm_of(self.layers_[-1]).network, self._threads
        parts = (part.gathered(n_threads).matrix for part in rows.slices())
        return stacked((inference.hidden_means(top, part, n_threads) for part in parts), len(rows))

    @reads
    def diagnose(
        self,
        X: MatrixLike,
        *,
        n_samples: int = 500,
        n_sweeps: int = 1000,
        random_state: Seed = None,
    ) -> Diagnosis:
        """As `BernoulliRBM.diagnose`, for the samples of the whole net."""
        rows, seed = replace(self._rows_at_top(X), below=()), self._streams.fresh(random_state)
        layers, descend = list(map(rbm_of, self.layers_)), partial(self._descend, seed=seed)
        with showing("Checking", self.verbose):
            return diagnose(layers, rows, n_samples, n_sweeps, seed, self._threads, descend)

    @property
    def _n_features_out(self) -> int:
        return rbm_of(self.layers_[-1]).network.n_hidden

    def _new_layers(self) -> list[Any]:
        """An unfitted estimator for each layer."""
        sizes = self.hidden_layer_sizes
        if np.ndim(sizes) != 1 or len(sizes) == 0:
            raise ValueError(f"hidden_layer_sizes must list one size or more, got {sizes!r}")
        overrides: Any = [{}] * len(sizes) if self.layer_params is None else self.layer_params
        if np.shape(overrides) != (len(sizes),) or not all(isinstance(x, dict) for x in overrides):
            raise ValueError(
                f"layer_params must be a list of {len(sizes)} dicts, one for each layer, "
                f"got {overrides!r}"
            )
        shared = {field.name: getattr(self, field.name) for field in fields(Estimator)}
        layers = [
            *(BernoulliRBM() for _ in sizes[1:]),
            RBMClassifier() if is_classifier(self) else BernoulliRBM(),
        ]
        for layer, size, own in zip(layers, sizes, overrides, strict=True):
            size = check_int("each of hidden_layer_sizes", size, 1, 2**30)
            if fixed := own.keys() & WHOLE_NET_ARGUMENTS:
                raise ValueError(f"layer_params cannot set {sorted(fixed)}, got {own!r}")
            layer.set_params(**shared | {"n_components": size, "random_state": None} | own)
            if layer is not layers[-1] and str(layer.n_sweeps) == "auto":
                layer.n_sweeps = 1  # only the top layer's chains make samples, and need a pool
        return layers

    def _rows_at_top(self, X: MatrixLike) -> Rows:
        check_is_fitted(self)
        networks = networks_of(self.layers_)
        rows = Rows.checked(
            check_same_features(self, X), "X", networks[0].feature_units, self._threads
        )
        return replace(rows, below=networks[:-1])

    def _generate(
        self, draw_top: Callable[[int], np.ndarray], n_samples: int, random_state: Seed
    ) -> np.ndarray:
        check_is_fitted(self)
        sampling.check_n_samples(n_samples, self.n_features_in_)
        seed = self._streams.fresh(random_state)
        with showing("Sampling", self.verbose):
            return self._descend(draw_top(seed), seed)

    def _descend(self, top: np.ndarray, seed: int) -> np.ndarray:
        tuning = self._progress.fine_tuning
        downward = tuning.generative if tuning else networks_of(self.layers_[:-1])
        return descend(downward, top, seed, self._threads)[0].toarray() if downward else top

    def _state(self) -> State:
        own = {"layers_": self.layers_, "n_iter_": self.n_iter_}
        return own | self._progress.state() | self._streams.state() | common_state(self)

    def _restore(
        self, *, layers_: list[Any], n_iter_: int, seed: int, n_draws: int, **rest: Any
    ) -> None:
        self.layers_, self.n_iter_ = list(layers_), check_int("n_iter_", n_iter_, 0)
        self._streams = Streams.from_state(seed, n_draws)
        self._progress = DeepProgress.from_state(**restore_common(self, **rest))


@loadable
@dataclass(eq=False, repr=False)
class DBN(DeepNet):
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

    Examples
    --------
    >>> net = DBN((4, 2), n_iter=5, random_state=0).fit([[0, 0, 1], [1, 1, 0]])
    >>> net.transform([[0, 0, 1]]).shape, net.sample(5).shape
    ((1, 2), (5, 3))
    """

    @changes
    def fit(
        self,
        X: MatrixLike,
        y: Any = None,
        sample_weight: Any = None,
        *,
        X_val: MatrixLike | None = None,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> "DBN":
        """Train each layer in turn, as in `BernoulliRBM.fit`. Epochs count on across layers."""
        fit = DeepFit.checked(self, self._new_layers(), X, X_val, sample_weight)
        run_fit(self, fit.split(), callback, checkpoint)
        return self

    @reads
    def inverse_transform(self, H: MatrixLike) -> np.ndarray:
        """Pass means down from the top hidden layer: (n_samples, n_features)."""
        check_is_fitted(self)
        for layer in reversed(self.layers_):
            H = layer.inverse_transform(H)
        return H

    @reads
    def sample(
        self, n_samples: int, *, n_sweeps: int = 1000, random_state: Seed = None
    ) -> np.ndarray:
        """Sample the top RBM, then each layer given the one above: (n_samples, n_features)."""
        return self._generate(
            lambda seed: self.layers_[-1].sample(n_samples, n_sweeps=n_sweeps, random_state=seed),
            n_samples,
            random_state,
        )


@loadable
@dataclass(eq=False, repr=False)
class DBNClassifier(ClassifierMixin, DeepNet):
    """A `DBN` whose top layer is an `RBMClassifier` (Hinton, Osindero and Teh 2006).

    The last dict of `layer_params` takes that class's arguments too, such as ``objective``.

    Parameters
    ----------
    fine_tune : bool
        Run the up-down algorithm after the greedy pass. It unties each lower layer's generative
        weights from the recognition weights, which stay in ``layers_``.
    n_fine_tune_iter : int
        Its epochs.
    class_weight, unlabeled
        As in `RBMClassifier`. Every layer learns from the unlabelled rows.

    Examples
    --------
    >>> X, y = [[0, 0, 1], [1, 1, 0]] * 10, ["odd", "even"] * 10
    >>> DBNClassifier((8, 8), random_state=0).fit(X, y).predict([[1, 1, 0]]).tolist()
    ['even']
    """

    hidden_layer_sizes: Sequence[int] = (500, 2000)
    _: KW_ONLY
    fine_tune: bool = False
    n_fine_tune_iter: int = 5
    class_weight: Any = None
    unlabeled: Any = None

    _fitted_attributes = (*DeepNet._fitted_attributes, "classes_")

    @changes
    def fit(
        self,
        X: MatrixLike,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: MatrixLike | None = None,
        y_val: Any = None,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> "DBNClassifier":
        """Train each layer in turn, as in `RBMClassifier.fit`. Epochs count on across layers."""
        n_fine_tune_iter = check_int("n_fine_tune_iter", self.n_fine_tune_iter)
        fit = DeepFit.checked(self, self._new_layers(), X, X_val, sample_weight)
        fit = replace(
            fit,
            data=fit.data.labelled(self, y, y_val, self.classes_ if fit.is_warm else None),
            n_fine_tune_iter=n_fine_tune_iter if check_flag("fine_tune", self.fine_tune) else 0,
        )
        run_fit(self, fit.split(), callback, checkpoint)
        return self

    predict = predicting.predict
    predict_proba = predicting.predict_proba
    predict_log_proba = predicting.predict_log_proba
    decision_function = predicting.decision_function
    score = predicting.score

    @reads
    def sample(
        self, n_samples: int, y: Any = None, *, n_sweeps: int = 1000, random_state: Seed = None
    ) -> np.ndarray:
        """Generate rows from the top down, with the label `y` clamped if it is given."""
        return self._generate(
            lambda seed: self.layers_[-1].sample(
                n_samples, y, n_sweeps=n_sweeps, random_state=seed
            ),
            n_samples,
            random_state,
        )

    def _log_probabilities(self, X: MatrixLike) -> tuple[int, Iterator[np.ndarray]]:
        rows, n_threads = self._rows_at_top(X), self._threads
        top, prediction = rbm_of(self.layers_[-1]), self.layers_[-1].prediction
        seed = top.streams.fixed(VOTES)
        return len(rows), chain.from_iterable(
            inference.class_log_probabilities(
                top.network, part.gathered(n_threads), prediction, seed, n_threads
            )
            for part in rows.slices()
        )
