"""An RBM over features and labels together (Larochelle and Bengio 2008)."""

import copy
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._checks import check_choice, check_flag, check_int, check_real
from .._matrix import Matrix, MatrixLike, view
from .._model_file import FilePath
from .._runtime import Seed, check_memory
from .base import BaseRBM
from .columns import Columns
from .estimator import AfterEpoch, Callback
from .examples import Examples, Job
from .labels import Classifier, class_numbers, distinct_labels, labelled, labelled_job
from .network import Network
from .options import Options, is_auto
from .units import BernoulliUnits, GaussianUnits, SoftmaxUnits, Units

VOTING_SWEEPS = 20

# Accuracy, and then the mean log p(y | x). That breaks the ties of imbalanced data, where accuracy
# stays at the majority's share for many epochs.
Merit = tuple[float, float]


@dataclass(eq=False, repr=False)
class RBMClassifier(Classifier, BaseRBM):
    """An RBM whose visible layer holds the features and the class label.

    It takes the training arguments of `BernoulliRBM`, and these.

    Parameters
    ----------
    objective : {"hybrid", "discriminative", "generative"}
        Maximise ``log p(y | x) + generative_weight * log p(x, y)``, or one term alone.
    generative_weight : "auto" or float
        "auto" is a small weight, or 0 for values that Bernoulli units cannot produce.
    visible : {"bernoulli", "gaussian", "softmax"}
        The features' unit type. "softmax" needs `group_sizes`, as in `SoftmaxRBM`.
    units_per_class : int
        Above 1, each class has that many independent label units. Generative objective only.
    prediction : {"free_energy", "mean_field", "gibbs"}
        The exact posterior; the label units' means given hidden probabilities found without a
        label; or the label units' votes over Gibbs sweeps with the features clamped.
    early_stopping : bool
        Stop when validation accuracy (at a tie, log-loss) has not improved for `n_iter_no_change`
        epochs, and keep the best epoch. Without `X_val`, a `validation_fraction` is held out.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    components_, intercept_visible_, intercept_hidden_, n_iter_
        As in `BernoulliRBM`.
    history_ : dict
        As in `BernoulliRBM`, given each row's label; ``validation_accuracy`` too if there are
        validation rows.

    Examples
    --------
    >>> model = RBMClassifier(8, random_state=0).fit([[0, 1], [1, 0]], ["up", "down"])
    >>> model.predict([[1, 0]]).tolist()
    ['down']
    """

    n_components: int = 500
    _: KW_ONLY
    objective: str = "hybrid"
    generative_weight: float | str = "auto"
    visible: str = "bernoulli"
    group_sizes: int | Sequence[int] | None = None
    units_per_class: int = 1
    prediction: str = "free_energy"
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 10

    def _options(self) -> Options:
        options = super()._options()
        check_choice("objective", self.objective, ("hybrid", "discriminative", "generative"))
        check_choice("visible", self.visible, ("bernoulli", "gaussian", "softmax"))
        check_choice("prediction", self.prediction, ("free_energy", "mean_field", "gibbs"))
        check_flag("early_stopping", self.early_stopping)
        check_real("validation_fraction", self.validation_fraction, above=0, below=1)
        check_int("n_iter_no_change", self.n_iter_no_change)
        check_int("units_per_class", self.units_per_class)
        if self.units_per_class > 1 and self.objective != "generative":
            raise ValueError(
                f"units_per_class={self.units_per_class} needs objective='generative', "
                f"got {self.objective!r}"
            )
        weight = None
        if not is_auto("generative_weight", self.generative_weight):
            weight = check_real("generative_weight", self.generative_weight, at_least=0)
        if self.objective != "generative":
            options.discriminative = 1.0
            options.generative = weight if self.objective == "hybrid" else 0.0
        return options

    def _usual_epochs(self, columns: Columns) -> int:
        """The label is a small part of p(x, y), and is the last to be learned."""
        return 30 if self.objective == "generative" else 5

    def _new_units(self, n_features: int) -> Units:
        if self.visible == "softmax":
            return SoftmaxUnits.of_sizes(self.group_sizes, n_features)
        if self.group_sizes is not None:
            raise ValueError(f"group_sizes needs visible='softmax', got visible={self.visible!r}")
        return GaussianUnits() if self.visible == "gaussian" else BernoulliUnits()

    def _structure(self) -> dict[str, Any]:
        return super()._structure() | {
            "visible": self._network.features.units.kind,
            "units_per_class": self._network.units_per_class,
        }

    def _add_labels(self, job: Job) -> None:
        assert job.train.classes is not None
        counts = np.bincount(job.train.classes[job.train.rows], minlength=len(self.classes_)) + 1
        # Hidden units that favour a class from the start give p(y | x) a gradient at once.
        deviation = 0.01 if self.objective == "generative" else 0.6
        self._network.add_labels(
            counts / counts.sum(), self.units_per_class, deviation, self._stream(5)
        )

    def fit(
        self,
        X: MatrixLike,
        y: Any,
        *,
        X_val: MatrixLike | None = None,
        y_val: Any = None,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> "RBMClassifier":
        """Train on X, of shape (n_samples, n_features), and one label of any type for each row.

        `callback` and `checkpoint` are as in `BernoulliRBM.fit`.
        """
        warm = self._is_warm()

        def prepare() -> Job:
            job = self._job(X, X_val, warm)
            held_out = self.validation_fraction if self.early_stopping else None
            self.classes_, job = labelled_job(
                job, y, y_val, self.classes_ if warm else None, held_out
            )
            return job

        self._fit_in_stages(prepare, callback, checkpoint, warm)
        return self

    def partial_fit(self, X: MatrixLike, y: Any, classes: Any = None) -> "RBMClassifier":
        """Make one pass over X in mini-batches. The first call needs all the `classes`."""

        def prepare(warm: bool) -> Job:
            job = self._job(X, None, warm)
            if classes is None and not warm:
                raise ValueError(
                    "classes must list every label on the first call to partial_fit, got None"
                )
            listed = self.classes_ if classes is None else distinct_labels(classes, "classes")
            if not warm:
                self.classes_ = listed
            elif not np.array_equal(listed, self.classes_):
                raise ValueError(
                    f"classes must stay {self.classes_}, as in the first call, got {classes!r}"
                )
            return Job(job.units, labelled(job.train, y, self.classes_))

        self._train_one_pass(prepare)
        return self

    def _begin(self, job: Job, warm: bool, *, accumulate: bool = False) -> None:
        super()._begin(job, warm, accumulate=accumulate)
        self._best: tuple[int, Merit, Network] | None = None  # epoch, merit, parameters

    def _record(self, job: Job, **figures: float) -> None:
        if job.validation:
            merit = self._merit(job.validation)
            figures["validation_accuracy"] = merit[0]
            if self.early_stopping and (self._best is None or merit > self._best[1]):
                self._best = None  # frees the old copy first
                self._best = self.n_iter_, merit, copy.deepcopy(self._network)
        super()._record(job, **figures)

    def _has_converged(self) -> bool:
        return self._best is not None and self.n_iter_ > self._best[0] + self.n_iter_no_change

    def _run(self, job: Job, after_epoch: AfterEpoch) -> bool:
        finished = super()._run(job, after_epoch)
        if self._best is not None:
            self._network, self._best = self._best[2], None
        return finished

    def _merit(self, examples: Examples) -> Merit:
        n_right, log_p = 0, 0.0
        for rows in examples.slices():
            X, _, y = examples.gather(rows, self._threads)
            p = self._proba(X)
            n_right += int(np.sum(p.argmax(axis=1) == y))
            log_p += float(np.log(p[np.arange(len(p)), y] + 1e-30).sum())
        return n_right / len(examples), log_p / len(examples)

    def _log_posterior(self, X: Matrix) -> np.ndarray:
        return _core.infer.predict_exact(self._network, X, self._threads).reshape(X.n_rows, -1)

    def _proba(self, X: Matrix) -> np.ndarray:
        how = check_choice("prediction", self.prediction, ("free_energy", "mean_field", "gibbs"))
        if how == "free_energy":
            return np.exp(self._log_posterior(X))
        n_sweeps = VOTING_SWEEPS if how == "gibbs" else 0
        votes = _core.infer.predict_votes(
            self._network, X, n_sweeps, self._stream(6), self._threads
        )
        votes = votes.reshape(X.n_rows, len(self.classes_), -1).sum(axis=2, dtype=float) + 1e-30
        return votes / votes.sum(axis=1, keepdims=True)

    def predict_proba(self, X: MatrixLike) -> np.ndarray:
        """The probability of each class, of shape (n_samples, n_classes)."""
        return self._proba(self._examples(X).matrix)

    def reconstruct(
        self, X: MatrixLike, n_sweeps: int = 1, *, random_state: Seed = None
    ) -> np.ndarray:
        """The features' means after `n_sweeps` sweeps from each row, with the label left free."""
        matrix = self._examples(X).matrix
        if check_int("n_sweeps", n_sweeps) > 1:
            seed, scores = self._fresh_seed(random_state), self._log_posterior(matrix)
            scores += np.random.default_rng(seed).gumbel(size=scores.shape)
            drawn = scores.argmax(axis=1).astype(np.int32)
            samples = _core.infer.gibbs(
                self._network,
                len(drawn),
                matrix,
                drawn,
                False,
                n_sweeps - 1,
                None,
                seed,
                self._threads,
            )
            matrix = view(self._samples(samples, X))
        return self._means(view(self._hidden(matrix)))

    def sample(
        self, n_samples: int, y: Any = None, *, n_sweeps: int = 1000, random_state: Seed = None
    ) -> np.ndarray:
        """Features drawn from independent chains, of shape (n_samples, n_features).

        `y` clamps the label: one for all the samples, or one for each. Good samples need the
        generative objective.
        """
        check_is_fitted(self)
        n_samples, n_sweeps = check_int("n_samples", n_samples), check_int("n_sweeps", n_sweeps)
        check_memory(4 * n_samples * self._network.n_features, f"n_samples={n_samples}")
        classes = None
        if y is not None:
            classes = class_numbers([y] if np.ndim(y) == 0 else y, self.classes_)
            if len(classes) not in (1, n_samples):
                raise ValueError(f"y must be one label or {n_samples} of them, got {len(classes)}")
            classes = np.resize(classes, n_samples)
        seed = self._fresh_seed(random_state)
        return self._samples(
            _core.infer.gibbs(
                self._network,
                n_samples,
                None,
                classes,
                y is not None,
                n_sweeps,
                None,
                seed,
                self._threads,
            )
        )
