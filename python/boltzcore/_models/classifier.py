"""An RBM over features and labels together (Larochelle and Bengio 2008)."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from .._checks import check_int
from .._data.labels import check_labels, class_numbers, distinct_labels
from .._data.matrix import MatrixLike, view
from .._diagnosis.report import Diagnosis
from .._engine import inference, sampling
from .._engine.rows import Rows, stacked
from .._guard import changes, reads
from .._runtime import Seed
from .._storage.model_file import FilePath
from .._storage.saving import loadable
from .._storage.state import is_fitted
from .._training.loop import Callback, run_fit
from .._training.streams import VOTES
from . import drawing, fitted
from .attributes import Parameter, RBMField
from .estimator import Estimator
from .examination import diagnose
from .fitted import complete_rows, rbm_of, rows_for
from .prediction import accuracy, most_probable
from .rbm_fit import PartialFit, RBMFit, arguments_of, check_data, starts_warm


@loadable
@dataclass(eq=False, repr=False)
class RBMClassifier(ClassifierMixin, Estimator):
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
    early_stopping : "auto" or bool
        "auto" is as in `BernoulliRBM`, by the objective on held-out rows. True stops when their
        accuracy (at a tie, log-loss) has not improved for `n_iter_no_change` epochs, and keeps the
        best epoch.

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
        *,
        X_val: MatrixLike | None = None,
        y_val: Any = None,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> "RBMClassifier":
        """Train on X, of shape (n_samples, n_features), and one label of any type for each row.

        `callback` and `checkpoint` are as in `BernoulliRBM.fit`.
        """
        arguments, is_warm = arguments_of(self), starts_warm(self)
        data = check_data(self, arguments, X, X_val, is_warm=is_warm)
        data = data.labelled(y, y_val, self.classes_ if is_warm else None).split(arguments)
        run_fit(self, RBMFit.planned(self, arguments, data, is_warm=is_warm), callback, checkpoint)
        return self

    @changes
    def partial_fit(self, X: MatrixLike, y: Any, classes: Any = None) -> "RBMClassifier":
        """Make one pass over X in mini-batches. The first call needs all the `classes`."""
        arguments = arguments_of(self)
        data = check_data(self, arguments, X, None, is_warm=is_fitted(self))
        data = data.labelled(y, classes=self._classes_of_stream(classes))
        run_fit(self, PartialFit.of_chunk(self, arguments, data))
        return self

    @reads
    def transform(self, X: MatrixLike) -> np.ndarray:
        """The probability that each hidden unit is on, of shape (n_samples, n_components)."""
        return inference.hidden_means(rbm_of(self).network, rows_for(self, X).matrix, self._threads)

    @reads
    def predict_proba(self, X: MatrixLike) -> np.ndarray:
        """The probability of each class, of shape (n_samples, n_classes)."""
        rows = rows_for(self, X)
        return stacked(self._probabilities(rows), len(rows))

    @reads
    def predict(self, X: MatrixLike) -> np.ndarray:
        """The most probable label of each row."""
        predicted = most_probable(self._probabilities(rows_for(self, X)))
        return self.classes_[predicted]

    @reads
    def score(self, X: MatrixLike, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. Unlike scikit-learn's metrics, it takes labels that are fractions."""
        predicted = most_probable(self._probabilities(rows_for(self, X)))
        return accuracy(predicted, y, self.classes_, sample_weight)

    @reads
    def reconstruct(
        self, X: MatrixLike, n_sweeps: int = 1, *, random_state: Seed = None
    ) -> np.ndarray:
        """The features' means after `n_sweeps` sweeps from each row, with the label left free."""
        network, rows = rbm_of(self).network, rows_for(self, X)
        matrix = rows.matrix
        if check_int("n_sweeps", n_sweeps) > 1:
            seed = self._streams.fresh(random_state)
            samples = drawing.sweep(network, rows.X, n_sweeps - 1, seed, self._threads)
            matrix = view(sampling.as_data(network, samples, like=X))
        return inference.reconstruct(network, matrix, self._threads)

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
            classes = class_numbers(check_labels([y] if np.ndim(y) == 0 else y), self.classes_)
            if len(classes) not in (1, n_samples):
                raise ValueError(f"y must be one label or {n_samples} of them, got {len(classes)}")
            classes = np.resize(classes, n_samples)
        seed = self._streams.fresh(random_state)
        return drawing.draw(rbm_of(self), n_samples, n_sweeps, seed, self._threads, classes)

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
        rows, seed = complete_rows(self, X), self._streams.fresh(random_state)
        return diagnose([rbm_of(self)], rows, n_samples, n_sweeps, seed, self._threads)

    @property
    def _n_features_out(self) -> int:
        return rbm_of(self).network.n_hidden

    def _probabilities(self, rows: Rows) -> Iterator[np.ndarray]:
        network, seed = rbm_of(self).network, self._streams.fixed(VOTES)
        return inference.class_probabilities(
            network, rows.matrix, self.prediction, seed, self._threads
        )

    def _classes_of_stream(self, classes: Any) -> np.ndarray:
        if classes is None:
            if is_fitted(self):
                return self.classes_
            raise ValueError(
                "classes must list every label on the first call to partial_fit, got None"
            )
        listed = list(classes) if isinstance(classes, Set) else classes
        listed = distinct_labels(check_labels(listed, "classes"), "classes")
        if is_fitted(self) and not np.array_equal(listed, self.classes_):
            raise ValueError(
                f"classes must stay {self.classes_}, as in the first call, got {classes!r}"
            )
        return self.classes_ if is_fitted(self) else listed
