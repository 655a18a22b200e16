"""The general Boltzmann machine."""

from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, logsumexp
from sklearn.base import BaseEstimator
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from .._checks import check_choice, check_int, check_real
from .._data.matrix import MatrixLike, check_mask
from .._data.weights import check_sample_weight
from .._diagnosis.likeness import FEWEST_ROWS, Likeness, rows_to_compare
from .._diagnosis.report import Diagnosis, report
from .._guard import changes, reads
from .._memory import check_memory
from .._runtime import Seed, resolve_threads
from .._storage.saving import Saveable, loadable
from . import phases
from .inputs import check_features, check_rows, check_values, dense_rows, generator
from .learning import Learner, Settings

_MAX_EXACT_UNITS = 28  # in a likelihood
_CHAINS_PER_IMPUTATION = 256


@loadable
class BoltzmannMachine(Saveable, BaseEstimator):
    """0/1 units, all connected, with ``p(s)`` proportional to ``exp(s'Ws/2 + b's)``.

    Learning follows the difference between the correlations with the visible units clamped to
    the data and with all units free.

    Parameters
    ----------
    n_hidden : int
    algorithm : {"gibbs", "mean_field", "exact"}
        How both phases are computed, and how `impute` works. "exact" allows 20 units in all.
    n_updates : int
        Gradient steps, each on one mini-batch.
    learning_rate : float or "auto"
        The first step size of Adam, which falls linearly to 0. "auto" is 0.4 over the square root
        of the number of units, since each unit's input gathers the steps of all its weights.
    batch_size : int
        Rows in the clamped phase, and persistent chains in the free one.
    n_sweeps : int
        Gibbs sweeps or mean-field steps in each phase.
    anneal_from : float
        The temperature at which each Gibbs phase starts. It falls to 1 over the first half of the
        sweeps, so 1 means no annealing.
    weight_decay : float
    n_threads : int, optional
    random_state : int, RandomState or Generator, optional
    verbose : int
        1 shows a progress bar.

    Attributes
    ----------
    weights_ : array of shape (n_features + n_hidden, n_features + n_hidden)
        Symmetric, and zero on the diagonal. The visible units come first.
    biases_ : array of shape (n_features + n_hidden,)

    Examples
    --------
    >>> machine = BoltzmannMachine(random_state=0).fit([[0, 0], [1, 1]])
    >>> machine.impute([[1, np.nan]]).round(1)
    array([[1., 1.]])
    """

    _state_keys: ClassVar = {
        "weights_": "weights_",
        "biases_": "biases_",
        "n_features_in_": "n_features_in_",
        "generator": "_rng",
    }

    def __init__(
        self,
        n_hidden: int = 0,
        *,
        algorithm: str = "gibbs",
        n_updates: int = 1000,
        learning_rate: float | str = "auto",
        batch_size: int = 256,
        n_sweeps: int = 10,
        anneal_from: float = 1.0,
        weight_decay: float = 1e-4,
        n_threads: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.n_hidden = n_hidden
        self.algorithm = algorithm
        self.n_updates = n_updates
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_sweeps = n_sweeps
        self.anneal_from = anneal_from
        self.weight_decay = weight_decay
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    @changes
    def fit(self, X: MatrixLike, y: None = None, sample_weight: Any = None) -> "BoltzmannMachine":
        """Learn the distribution of the 0/1 rows of `X`, shape (n_samples, n_features).

        A `sample_weight` of 2 stands for a repeated row, and 0 for an absent one.
        """
        settings = Settings(
            n_hidden=check_int("n_hidden", self.n_hidden, 0),
            algorithm=self._algorithm(),
            batch_size=check_int("batch_size", self.batch_size),
            n_sweeps=check_int("n_sweeps", self.n_sweeps),
            anneal_from=check_real("anneal_from", self.anneal_from, at_least=1),
            weight_decay=check_real("weight_decay", self.weight_decay, at_least=0, at_most=1e6),
            n_threads=resolve_threads(self.n_threads),
        )
        n_updates = check_int("n_updates", self.n_updates)
        rows = check_rows(X, "X")
        check_values(rows, "X", 0, "be binary: 0 and 1")
        weights = check_sample_weight(sample_weight, rows.shape[0])
        if self.learning_rate == "auto":
            rate = 0.4 / (rows.shape[1] + settings.n_hidden) ** 0.5
        else:
            rate = check_real("learning_rate", self.learning_rate, above=0, at_most=1e6)
        rng = generator(self.random_state)
        with threadpool_limits(1, "blas"):  # its idle threads would spin against the core's
            learner = Learner(rows, weights, settings, rng)
            for k in tqdm(range(n_updates), "Fitting", unit="update", disable=not self.verbose):
                learner.update(rate * (1 - k / n_updates))
        check_features(self, X, "X", rows.shape[1], reset=True)
        self.weights_, self.biases_, self._rng = learner.weights, learner.biases, rng
        return self

    @reads
    def sample(
        self, n_samples: int, *, n_sweeps: int = 1000, random_state: Seed = None
    ) -> np.ndarray:
        """The visible units of independent annealed chains: shape (n_samples, n_features)."""
        check_is_fitted(self)
        n_samples = check_int("n_samples", n_samples)
        check_memory(18 * n_samples * len(self.biases_), f"n_samples={n_samples}")
        rng = self._rng if random_state is None else generator(random_state)
        states = self._run_chains(self.weights_, self.biases_, n_samples, n_sweeps, rng)
        return states[:, : self.n_features_in_].copy()

    @reads
    def diagnose(
        self,
        X: MatrixLike,
        *,
        n_samples: int = 500,
        n_sweeps: int = 1000,
        random_state: Seed = None,
    ) -> Diagnosis:
        """Compare the model's samples with the 0/1 rows of `X`, and name what is wrong."""
        values, n_samples = self._check_data(X), check_int("n_samples", n_samples, FEWEST_ROWS)
        check_values(values, "X", 0, "be binary: 0 and 1")
        rng = self._rng if random_state is None else generator(random_state)
        rows = sp.csr_array(values[rows_to_compare(values, rng)].astype(np.float32))
        likeness = Likeness(rows, self.sample(n_samples, n_sweeps=n_sweeps, random_state=rng), rng)
        remedy = "Raise n_updates, n_sweeps or n_hidden."
        return report(likeness.figures(), likeness.pictures(), remedy)

    @reads
    def impute(
        self,
        X: MatrixLike,
        missing: MatrixLike = None,
        *,
        n_sweeps: int = 100,
        random_state: Seed = None,
    ) -> np.ndarray:
        """`X` with conditional means in place of its NaNs, and where the mask `missing` is set."""
        values = self._check_data(X).astype(np.float64)
        mask = np.isnan(values)
        if missing is not None:
            mask |= check_mask(missing, values.shape)
        values[mask] = 0
        check_values(values, "X", 0, "be 0 or 1 where it is not missing")
        n_sweeps = check_int("n_sweeps", n_sweeps)
        rng = self._rng if random_state is None else generator(random_state)
        n_visible, n_units = values.shape[1], len(self.biases_)

        groups: dict[bytes, Any] = {}  # rows that miss the same units
        for row in np.flatnonzero(mask.any(axis=1)):
            groups.setdefault(mask[row].tobytes(), []).append(row)
        with threadpool_limits(1, "blas"):
            for rows in groups.values():
                unknown = np.flatnonzero(mask[rows[0]])
                free = np.concatenate([unknown, np.arange(n_visible, n_units)])
                biases = self.biases_[free] + values[rows] @ self.weights_[:n_visible, free]
                means = self._means(self.weights_[np.ix_(free, free)], biases, n_sweeps, rng)
                values[np.ix_(rows, unknown)] = means[:, : len(unknown)]
        return values

    @reads
    def log_likelihood(self, X: MatrixLike) -> np.ndarray:
        """The exact log-probability of each row, for up to 28 units, 20 of them hidden."""
        visible = self._check_data(X)
        check_values(visible, "X", 0, "be binary: 0 and 1")
        n_units, n_hidden = len(self.biases_), len(self.biases_) - self.n_features_in_
        if n_units > _MAX_EXACT_UNITS or n_hidden > phases.MAX_ENUMERATED:
            raise ValueError(
                f"log_likelihood enumerates at most {_MAX_EXACT_UNITS} units, "
                f"{phases.MAX_ENUMERATED} of them hidden, got {n_units} and {n_hidden}"
            )
        log_z = logsumexp(self._log_marginals(phases.all_states(n_units // 2)))
        return self._log_marginals(visible) - log_z

    @reads
    def score(self, X: MatrixLike, y: None = None) -> float:
        """The mean of `log_likelihood`."""
        return float(self.log_likelihood(X).mean())

    def _log_marginals(self, first: np.ndarray) -> np.ndarray:
        """The log weight of these states of the first units, summed over the other units."""
        first, k = first.astype(np.float64), first.shape[1]
        W, b = self.weights_, self.biases_
        others = phases.log_partitions(W[k:, k:], b[k:] + first @ W[:k, k:])
        return phases.harmony(W[:k, :k], first) + first @ b[:k] + others

    def _means(
        self, weights: np.ndarray, biases: np.ndarray, n_sweeps: int, rng: np.random.Generator
    ) -> np.ndarray:
        if self._algorithm() == "exact":
            return phases.exact(weights, biases).means
        if self._algorithm() == "mean_field":
            return phases.mean_field(weights, biases, np.full(biases.shape, 0.5), n_sweeps)
        means = np.empty_like(biases)
        for batch in gen_batches(len(biases), 64):
            each = biases[batch].repeat(_CHAINS_PER_IMPUTATION, axis=0)
            states = self._run_chains(weights, each, len(each), n_sweeps, rng)
            conditionals = expit(states @ weights + each)  # they vary less than the states do
            means[batch] = conditionals.reshape(-1, _CHAINS_PER_IMPUTATION, len(weights)).mean(1)
        return means

    def _run_chains(
        self, weights: np.ndarray, biases: np.ndarray, n_chains: int, n_sweeps: int, rng: Any
    ) -> np.ndarray:
        start = rng.integers(0, 2, (n_chains, len(weights)), dtype=np.int8)
        temperatures = phases.cooling(4.0, check_int("n_sweeps", n_sweeps))
        return phases.gibbs(weights, biases, start, temperatures, rng=rng, n_threads=self.n_threads)

    def _algorithm(self) -> str:
        return check_choice("algorithm", self.algorithm, ["gibbs", "mean_field", "exact"])

    def _check_data(self, X: MatrixLike) -> np.ndarray:
        check_is_fitted(self)
        rows = dense_rows(X, "X")
        check_features(self, X, "X", rows.shape[1])
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
