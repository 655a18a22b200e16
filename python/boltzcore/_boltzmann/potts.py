"""The Potts model."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import validate_data

from .._checks import check_choice, check_int
from .._data.matrix import MatrixLike
from .._guard import changes, reads
from .._pairwise.inputs import dense_rows
from .._runtime import Seed
from .._storage.model_file import FilePath
from .._storage.saving import loadable
from .._training.loop import Callback, run_fit
from . import sampling
from .base import FullyConnected
from .contacts import contact_scores
from .fit import FullFit
from .graph import Parameters
from .plan import check_arguments, make_plan
from .rows import check_codes, split_missing
from .sites import Sites

_ALGORITHMS = {"pcd": "gibbs", "pseudo_likelihood": "pseudo_likelihood"}
_N_CHAINS = 64  # for each row that is imputed


@loadable
class PottsModel(FullyConnected):
    """Sites with several states, all connected, as in an alignment of proteins.

    A row ``x`` of codes has the energy
    ``-sum_i fields_[i, x_i] - sum_{i<j} couplings_[i, x_i, j, x_j]``.

    Parameters
    ----------
    n_states : int, optional
        The codes run from 0 to ``n_states - 1``. The default is one above the highest in `fit`,
        so give it if other rows, as in cross-validation, may have higher ones.
    algorithm : {"pcd", "pseudo_likelihood"}
        "pcd" follows the likelihood with persistent chains, so its samples match the data, but
        for what the weight decay takes. Pseudo-likelihood is several times faster and finds
        contacts as well, but its samples may be far from the data.
    n_updates : int or "auto"
        Gradient steps, each on one mini-batch. "auto" goes on until the model's pair statistics
        match the data's, and then lets the rate fall.
    learning_rate : float or "auto"
        The step size of Adam, which falls linearly to 0. "auto" measures its own effect.
    batch_size : int
        Rows in a step, and persistent chains.
    n_sweeps : int
        Gibbs sweeps of the chains in each step.
    weight_decay : float or "auto"
        The mean log-likelihood loses this times half the sum of the squared couplings, each pair
        counted once. "auto" tries several on held-out rows.
    n_threads : int, optional
    random_state : int, RandomState or Generator, optional
    verbose : int
        1 shows a progress bar.

    Attributes
    ----------
    couplings_ : float32 array of shape (n_sites, n_states, n_sites, n_states)
        Symmetric, and zero within a site.
    fields_ : float32 array of shape (n_sites, n_states)
    n_updates_ : int
    weight_decay_ : float
    history_ : dict of arrays
        "mismatch", "coupling_norm" and "seconds", for each epoch.

    Examples
    --------
    >>> rows = np.tile([[0, 0], [1, 1], [2, 2]], (50, 1))
    >>> PottsModel(random_state=0).fit(rows).impute([[2, np.nan]])
    array([[2, 2]])
    """

    _parameter_names: ClassVar = "couplings_ and fields_"
    _state_keys: ClassVar = {name: name for name in ("couplings_", "fields_", "n_features_in_")}

    def __init__(
        self,
        n_states: int | None = None,
        *,
        algorithm: str = "pcd",
        n_updates: int | str = "auto",
        learning_rate: float | str = "auto",
        batch_size: int = 512,
        n_sweeps: int = 4,
        weight_decay: float | str = "auto",
        n_threads: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.n_states = n_states
        self.algorithm = algorithm
        self.n_updates = n_updates
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_sweeps = n_sweeps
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
    ) -> "PottsModel":
        """Learn the distribution of the integer codes `X`, of shape (n_samples, n_sites).

        A `sample_weight` of 2 stands for a repeated row, and 0 for an absent one. An alignment
        needs those of `datasets.sequence_weights`. `callback` and `checkpoint` are as for the RBMs.
        """
        algorithm = _ALGORITHMS[check_choice("algorithm", self.algorithm, _ALGORITHMS)]
        arguments = check_arguments(self, algorithm)
        n_states = None if self.n_states is None else check_int("n_states", self.n_states, 2)
        rows = check_codes(dense_rows(X, "X"), "X", n_states)
        sites = Sites(rows.shape[1], n_states or max(2, int(rows.max()) + 1))
        plan = make_plan(arguments, sites, rows, sample_weight)
        run_fit(self, FullFit(self, plan, X), callback, checkpoint)
        return self

    @reads
    def energy(self, X: MatrixLike) -> np.ndarray:
        """The energy of each row. Lower is likelier."""
        return -self._graph().log_weights(self._rows(X))

    @reads
    def impute(
        self,
        X: MatrixLike,
        missing: MatrixLike = None,
        *,
        n_sweeps: int = 100,
        random_state: Seed = None,
    ) -> np.ndarray:
        """The codes of `X`, with the likeliest state of each site that is NaN or set in the mask
        `missing`, given the sites that are known. A gap is a state, and is not missing."""
        graph, (values, mask) = self._graph(), split_missing(X, missing, 0)
        codes = self._checked(X, values)
        n_sweeps, rng = check_int("n_sweeps", n_sweeps), self._fresh(random_state)
        incomplete = np.flatnonzero(mask.any(axis=1))
        rows, free = codes[incomplete], mask[incomplete]
        for part, means in sampling.conditional_means(graph, rows, free, _N_CHAINS, n_sweeps, rng):
            likeliest = means.reshape(*rows[part].shape, -1).argmax(axis=2)
            codes[incomplete[part]] = np.where(free[part], likeliest, rows[part])
        return self._as_data(codes)

    @reads
    def contact_scores(self, gap: int | None = 0) -> np.ndarray:
        """How strongly each pair of sites is coupled: symmetric, of shape (n_sites, n_sites).

        A score is the Frobenius norm of the pair's couplings in the zero-sum gauge, without the
        state `gap`, less the average-product correction. ``gap=None`` keeps every state.
        The correction compares a pair with the others, so it needs more than a few sites.
        """
        sites = self._graph().sites
        if gap is not None:
            gap = check_int("gap", gap, 0, sites.n_states - 1)
        return contact_scores(np.asarray(self.couplings_), gap)

    @property
    def _sites(self) -> Sites:
        shape = np.shape(self.fields_)
        if len(shape) != 2 or np.shape(self.couplings_) != shape * 2 or shape[1] < 2:
            raise ValueError(
                "couplings_ and fields_ must have shapes (n_sites, n_states, n_sites, n_states) "
                f"and (n_sites, n_states), got {np.shape(self.couplings_)} and {shape}"
            )
        return Sites(*shape)

    def _parameters(self) -> Parameters:
        fields = np.ravel(self.fields_)
        return Parameters(np.reshape(self.couplings_, (len(fields), -1)), fields)

    def _set_parameters(self, sites: Sites, parameters: Parameters, off: int) -> None:
        shape = sites.n_sites, sites.n_states
        self.couplings_ = parameters.couplings.reshape(shape * 2)
        self.fields_ = parameters.fields.reshape(shape)

    def _rows(self, X: MatrixLike) -> np.ndarray:
        return self._checked(X, dense_rows(X, "X"))

    def _checked(self, X: MatrixLike, values: np.ndarray) -> np.ndarray:
        sites = self._sites
        if values.shape[1] != sites.n_sites:
            raise ValueError(f"X must have {sites.n_sites} columns, got {values.shape[1]}")
        validate_data(self, X, reset=False, skip_check_array=True)
        return check_codes(values, "X", sites.n_states)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.positive_only = True
        return tags
