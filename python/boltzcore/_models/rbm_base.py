"""The methods that the RBMs without labels share."""

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from .._checks import check_choice, check_flag, check_int, check_real
from .._data.features import check_same_features
from .._data.matrix import Matrix, MatrixLike, check_matrix, view
from .._diagnosis.report import Diagnosis
from .._engine import holes, inference, sampling
from .._engine.estimates import LogPartition
from .._engine.likelihood import check_log_probabilities, log_partition
from .._engine.network import Network
from .._engine.parameters import VISIBLE_BIAS, WEIGHTS, check_parameters
from .._engine.rows import Rows
from .._engine.units import check_finite, hidden
from .._guard import changes, reads
from .._progress import showing
from .._runtime import Seed
from .._storage.model_file import FilePath
from .._storage.state import is_fitted
from .._training.loop import Callback, run_fit
from .._training.streams import SCORES
from . import drawing, fitted
from .attributes import Parameter, RBMField
from .estimator import Estimator
from .examination import diagnose
from .fitted import give_parameters, rbm_of
from .rbm_fit import PartialFit, arguments_of, check_data, planned_fit
from .visible import as_output, as_samples, as_set_output, rows_for, units_of, whole_rows

AnyRBM = TypeVar("AnyRBM", bound="RBM")

SCORE_SITES = 1024


@dataclass(eq=False, repr=False)
class RBM(Estimator):
    _unit_type: ClassVar[str]
    _fitted_attributes = fitted.FITTED_ATTRIBUTES
    _state = fitted.state_of
    _restore = fitted.restore_state

    n_components: int = 256

    components_ = Parameter()
    intercept_visible_ = Parameter()
    intercept_hidden_ = Parameter()
    n_iter_ = RBMField("n_iter")
    history_ = RBMField("history")
    _streams = RBMField("streams")

    @changes
    def fit(
        self: AnyRBM,
        X: MatrixLike,
        y: Any = None,
        sample_weight: Any = None,
        *,
        X_val: MatrixLike | None = None,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> AnyRBM:
        """Train on X, of shape (n_samples, n_features).

        A `sample_weight` of 2 stands for a repeated row, and 0 for an absent one.
        ``history_`` follows a sample of `X_val`, or else of the held-out rows or of X.
        ``callback(model, epoch)`` runs after each epoch, counted from 0, and stops the fit by
        returning True. The fit saves to the path `checkpoint` as it goes, and carries on from that
        file if it holds an unfinished fit of the same model and data.
        """
        run_fit(self, planned_fit(self, X, X_val, sample_weight), callback, checkpoint)
        return self

    @changes
    def partial_fit(
        self: AnyRBM, X: MatrixLike, y: Any = None, sample_weight: Any = None
    ) -> AnyRBM:
        """Make one pass over X in mini-batches, with every schedule at its start."""
        arguments = arguments_of(self)
        data = check_data(self, arguments, X, None, sample_weight, is_warm=is_fitted(self))
        run_fit(self, PartialFit.of_chunk(self, arguments, data))
        return self

    @classmethod
    def from_parameters(
        cls: type[AnyRBM],
        components: ArrayLike,
        intercept_visible: ArrayLike,
        intercept_hidden: ArrayLike,
        **params: Any,
    ) -> AnyRBM:
        """A fitted model with a copy of these parameters, and the arguments `params`.

        The shapes are (n_components, n_features), (n_features,) and (n_components,).
        """
        parameters = check_parameters(components, intercept_visible, intercept_hidden)
        model = cls._with_components(len(parameters[WEIGHTS]), params)
        give_parameters(model, units_of(model, len(parameters[VISIBLE_BIAS])), parameters)
        return model

    @property
    def h_samples_(self) -> np.ndarray:
        """The hidden states of the training chains, of shape (n_chains, n_components)."""
        rbm = rbm_of(self)
        if rbm.training is None:
            return np.zeros((0, rbm.network.n_hidden), np.float32)
        chains = rbm.training.chains
        return chains.hidden[: chains.n_chains].toarray()

    @reads
    def transform(self, X: MatrixLike) -> np.ndarray:
        """The probability that each hidden unit is on, of shape (n_samples, n_components)."""
        return inference.hidden_means(self._network, rows_for(self, X), self._threads)

    @reads
    def inverse_transform(self, H: MatrixLike) -> np.ndarray:
        """The visible means given hidden states or probabilities: (n_samples, n_features)."""
        return as_output(
            self, inference.visible_means(self._network, self._hidden_states(H), self._threads)
        )

    @reads
    def sample_hidden(self, X: MatrixLike, *, random_state: Seed = None) -> np.ndarray:
        """Draw h given each row of X: zeros and ones, of shape (n_samples, n_components)."""
        network, rows, seed = self._network, rows_for(self, X), self._streams.fresh(random_state)
        rows = holes.completed(network, rows, seed, self._threads)
        return hidden.sample(inference.hidden_means(network, rows, self._threads), seed)

    @reads
    def sample_visible(self, H: MatrixLike, *, random_state: Seed = None) -> Any:
        """Draw v given each row of H: (n_samples, n_features), sparse if H is."""
        network, states = self._network, self._hidden_states(H)
        samples = sampling.sample_visible(
            network, states, self._streams.fresh(random_state), self._threads
        )
        return as_output(self, sampling.as_data(network, samples, like=H))

    @reads
    def gibbs(
        self,
        X: MatrixLike = None,
        n_sweeps: int = 1,
        *,
        sampler: str = "gibbs",
        random_state: Seed = None,
        v: MatrixLike = None,
    ) -> Any:
        """The visible sample after `n_sweeps` sweeps from each row: X's shape, sparse if X is.

        ``sampler="thinned"`` keeps the same distribution at a cost for each sweep that follows the
        non-zeros. `v` is scikit-learn's name for X.
        """
        if (X is None) == (v is None):
            raise TypeError(f"{type(self).__name__}.gibbs() takes the rows once, as X or as v")
        X, is_vector = _as_rows(X if v is None else v)
        network, rows, hazards = self._network, rows_for(self, X), None
        if check_choice("sampler", sampler, ("gibbs", "thinned")) == "thinned":
            hazards = sampling.thinned_hazards(
                network.feature_units, [block.base_bias for block in network.features]
            )
        samples = sampling.as_data(
            network, self._sweep(rows, n_sweeps, random_state, hazards), like=X
        )
        samples = as_output(self, samples)
        return np.asarray(samples)[0] if is_vector else samples

    @reads
    def reconstruct(
        self, X: MatrixLike, n_sweeps: int = 1, *, random_state: Seed = None
    ) -> np.ndarray:
        """The visible means after `n_sweeps` sweeps from each row, of X's shape: denoising.

        The last sweep passes probabilities and not samples, so a single one is deterministic.
        """
        network, rows = self._network, rows_for(self, X)
        if check_int("n_sweeps", n_sweeps) > 1:
            samples = self._sweep(rows, n_sweeps - 1, random_state)
            rows = Rows.of(sampling.as_data(network, samples, like=X))
        return as_output(self, inference.reconstruct(network, rows, self._threads))

    @reads
    def sample(
        self,
        n_samples: int,
        *,
        n_sweeps: int = 1000,
        initial: MatrixLike | None = None,
        random_state: Seed = None,
    ) -> np.ndarray:
        """Dense samples, each the end of a chain of its own: (n_samples, n_features).

        The chains start from the weighted samples that the fit kept, so the model's modes get
        their right shares. A model without them cools its chains from no weights during the first
        half of the sweeps, and warns if they then stay in their modes. `initial` starts them from
        one row for all, or from one for each.
        """
        network, n_sweeps = self._network, check_int("n_sweeps", n_sweeps)
        n_samples = sampling.check_n_samples(n_samples, network.n_features)
        rows = None if initial is None else rows_for(self, _as_rows(initial)[0], "initial")
        if rows is not None and len(rows) not in (1, n_samples):
            raise ValueError(f"initial must have 1 or {n_samples} rows, got {len(rows)}")
        with showing("Sampling", self.verbose):
            if rows is None:
                seed = self._streams.fresh(random_state)
                samples = drawing.draw(rbm_of(self), n_samples, n_sweeps, seed, self._threads)
            else:
                if len(rows) == 1:
                    rows = rows.subset(np.zeros(n_samples, int)).gathered(self._threads)
                samples = sampling.as_data(network, self._sweep(rows, n_sweeps, random_state))
        return as_samples(self, samples)

    @reads
    def diagnose(
        self,
        X: MatrixLike,
        *,
        n_samples: int = 500,
        n_sweeps: int = 1000,
        random_state: Seed = None,
    ) -> Diagnosis:
        """Compare the model and its samples with the rows of X, and name what is wrong.

        Only rows that it was not trained on can show overfitting. `n_samples` and `n_sweeps` are
        as in `sample`.
        """
        rows, seed = whole_rows(self, X), self._streams.fresh(random_state)
        with showing("Checking", self.verbose):
            return diagnose([rbm_of(self)], rows, n_samples, n_sweeps, seed, self._threads)

    @reads
    def impute(
        self,
        X: MatrixLike,
        missing: MatrixLike | None = None,
        *,
        n_sweeps: int = 100,
        random_state: Seed = None,
    ) -> np.ndarray:
        """A dense copy of X with its NaNs, and the entries of the mask `missing`, filled in.

        Each gets its mean given the known entries of its row: exact if they have few states, and
        otherwise from runs of `n_sweeps` Gibbs sweeps. The result follows ``set_output``.
        """
        network, checked = self._network, check_same_features(self, X)
        effort = holes.effort_of(check_int("n_sweeps", n_sweeps), self._streams.fresh(random_state))
        return as_set_output(
            self, holes.impute(network, checked, missing, effort, self._threads), X
        )

    @reads
    def energy(self, X: MatrixLike, H: MatrixLike) -> np.ndarray:
        """The joint energy E(v, h) of each pair of rows, of shape (n_samples,)."""
        rows, states = rows_for(self, X), self._hidden_states(H)
        if len(rows) != states.n_rows:
            raise ValueError(f"H must have the {len(rows)} rows of X, got {states.n_rows}")
        return inference.energies(self._network, rows, states, self._threads)

    @reads
    def free_energy(self, X: MatrixLike) -> np.ndarray:
        """``-log sum_h exp(-E(v, h))`` for each row, of shape (n_samples,)."""
        return inference.energies(self._network, rows_for(self, X), None, self._threads)

    @reads
    def score_samples(self, X: MatrixLike) -> np.ndarray:
        """scikit-learn's estimate of the pseudo-likelihood, from one random unit or group a row."""
        rows, seed = rows_for(self, X), self._streams.fixed(SCORES)
        return inference.score_one_site(self._network, rows, seed, self._threads)

    @reads
    def pseudo_likelihood(self, X: MatrixLike, *, exact: bool = False) -> np.ndarray:
        """For each row, the sum over units (or groups) of ``log p(unit | the rest)``.

        Unless `exact`, it takes every unit that is on and a fixed weighted sample of the others.
        """
        network, rows = self._network, rows_for(self, X)
        sites = inference.site_weights(
            network, np.inf if check_flag("exact", exact) else SCORE_SITES
        )
        return inference.pseudo_likelihood(network, rows, sites, self._threads)

    @reads
    def score(self, X: MatrixLike, y: Any = None) -> float:
        """The mean pseudo-likelihood of the rows. Higher is better."""
        return float(self.pseudo_likelihood(X).mean())

    @reads
    def log_partition(
        self,
        method: str = "auto",
        *,
        X: MatrixLike | None = None,
        n_runs: int = 100,
        n_temperatures: int = 20_000,
        random_state: Seed = None,
    ) -> LogPartition:
        """log Z, as a named tuple ``(value, stderr)``.

        `method` is "exact", "ais", "reverse_ais", which starts from rows of `X`, or "auto": exact
        if that takes seconds, and otherwise AIS, checked in reverse from `X` or from the samples
        that the fit kept. The annealing starts or ends at the column means of `X`, or else of the
        training data. A doubtful estimate comes with a ``ConvergenceWarning``.
        """
        network, rows = self._network, None if X is None else whole_rows(self, X)
        runs, steps = check_int("n_runs", n_runs, 2), check_int("n_temperatures", n_temperatures, 2)
        seed, training = self._streams.fresh(random_state), rbm_of(self).training
        typical = Rows.of(training.pool.members) if training and training.pool else None
        with showing("Computing log Z", self.verbose):
            return log_partition(network, method, rows, runs, steps, seed, self._threads, typical)

    @reads
    def log_likelihood(
        self, X: MatrixLike, log_z: float | LogPartition | None = None
    ) -> np.ndarray:
        """``-free_energy(X) - log_z`` for each row. `log_z` defaults to ``log_partition()``."""
        rows = whole_rows(self, X)
        log_z = self.log_partition() if log_z is None else log_z
        value = log_z.value if isinstance(log_z, LogPartition) else check_real("log_z", log_z)
        values = -inference.energies(self._network, rows, None, self._threads) - value
        if isinstance(log_z, LogPartition):  # a plain number may be 0, for unnormalised scores
            check_log_probabilities(self._network, values)
        return values

    @property
    def _network(self) -> Network:
        return rbm_of(self).network

    @property
    def _n_features_out(self) -> int:
        return self._network.n_hidden

    @classmethod
    def _with_components(cls: type[AnyRBM], n_components: int, params: dict[str, Any]) -> AnyRBM:
        params.setdefault("n_components", n_components)
        model = cls(**params)
        if model.n_components != n_components:
            raise ValueError(
                f"n_components must be {n_components}, as in components, got {model.n_components}"
            )
        return model

    def _sweep(
        self,
        rows: Rows,
        n_sweeps: int,
        random_state: Seed,
        hazards: sampling.Hazards | None = None,
    ) -> sp.csr_array:
        n_sweeps, seed = check_int("n_sweeps", n_sweeps), self._streams.fresh(random_state)
        start = holes.completed(self._network, rows, seed, self._threads).matrix
        return sampling.gibbs(self._network, start, n_sweeps, seed, self._threads, hazards=hazards)

    def _hidden_states(self, H: MatrixLike) -> Matrix:
        n_hidden, matrix = self._network.n_hidden, view(check_matrix(H, "H"), "H")
        if matrix.n_columns != n_hidden:
            raise ValueError(
                f"H must have {n_hidden} columns, one for each hidden unit, got {matrix.n_columns}"
            )
        check_finite(matrix, "H", self._threads, allow_nan=False)
        return matrix


def _as_rows(X: MatrixLike) -> tuple[MatrixLike, bool]:
    """One row may come as a vector. Also says whether it did."""
    is_vector = not sp.issparse(X) and np.ndim(X) == 1
    return [X] if is_vector else X, is_vector
