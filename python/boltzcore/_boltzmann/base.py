"""What the Boltzmann machine and the Potts model have in common."""

from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice, check_int, check_real
from .._data.matrix import MatrixLike
from .._data.weights import check_sample_weight
from .._diagnosis.likeness import FEWEST_ROWS
from .._diagnosis.report import Diagnosis
from .._engine.estimates import METHODS, LogPartition
from .._guard import reads
from .._memory import check_memory
from .._progress import showing
from .._runtime import Seed, resolve_seed, resolve_threads
from .._storage.saving import Saveable
from .._storage.state import State
from .._training.checkpoint import UnfinishedFit
from .._training.streams import SCORES, Streams
from . import examination, partition, sampling, scores
from .fitted import Learned
from .graph import Graph, Parameters
from .sites import Sites


class FullyConnected(Saveable, BaseEstimator):
    """A subclass names its parameters in ``_state_keys``, and translates them and its rows."""

    n_threads: int | None
    random_state: Seed
    _parameter_names: ClassVar[str]

    # A model whose parameters were assigned has none of these.
    _learned: Learned | None = None
    _streams: Streams | None = None
    _unfinished: UnfinishedFit | None = None

    @property
    def n_updates_(self) -> int:
        return self._of_fit("n_updates_").n_updates

    @property
    def weight_decay_(self) -> float:
        return self._of_fit("weight_decay_").weight_decay

    @property
    def history_(self) -> dict[str, np.ndarray]:
        return self._of_fit("history_").history

    @reads
    def sample(
        self, n_samples: int, *, n_sweeps: int = sampling.N_SWEEPS, random_state: Seed = None
    ) -> np.ndarray:
        """The ends of new chains, in the data's coding: shape (n_samples, n_features).

        The chains are annealed from independent sites over the first half of their sweeps, and
        then resampled by their weights. Doubtful samples come with a ``ConvergenceWarning``.
        """
        graph, n_samples = self._graph(), check_int("n_samples", n_samples)
        check_memory(18 * n_samples * graph.sites.n_sites, f"n_samples={n_samples}")
        n_sweeps, rng = check_int("n_sweeps", n_sweeps), self._fresh(random_state)
        with showing("Sampling", self.verbose):
            drawn = sampling.draw(graph, n_samples, n_sweeps, rng)
            sampling.check_samples(graph, drawn, self._fit and self._fit.typical, n_sweeps, rng)
        return self._as_data(drawn.codes[:n_samples, : graph.sites.n_visible])

    @reads
    def diagnose(
        self,
        X: MatrixLike,
        *,
        sample_weight: Any = None,
        n_samples: int = 500,
        n_sweeps: int = sampling.N_SWEEPS,
        random_state: Seed = None,
    ) -> Diagnosis:
        """Compare the model's samples with the rows of `X`, and name what is wrong.

        If the fit had weights, give these rows theirs.
        """
        graph, rows = self._graph(), self._rows(X)
        weights = check_sample_weight(sample_weight, rows.shape[0])
        n_samples = check_int("n_samples", n_samples, FEWEST_ROWS)
        check_memory(40 * n_samples * graph.sites.n_units, f"n_samples={n_samples}")
        n_sweeps, rng = check_int("n_sweeps", n_sweeps), self._fresh(random_state)
        rows = examination.chosen_rows(rows, weights, rng)
        with showing("Checking", self.verbose):
            return examination.diagnose(graph, rows, n_samples, n_sweeps, rng)

    @reads
    def pseudo_likelihood(self, X: MatrixLike) -> np.ndarray:
        """For each row, the sum over its sites of ``log p(site | the other sites)``.

        It is exact, unless there are more than 8 hidden units to sum over.
        """
        return scores.pseudo_likelihood(self._graph(), self._rows(X), self._fixed())

    @reads
    def log_partition(
        self,
        method: str = "auto",
        *,
        X: MatrixLike | None = None,
        n_runs: int = 100,
        n_temperatures: int = 5000,
        random_state: Seed = None,
    ) -> LogPartition:
        """log Z, as a named tuple ``(value, stderr)``.

        `method` is "exact", "ais", "reverse_ais", which starts from rows of `X`, or "auto": exact
        if that takes seconds, and otherwise AIS, checked in reverse from `X` or from the chains
        that the fit kept. A doubtful estimate comes with a ``ConvergenceWarning``.
        """
        graph, method = self._graph(), check_choice("method", method, METHODS)
        runs, steps = check_int("n_runs", n_runs, 2), check_int("n_temperatures", n_temperatures, 2)
        if method == "reverse_ais" and X is None:
            raise ValueError("method='reverse_ais' needs X, the rows that its runs start from")
        starts = (self._fit and self._fit.typical) if X is None else self._rows(X)
        if method == "exact" or (method == "auto" and self._is_enumerable(graph)):
            return LogPartition(self._enumerated(graph) + self._offset(), 0.0)
        rng = self._fixed() if random_state is None else self._fresh(random_state)
        with showing("Computing log Z", self.verbose):
            found = partition.estimated(graph, method, starts, runs, steps, rng)
        return found._replace(value=found.value + self._offset())

    @reads
    def log_likelihood(
        self, X: MatrixLike, log_z: float | LogPartition | None = None
    ) -> np.ndarray:
        """The log-probability of each row. `log_z` defaults to ``log_partition()``."""
        graph, rows = self._graph(), self._rows(X)
        log_z = self.log_partition() if log_z is None else log_z
        value = log_z.value if isinstance(log_z, LogPartition) else check_real("log_z", log_z)
        return self._log_marginals(graph, rows) + self._offset() - value

    @reads
    def score(self, X: MatrixLike, y: None = None, sample_weight: Any = None) -> float:
        """The mean of `log_likelihood`."""
        scores = self.log_likelihood(X)
        return float(np.average(scores, weights=check_sample_weight(sample_weight, len(scores))))

    @property
    def _sites(self) -> Sites:
        """Raises if the parameters have the wrong shapes."""
        raise NotImplementedError

    def _parameters(self) -> Parameters:
        raise NotImplementedError

    def _rows(self, X: MatrixLike) -> Any:
        """Checked, as the core reads them."""
        raise NotImplementedError

    def _as_data(self, codes: np.ndarray) -> np.ndarray:
        return codes.astype(np.int64)

    def _offset(self) -> float:
        """What the documented log weights have beyond those of `_parameters`."""
        return 0.0

    def _is_enumerable(self, graph: Graph) -> bool:
        return partition.log2_states(graph) <= partition.QUICK_STATES

    def _enumerated(self, graph: Graph) -> float:
        return partition.enumerated(graph)

    def _log_marginals(self, graph: Graph, rows: Any) -> np.ndarray:
        return graph.log_weights(rows)

    @property
    def _fit(self) -> Learned | None:
        """What the fit left, unless parameters of another shape have been assigned since."""
        learned = self._learned
        return learned if learned and learned.sites == self._sites else None

    def _graph(self) -> Graph:
        """Users may have assigned the parameters, so each call checks them."""
        check_is_fitted(self)
        sites, learned, n_threads = self._sites, self._fit, resolve_threads(self.n_threads)
        base = learned.base if learned else np.zeros(sites.n_units)
        try:
            return Graph(sites, self._parameters(), base, n_threads)
        except ValueError as error:
            raise ValueError(f"{self._parameter_names} are not valid: {error}") from None

    def _fresh(self, random_state: Seed) -> np.random.Generator:
        seed_of = self._streams.fresh if self._streams else resolve_seed
        return np.random.default_rng(seed_of(random_state))

    def _fixed(self) -> np.random.Generator:
        """For scores, which are the same at every call."""
        return np.random.default_rng((self._streams or Streams(0)).fixed(SCORES))

    def _of_fit(self, name: str) -> Learned:
        if self._learned is None:
            raise AttributeError(f"this {type(self).__name__} has no {name}, which fit sets")
        return self._learned

    @property
    def _fitted_attributes(self) -> tuple[str, ...]:
        return (*self._state_keys.values(), "_learned", "_streams", "_unfinished")

    def _state(self) -> State:
        assert self._streams
        learned = self._fit and self._fit.state()
        unfinished = self._unfinished and asdict(self._unfinished)
        return super()._state() | self._streams.state() | {"fit": learned, "unfinished": unfinished}

    def _restore(self, **state: Any) -> None:
        seed, n_draws, fit, unfinished = map(state.pop, ("seed", "n_draws", "fit", "unfinished"))
        super()._restore(**state)
        self._streams = Streams.from_state(seed, n_draws)
        self._learned = None if fit is None else Learned.from_state(self._sites, **fit)
        self._unfinished = None if unfinished is None else UnfinishedFit(**unfinished)
