"""The general Boltzmann machine."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

from .._checks import check_choice, check_int
from .._data.matrix import MatrixLike
from .._guard import changes, reads
from .._pairwise.inputs import check_features, check_rows, check_values
from .._pairwise.ising import IsingModel
from .._runtime import Seed
from .._storage.model_file import FilePath
from .._storage.saving import loadable
from .._training.loop import Callback, run_fit
from . import partition, phases, sampling, scores
from .base import FullyConnected
from .fit import FullFit
from .graph import Graph, Parameters
from .plan import check_arguments, make_plan
from .rows import check_binary, split_missing
from .sites import Sites

_ALGORITHMS = ("gibbs", "pseudo_likelihood", "mean_field", "exact")
_MAX_EXACT_UNITS = 28  # in a likelihood
_QUICK_HIDDEN_UNITS = 14  # that a larger machine sums over exactly
_N_CHAINS = 256  # for each row that is imputed


@loadable
class BoltzmannMachine(FullyConnected):
    """Binary units, all connected, with ``p(s)`` proportional to ``exp(s'Ws/2 + b's)``.

    Units are 0 and 1, or -1 and 1, as in the rows given to `fit`. Learning follows the difference
    between the correlations with the visible units clamped to the data and with all units free.

    Parameters
    ----------
    n_hidden : int
    algorithm : {"gibbs", "pseudo_likelihood", "mean_field", "exact"}
        How both phases are computed, and how `impute` works. "exact" allows 20 units in all.
        Pseudo-likelihood needs no chains and allows no hidden units. It recovers couplings well,
        but its samples may be far from the data.
    n_updates : int or "auto"
        Gradient steps, each on one mini-batch. "auto" goes on until the model's pair statistics
        match the data's, and then lets the rate fall.
    learning_rate : float or "auto"
        The step size of Adam, which falls linearly to 0. "auto" measures its own effect.
    batch_size : int
        Rows in the clamped phase, and persistent chains in the free one.
    n_sweeps : int
        Gibbs sweeps or mean-field steps in each phase.
    anneal_from : float
        The temperature of the weights when each Gibbs phase starts. It falls to 1 over the first
        half of the sweeps, so 1 means no annealing.
    weight_decay : float or "auto"
        On the weights of 0/1 units. "auto" tries several on held-out rows. It is 1e-4 with hidden
        units, and for fewer than 32 rows, which are taken as patterns to store.
    n_threads : int, optional
    random_state : int, RandomState or Generator, optional
    verbose : int
        1 shows a progress bar.

    Attributes
    ----------
    weights_ : array of shape (n_features + n_hidden, n_features + n_hidden)
        ``W``, for units in the data's coding. Symmetric, and zero on the diagonal. The visible
        units come first.
    biases_ : array of shape (n_features + n_hidden,)
    n_updates_ : int
    weight_decay_ : float
    history_ : dict of arrays
        "mismatch", "coupling_norm" and "seconds", for each epoch.

    Examples
    --------
    >>> machine = BoltzmannMachine(random_state=0).fit([[0, 0], [1, 1]])
    >>> machine.impute([[1, np.nan]]).round(1)
    array([[1., 1.]])
    """

    _parameter_names: ClassVar = "weights_ and biases_"
    _state_keys: ClassVar = {
        "weights_": "weights_",
        "biases_": "biases_",
        "n_features_in_": "n_features_in_",
        "off": "_off",
    }
    _off = 0  # the value of a unit that is off

    n_features_in_: int

    def __init__(
        self,
        n_hidden: int = 0,
        *,
        algorithm: str = "gibbs",
        n_updates: int | str = "auto",
        learning_rate: float | str = "auto",
        batch_size: int = 256,
        n_sweeps: int = 10,
        anneal_from: float = 1.0,
        weight_decay: float | str = "auto",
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
    def fit(
        self,
        X: MatrixLike,
        y: None = None,
        sample_weight: Any = None,
        *,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> "BoltzmannMachine":
        """Learn the distribution of the binary rows of `X`, shape (n_samples, n_features).

        A `sample_weight` of 2 stands for a repeated row, and 0 for an absent one. `callback` and
        `checkpoint` are as for the RBMs.
        """
        arguments = check_arguments(self, self._algorithm(), self.anneal_from)
        n_hidden, (rows, off) = check_int("n_hidden", self.n_hidden, 0), check_binary(X)
        sites = Sites(rows.shape[1] + n_hidden, n_hidden=n_hidden)
        plan = make_plan(arguments, sites, rows, sample_weight)
        run_fit(self, FullFit(self, plan, X, off), callback, checkpoint)
        return self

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
        graph, (values, mask) = self._graph(), split_missing(X, missing, self._off)
        check_features(self, X, "X", values.shape[1])
        check_values(values, "X", self._off, f"be {self._off} or 1 where it is not missing")
        n_sweeps, rng = check_int("n_sweeps", n_sweeps), self._fresh(random_state)
        incomplete = np.flatnonzero(mask.any(axis=1))
        rows, holes = values[incomplete] > 0, mask[incomplete]
        hidden = (0, 0), (0, graph.sites.n_hidden)
        free = np.pad(holes, hidden, constant_values=True)
        if (algorithm := self._algorithm()) in ("exact", "mean_field"):
            with threadpool_limits(1, "blas"):
                means = phases.conditional_means(
                    *self._parameters(), rows, free, algorithm, n_sweeps
                )
        else:
            codes, means = np.pad(rows, hidden).astype(np.int16), np.empty(free.shape)
            for part, x in sampling.conditional_means(graph, codes, free, _N_CHAINS, n_sweeps, rng):
                means[part] = x
        values[mask] = self._as_data(means[:, : values.shape[1]][holes])
        return values

    @reads
    def to_ising(self) -> IsingModel:
        """The same distribution over spins of -1 and 1, at temperature 1. Hidden ones are last."""
        self._graph()
        return IsingModel(*_for_spins(self._parameters()))

    def _algorithm(self) -> str:
        return check_choice("algorithm", self.algorithm, _ALGORITHMS)

    @property
    def _sites(self) -> Sites:
        n, shapes = np.size(self.biases_), (np.shape(self.weights_), np.shape(self.biases_))
        if shapes != ((n, n), (n,)) or n < self.n_features_in_:
            raise ValueError(
                f"weights_ and biases_ must have shapes (n, n) and (n,) for {self.n_features_in_} "
                f"units or more, got {shapes[0]} and {shapes[1]}"
            )
        return Sites(n, n_hidden=n - self.n_features_in_)

    def _parameters(self) -> Parameters:
        W, b = np.asarray(self.weights_, float), np.asarray(self.biases_, float)
        return Parameters(4 * W, 2 * (b - W.sum(axis=1))) if self._off else Parameters(W, b)

    def _set_parameters(self, sites: Sites, parameters: Parameters, off: int) -> None:
        parameters = Parameters(*(x.astype(float) for x in parameters))
        (self.weights_, self.biases_), self._off = (
            _for_spins(parameters) if off else parameters,
            off,
        )

    def _offset(self) -> float:
        return float(np.sum(self.weights_) / 2 - np.sum(self.biases_)) if self._off else 0.0

    def _rows(self, X: MatrixLike) -> Any:
        check_features(self, X, "X", (rows := check_rows(X, "X")).shape[1])
        return check_binary(rows, self._off)[0]

    def _as_data(self, codes: np.ndarray) -> np.ndarray:
        return codes * (1.0 - self._off) + self._off

    def _is_enumerable(self, graph: Graph) -> bool:
        return graph.sites.n_sites <= _MAX_EXACT_UNITS

    def _enumerated(self, graph: Graph) -> float:
        """Half of the units are summed out for each state of the others, in float64."""
        partition.check_enumerable(graph)
        first = phases.all_states(graph.sites.n_sites // 2)
        return float(logsumexp(phases.log_marginals(*self._parameters(), first)))

    def _log_marginals(self, graph: Graph, rows: Any) -> np.ndarray:
        sites, is_small = graph.sites, self._is_enumerable(graph)
        if not sites.n_hidden and not is_small:
            return graph.log_weights(rows)
        if sites.n_hidden > (phases.MAX_ENUMERATED if is_small else _QUICK_HIDDEN_UNITS):
            return scores.annealed_marginals(graph, rows, self._fixed())
        parameters, parts = self._parameters(), graph.slices(rows.shape[0])
        each = (phases.log_marginals(*parameters, sites.active(rows[x]).toarray()) for x in parts)
        return np.concatenate(list(each))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _for_spins(parameters: Parameters) -> Parameters:
    """The same distribution over ``s = 2x - 1``."""
    W, b = parameters
    return Parameters(W / 4, b / 2 + W.sum(axis=1) / 4)
