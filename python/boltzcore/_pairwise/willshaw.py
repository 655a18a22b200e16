"""Willshaw's associative memory."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._checks import check_int, check_real
from .._data.matrix import MatrixLike, view
from .._guard import changes, reads
from .._memory import check_memory
from .._progress import progress_bar
from .._runtime import Seed, resolve_threads
from .._storage.saving import Saveable, loadable
from .._warnings import warn
from .inputs import as_rows, check_features, check_rows, check_values

_ROWS_PER_CALL = 4096


@loadable
class WillshawMemory(Saveable, BaseEstimator):
    """A binary matrix that associates sparse 0/1 patterns, at one bit a weight.

    Weight ``(i, j)`` is 1 once any stored pair has had ``x[i] = y[j] = 1``.

    Parameters
    ----------
    n_threads : int, optional
    random_state : optional
        Accepted as in every estimator. Nothing here is random.
    verbose : int
        1 shows a progress bar.

    Attributes
    ----------
    bits_ : uint64 array of shape (n_features, ceil(n_outputs / 64))
        Weight ``(i, j)`` is bit ``j % 64`` of ``bits_[i, j // 64]``.
    n_outputs_ : int
    load_ : float
        The share of weights that are 1. For random patterns, a cue with ``k`` units on fires a
        wrong output with probability about ``load_ ** k``. Storing past 0.5 warns.

    Examples
    --------
    >>> WillshawMemory().fit([[1, 1, 0, 0], [0, 0, 1, 1]]).recall([[1, 0, 0, 0]]).toarray()
    array([[1., 1., 0., 0.]], dtype=float32)
    """

    bits_: np.ndarray
    n_outputs_: int

    _state_keys: ClassVar = {
        "bits_": "bits_",
        "n_outputs_": "n_outputs_",
        "load_": "load_",
        "n_features_in_": "n_features_in_",
    }

    def __init__(
        self, *, n_threads: int | None = None, random_state: Seed = None, verbose: int = 0
    ) -> None:
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    @changes
    def fit(self, X: MatrixLike, Y: MatrixLike = None) -> "WillshawMemory":
        """Store the rows of `X`, shape (n, n_features), in place of any others.

        Each is paired with its row of `Y`, shape (n, n_outputs), or else with itself.
        """
        return self._store(X, Y, reset=True)

    @changes
    def partial_fit(self, X: MatrixLike, Y: MatrixLike = None) -> "WillshawMemory":
        """Store more pairs beside the others, in ``bits_`` itself. Ctrl-C may leave some stored."""
        return self._store(X, Y, reset=not hasattr(self, "bits_"))

    @reads
    def recall(
        self, cues: MatrixLike, *, n_winners: int | None = None, threshold: float | None = None
    ) -> sp.csr_array:
        """For each cue, fire the outputs linked to the most of its units.

        An output with no link to the cue never fires.

        Parameters
        ----------
        cues : array of shape (n, n_features)
            A vector is one row.
        n_winners : int, optional
            Fire this many of the strongest outputs, and all that tie with the last of them.
            With neither argument, it is 1.
        threshold : float in (0, 1], optional
            Fire instead the outputs linked to at least this share of the cue's active units.

        Returns
        -------
        float32 CSR array of shape (n, n_outputs)
        """
        check_is_fitted(self)
        firing = _check_firing(n_winners, threshold)
        cues = as_rows(cues)
        rows = _check_patterns(cues, "cues")
        check_features(self, cues, "cues", rows.shape[1])
        matrix, n_threads = view(rows, "cues"), resolve_threads(self.n_threads)
        answers = []
        for begin, end in self._batches("Recalling", rows.shape[0]):
            indices, indptr = _core.memory.recall(
                self.bits_, self.n_outputs_, matrix, begin, end, *firing, n_threads
            )
            if indptr[-1] < 2**31:  # scikit-learn refuses wider indices
                indptr = indptr.astype(np.int32)
            ones = np.ones(len(indices), dtype=np.float32)
            answers.append(sp.csr_array((ones, indices, indptr), (end - begin, self.n_outputs_)))
        return sp.vstack(answers, format="csr")

    def _store(self, X: MatrixLike, Y: MatrixLike, *, reset: bool) -> "WillshawMemory":
        x = _check_patterns(X, "X")
        y = x if Y is None else _check_patterns(Y, "Y")
        (n_rows, n_inputs), n_outputs = x.shape, y.shape[1]
        if y.shape[0] != n_rows:
            raise ValueError(f"Y must have a row for each of X's {n_rows}, got {y.shape[0]}")
        if not reset:
            check_features(self, X, "X", n_inputs)
            if n_outputs != self.n_outputs_:
                raise ValueError(f"Y must have {self.n_outputs_} columns, got {n_outputs}")
        shape = n_inputs, -(-n_outputs // 64)
        pairs, n_threads = (view(x), view(y, "Y")), resolve_threads(self.n_threads)
        if reset:
            check_memory(8 * shape[0] * shape[1], f"a memory of {n_inputs} x {n_outputs} weights")
            bits = np.zeros(shape, dtype=np.uint64)
        else:  # in place: a pair that is stored twice, after an interrupt, changes nothing
            bits = np.require(self.bits_, requirements="W")
        try:
            for begin, end in self._batches("Storing", n_rows):
                _core.memory.store(bits, *pairs, begin, end, n_threads)
            check_features(self, X, "X", n_inputs, reset=reset)
            self.bits_, self.n_outputs_ = bits, n_outputs
        finally:
            if getattr(self, "bits_", None) is bits:
                self.load_ = _core.memory.count_bits(bits) / (n_inputs * n_outputs)
        if self.load_ > 0.5:
            warn(
                f"the memory is past its capacity: {self.load_:.0%} of its weights are set, and "
                "above 50% recall fills with false bits. Store fewer or sparser patterns"
            )
        return self

    def _batches(self, task: str, n_rows: int) -> Iterator[tuple[int, int]]:
        with progress_bar(task, self.verbose, total=n_rows, unit="row") as bar:
            for begin in range(0, n_rows, _ROWS_PER_CALL):
                end = min(n_rows, begin + _ROWS_PER_CALL)
                yield begin, end
                bar.update(end - begin)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _check_firing(n_winners: int | None, threshold: float | None) -> tuple[int, float]:
    """The core's number of winners, and its share of the cue: 0 for none."""
    if threshold is None:
        return 1 if n_winners is None else check_int("n_winners", n_winners), 0.0
    if n_winners is not None:
        raise ValueError(
            "n_winners and threshold must not both be given, "
            f"got n_winners={n_winners!r} and threshold={threshold!r}"
        )
    share = check_real("threshold", threshold, above=0, at_most=1)
    return 1, max(share, 2.0**-32)  # one link of any cue; the core reads a subnormal as 0


def _check_patterns(X: MatrixLike, name: str) -> Any:
    X = check_rows(X, name)
    check_values(X, name, 0, "be binary: 0 and 1")
    return X
