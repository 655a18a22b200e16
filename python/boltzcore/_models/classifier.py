"""An RBM over features and labels together (Larochelle and Bengio 2008)."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from .._checks import check_int
from .._data.labels import check_labels, class_numbers, distinct_labels
from .._data.matrix import MatrixLike
from .._diagnosis.report import Diagnosis
from .._engine import holes, inference, sampling
from .._engine.rows import Rows
from .._guard import changes, reads
from .._progress import showing
from .._runtime import Seed
from .._storage.model_file import FilePath
from .._storage.saving import loadable
from .._storage.state import is_fitted
from .._training.loop import Callback, run_fit
from .._training.streams import VOTES
from . import drawing, fitted, predicting
from .attributes import Parameter, RBMField
from .estimator import Estimator
from .examination import diagnose
from .fitted import rbm_of
from .rbm_fit import PartialFit, RBMFit, arguments_of, check_data, starts_warm
from .visible import as_output, as_samples, rows_for, whole_rows


@loadable
@dataclass(eq=False, repr=False)
class RBMClassifier(ClassifierMixin, Estimator):
    """An RBM whose visible layer holds the features and the class label.

    It takes the training arguments of `BernoulliRBM` but for `missing`, and these.

    Parameters
    ----------
    objective : {"hybrid", "discriminative", "generative"}
        Maximise ``log p(y | x) + generative_weight * log p(x, y)``, or one term alone.
    generative_weight : "auto" or float
        "auto" is a small weight, or 0 for values that Bernoulli units cannot produce.
    visible : {"bernoulli", "gaussian", "softmax", "mixed"}
        The features' unit type. "softmax" needs `group_sizes`, as in `SoftmaxRBM`. "mixed" takes
        the tables, the missing values and the `column_types` of `MixedRBM`.
    class_weight : None, "balanced" or dict
        Multiplies the weight of each row by that of its label. "balanced" evens the classes out.
    unlabeled : scalar or None
        The value of y that marks a row without a label, such as -1 or NaN. Such rows teach p(x).
    units_per_class : int
        Above 1, each class has that many independent label units. Generative objective only.
    prediction : {"free_energy", "mean_field", "gibbs"}
        The exact posterior; the label units' means given hidden probabilities found without a
        label; or the label units' votes over Gibbs sweeps with the features clamped.
    early_stopping : "auto" or bool
        "auto" is as in `BernoulliRBM`, by the objective on held-out rows. True stops when their
        accuracy (at a tie, log-loss) has not improved for `n_iter_no_change` epochs, and keeps the
        best epoch.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    components_ : float32 array of shape (n_components, n_features)
    intercept_visible_ : float32 array of shape (n_features,)
    intercept_hidden_ : float32 array of shape (n_components,)
    n_iter_ : int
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
    column_types: Any = "auto"
    class_weight: Any = None
    unlabeled: Any = None
    units_per_class: int = 1
    prediction: str = "free_energy"
    n_iter_no_change: int = 10

    _fitted_attributes = (*fitted.FITTED_ATTRIBUTES, "classes_")
    _state = fitted.state_of
    _restore = fitted.restore_state

    components_ = Parameter()
    intercept_visible_ = Parameter()
    intercept_hidden_ = Parameter()
    n_iter_ = RBMField("n_iter")
    history_ = RBMField("history")
    _streams = RBMField("streams")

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
    ) -> "RBMClassifier":
        """Train on X, of shape (n_samples, n_features), and one label of any type for each row.

        `sample_weight`, `callback` and `checkpoint` are as in `BernoulliRBM.fit`.
        """
        arguments, is_warm = arguments_of(self), starts_warm(self)
        data = check_data(self, arguments, X, X_val, sample_weight, is_warm=is_warm)
        data = data.labelled(self, y, y_val, self.classes_ if is_warm else None).for_fit(arguments)
        run_fit(self, RBMFit.planned(self, arguments, data, is_warm=is_warm), callback, checkpoint)
        return self

    @changes
    def partial_fit(
        self, X: MatrixLike, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> "RBMClassifier":
        """Make one pass over X in mini-batches. The first call needs all the `classes`."""
        arguments = arguments_of(self)
        if str(self.class_weight) == "balanced":
            raise ValueError(
                "class_weight must be None or a dict in partial_fit, which does not see every "
                "label, got 'balanced'"
            )
        data = check_data(self, arguments, X, None, sample_weight, is_warm=is_fitted(self))
        data = data.labelled(self, y, classes=self._classes_of_stream(classes))
        run_fit(self, PartialFit.of_chunk(self, arguments, data))
        return self

    @reads
    def transform(self, X: MatrixLike) -> np.ndarray:
        """The probability that each hidden unit is on, of shape (n_samples, n_components)."""
        return inference.hidden_means(rbm_of(self).network, rows_for(self, X), self._threads)

    predict = predicting.predict
    predict_proba = predicting.predict_proba
    predict_log_proba = predicting.predict_log_proba
    decision_function = predicting.decision_function
    score = predicting.score

    @reads
    def reconstruct(
        self, X: MatrixLike, n_sweeps: int = 1, *, random_state: Seed = None
    ) -> np.ndarray:
        """The features' means after `n_sweeps` sweeps from each row, with the label left free."""
        network, rows = rbm_of(self).network, rows_for(self, X)
        if check_int("n_sweeps", n_sweeps) > 1:
            seed = self._streams.fresh(random_state)
            starts = holes.completed(network, rows, seed, self._threads).X
            samples = drawing.sweep(network, starts, n_sweeps - 1, seed, self._threads)
            rows = Rows.of(sampling.as_data(network, samples, like=X))
        return as_output(self, inference.reconstruct(network, rows, self._threads))

    @reads
    def sample(
        self, n_samples: int, y: Any = None, *, n_sweeps: int = 1000, random_state: Seed = None
    ) -> np.ndarray:
        """Features drawn as in `BernoulliRBM.sample`, of shape (n_samples, n_features).

        `y` clamps the label: one for all the samples, or one for each. Without it, and if the
        chains can neither cross between classes nor start from weighted samples, labels are drawn
        by their shares of the training rows. Good samples need the generative objective.
        """
        network, n_sweeps, classes = rbm_of(self).network, check_int("n_sweeps", n_sweeps), None
        n_samples = sampling.check_n_samples(n_samples, network.n_features)
        if y is not None:
            classes = class_numbers(check_labels([y] if np.ndim(y) == 0 else y)[0], self.classes_)
            if len(classes) not in (1, n_samples):
                raise ValueError(f"y must be one label or {n_samples} of them, got {len(classes)}")
            classes = np.resize(classes, n_samples)
        seed = self._streams.fresh(random_state)
        with showing("Sampling", self.verbose):
            return as_samples(
                self, drawing.draw(rbm_of(self), n_samples, n_sweeps, seed, self._threads, classes)
            )

    @reads
    def diagnose(
        self,
        X: MatrixLike,
        *,
        n_samples: int = 500,
        n_sweeps: int = 1000,
        random_state: Seed = None,
    ) -> Diagnosis:
        """As `BernoulliRBM.diagnose`, for samples of any class."""
        rows, seed = whole_rows(self, X), self._streams.fresh(random_state)
        with showing("Checking", self.verbose):
            return diagnose([rbm_of(self)], rows, n_samples, n_sweeps, seed, self._threads)

    @property
    def _n_features_out(self) -> int:
        return rbm_of(self).network.n_hidden

    def _log_probabilities(self, X: MatrixLike) -> tuple[int, Iterator[np.ndarray]]:
        rows, network, seed = rows_for(self, X), rbm_of(self).network, self._streams.fixed(VOTES)
        return len(rows), inference.class_log_probabilities(
            network, rows, self.prediction, seed, self._threads
        )

    def _classes_of_stream(self, classes: Any) -> np.ndarray:
        if classes is None:
            if is_fitted(self):
                return self.classes_
            raise ValueError(
                "classes must list every label on the first call to partial_fit, got None"
            )
        listed = list(classes) if isinstance(classes, Set) else classes
        listed = distinct_labels(check_labels(listed, "classes", self.unlabeled)[0], "classes")
        if is_fitted(self) and not np.array_equal(listed, self.classes_):
            raise ValueError(
                f"classes must stay {self.classes_}, as in the first call, got {classes!r}"
            )
        return self.classes_ if is_fitted(self) else listed
