"""The interface of an RBM without labels, whatever its units."""

import warnings
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._checks import check_choice, check_flag, check_int, check_real
from .._matrix import Matrix, MatrixLike, check_matrix, view
from .._model_file import FilePath
from .._runtime import Seed, check_memory
from .base import HISTORY_ROWS, BaseRBM
from .estimator import AfterEpoch, Callback
from .examples import Examples, Job
from .impute import impute
from .likelihood import LogPartition, log_partition
from .units.bernoulli import hazards
from .units.common import check_finite

Self = TypeVar("Self", bound="DensityRBM")

SCORE_SITES = 1024


class DensityRBM(BaseRBM):
    def fit(
        self: Self,
        X: MatrixLike,
        y: Any = None,
        *,
        X_val: MatrixLike | None = None,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> Self:
        """Train on X, of shape (n_samples, n_features).

        ``history_`` follows a sample of `X_val`, or of X without it. ``callback(model, epoch)``
        runs after each epoch, counted from 0, and stops the fit by returning True. The fit saves
        to the path `checkpoint` as it goes, and carries on from that file if it holds an
        unfinished fit of the same model and data.
        """
        warm = self._is_warm()
        self._fit_in_stages(lambda: self._job(X, X_val, warm), callback, checkpoint, warm)
        return self

    def _run(self, job: Job, after_epoch: AfterEpoch) -> bool:
        finished = super()._run(job, after_epoch)
        if finished and job.units.kind == "bernoulli" and self._ignores_its_input(job):
            warnings.warn(
                "the hidden units came out the same for every row. Bernoulli units see no "
                "structure in values that vary less than coin tosses, such as a min-max scaled "
                "table: binarise it, or put a GaussianRBM first",
                stacklevel=4,
            )
        return finished

    def _ignores_its_input(self, job: Job) -> bool:
        watched = job.train.evenly_spaced(HISTORY_ROWS)
        spread = np.ptp(self._hidden(watched.gather(watched.rows, self._threads)[0]), axis=0).max()
        assert self._state is not None
        return bool(spread < 1e-3 and self._state.columns.variances.max() > 1e-3)

    def partial_fit(self: Self, X: MatrixLike, y: Any = None) -> Self:
        """Make one pass over X in mini-batches, with every schedule at its start."""
        self._train_one_pass(lambda warm: self._job(X, None, warm))
        return self

    def _hidden_states(self, H: MatrixLike) -> Matrix:
        check_is_fitted(self)
        matrix = view(check_matrix(H, "H"), "H")
        if matrix.n_columns != self._network.n_hidden:
            raise ValueError(
                f"H must have {self._network.n_hidden} columns, one for each hidden unit, "
                f"got {matrix.n_columns}"
            )
        check_finite(matrix, "H", self._threads, allow_nan=False)
        return matrix

    def inverse_transform(self, H: MatrixLike) -> np.ndarray:
        """The visible means given hidden states or probabilities: (n_samples, n_features)."""
        return self._means(self._hidden_states(H))

    def sample_hidden(self, X: MatrixLike, *, random_state: Seed = None) -> np.ndarray:
        """Draw h given each row of X: zeros and ones, of shape (n_samples, n_components)."""
        return draw(self._hidden(self._examples(X).matrix), self._fresh_seed(random_state))

    def sample_visible(self, H: MatrixLike, *, random_state: Seed = None) -> Any:
        """Draw v given each row of H: (n_samples, n_features), sparse if H is."""
        hidden, seed = self._hidden_states(H), self._fresh_seed(random_state)
        return self._samples(
            _core.infer.sample_visible(self._network, hidden, seed, self._threads), H
        )

    def gibbs(
        self, X: MatrixLike, n_sweeps: int = 1, *, sampler: str = "gibbs", random_state: Seed = None
    ) -> Any:
        """The visible sample after `n_sweeps` sweeps from each row: X's shape, sparse if X is.

        ``sampler="thinned"`` keeps the same distribution at a cost that follows the non-zeros.
        """
        if not sp.issparse(X) and np.ndim(X) == 1:
            return self.gibbs(
                np.asarray(X)[None], n_sweeps, sampler=sampler, random_state=random_state
            )[0]
        matrix, layer = self._examples(X).matrix, self._network.features
        thinned = check_choice("sampler", sampler, ("gibbs", "thinned")) == "thinned"
        if thinned and layer.units.kind != "bernoulli":
            raise ValueError(
                f"sampler='thinned' needs Bernoulli units, and these are {layer.units.kind}"
            )
        rates = hazards(layer.base_bias) if thinned else None
        return self._samples(self._sweep(matrix.n_rows, matrix, n_sweeps, random_state, rates), X)

    def _sweep(
        self, n: int, initial: Matrix | None, n_sweeps: int, random_state: Seed, rates: Any = None
    ) -> Any:
        n_sweeps, seed = check_int("n_sweeps", n_sweeps), self._fresh_seed(random_state)
        return _core.infer.gibbs(
            self._network, n, initial, None, False, n_sweeps, rates, seed, self._threads
        )

    def reconstruct(
        self, X: MatrixLike, n_sweeps: int = 1, *, random_state: Seed = None
    ) -> np.ndarray:
        """The visible means after `n_sweeps` sweeps from each row, of X's shape: denoising.

        The last sweep passes probabilities and not samples, so a single one is deterministic.
        """
        matrix = self._examples(X).matrix
        if check_int("n_sweeps", n_sweeps) > 1:
            matrix = view(
                self._samples(self._sweep(matrix.n_rows, matrix, n_sweeps - 1, random_state), X)
            )
        return self._means(view(self._hidden(matrix)))

    def sample(
        self,
        n_samples: int,
        *,
        n_sweeps: int = 1000,
        initial: MatrixLike | None = None,
        random_state: Seed = None,
    ) -> np.ndarray:
        """Dense samples from independent chains, of shape (n_samples, n_features).

        `initial` is one row for all the chains, or one for each. Without it, the chains cool from
        a model with no weights during the first half of the sweeps.
        """
        check_is_fitted(self)
        n_samples = check_int("n_samples", n_samples)
        check_memory(4 * n_samples * self._network.n_features, f"n_samples={n_samples}")
        matrix = None
        if initial is not None:
            is_row = not sp.issparse(initial) and np.ndim(initial) == 1
            start = self._examples(np.asarray(initial)[None] if is_row else initial, "initial")
            if len(start) not in (1, n_samples):
                raise ValueError(f"initial must have 1 or {n_samples} rows, got {len(start)}")
            matrix = start.matrix if len(start) > 1 else view(start.X[np.zeros(n_samples, int)])
        return self._samples(self._sweep(n_samples, matrix, n_sweeps, random_state))

    def impute(
        self,
        X: MatrixLike,
        missing: MatrixLike | None = None,
        *,
        n_sweeps: int = 100,
        random_state: Seed = None,
    ) -> np.ndarray:
        """A dense copy of X with its NaNs, and the entries of the mask `missing`, filled in.

        Each gets its mean given the known entries of its row, estimated by Gibbs sampling.
        """
        seed = self._fresh_seed(random_state)
        checked = self._same_features(X)
        return impute(
            self._network, checked, missing, check_int("n_sweeps", n_sweeps), seed, self._threads
        )

    def energy(self, X: MatrixLike, H: MatrixLike) -> np.ndarray:
        """The joint energy E(v, h) of each pair of rows, of shape (n_samples,)."""
        matrix, hidden = self._examples(X).matrix, self._hidden_states(H)
        if matrix.n_rows != hidden.n_rows:
            raise ValueError(f"H must have the {matrix.n_rows} rows of X, got {hidden.n_rows}")
        return self._energies(matrix, hidden)

    def free_energy(self, X: MatrixLike) -> np.ndarray:
        """``-log sum_h exp(-E(v, h))`` for each row, of shape (n_samples,)."""
        return self._energies(self._examples(X).matrix, None)

    def _energies(self, matrix: Matrix, hidden: Matrix | None) -> np.ndarray:
        layer = self._network.features
        energies = _core.infer.energies(self._network, matrix, hidden, self._threads)
        return energies + layer.units.energy_offset(layer.bias)

    def score_samples(self, X: MatrixLike) -> np.ndarray:
        """scikit-learn's estimate of the pseudo-likelihood, from one random unit or group a row."""
        matrix = self._examples(X).matrix
        return _core.infer.score_one_site(self._network, matrix, self._stream(4), self._threads)

    def pseudo_likelihood(self, X: MatrixLike, *, exact: bool = False) -> np.ndarray:
        """For each row, the sum over units (or groups) of ``log p(unit | the rest)``.

        Unless `exact`, it takes every unit that is on and a fixed weighted sample of the others.
        """
        matrix, layer = self._examples(X).matrix, self._network.features
        weights = layer.units.site_weights(
            layer.base_bias, np.inf if check_flag("exact", exact) else SCORE_SITES
        )
        return _core.infer.pseudo_likelihood(
            self._network,
            matrix,
            layer.units.scores_units_on,
            view(weights[None]),
            None,
            False,
            self._threads,
        )

    def score(self, X: MatrixLike, y: Any = None) -> float:
        """The mean pseudo-likelihood of the rows. Higher is better."""
        return float(self.pseudo_likelihood(X).mean())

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
        if that takes seconds, and otherwise AIS. The annealing starts or ends at the column means
        of `X`, or else of the training data.
        """
        check_is_fitted(self)
        examples = None if X is None else self._complete(X)
        runs, steps = check_int("n_runs", n_runs, 2), check_int("n_temperatures", n_temperatures, 2)
        seed = self._fresh_seed(random_state)
        return log_partition(self._network, method, examples, runs, steps, seed, self._threads)

    def log_likelihood(
        self, X: MatrixLike, log_z: float | LogPartition | None = None
    ) -> np.ndarray:
        """``-free_energy(X) - log_z`` for each row. `log_z` defaults to ``log_partition()``."""
        matrix = self._complete(X).matrix
        log_z = self.log_partition() if log_z is None else log_z
        value = log_z.value if isinstance(log_z, LogPartition) else check_real("log_z", log_z)
        return -self._energies(matrix, None) - value

    def _complete(self, X: MatrixLike) -> Examples:
        examples = self._examples(X)
        if examples.has_missing:
            raise ValueError(
                "X has rows with missing groups, and each such row has a partition function of "
                "its own. Pass complete rows, or use pseudo_likelihood"
            )
        return examples


def draw(probabilities: np.ndarray, seed: int) -> np.ndarray:
    """Replaces probabilities by samples, in place."""
    uniform = np.random.default_rng(seed).random(probabilities.shape, np.float32)
    return np.less(uniform, probabilities, out=probabilities)
