"""The Hopfield network."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice, check_flag, check_int, check_real
from .._data.matrix import MatrixLike
from .._guard import changes, reads
from .._memory import check_memory
from .._progress import progress_bar
from .._runtime import Seed
from .._storage.saving import Saveable, loadable
from .._warnings import warn
from .engine import ORDERS, OUT_OF_SWEEPS, TWO_CYCLE, advance, energies_of
from .inputs import as_rows, check_features, check_values, dense_rows, generator
from .storage_rules import covariance, hebbian, inputs_by_batch, pseudo_inverse, separating_biases

_RULES = {"hebbian": hebbian, "covariance": covariance, "pseudo_inverse": pseudo_inverse}
_CAPACITY = {"hebbian": 0.138, "pseudo_inverse": 1.0}  # patterns a unit, where there is one figure
_ADVICE = {
    "hebbian": "Use rule='covariance' for sparse patterns, or rule='pseudo_inverse' for any that "
    "are linearly independent",
    "covariance": "Store fewer, or use rule='pseudo_inverse' for any that are linearly independent",
    "pseudo_inverse": "Store fewer",
}
# Of a pattern's rarer value. At its capacity, the Hebbian rule gets about a third of this wrong.
_TOLERATED_ERRORS = 0.1
_PATTERNS_FOLLOWED = 64
_CUES_PER_CALL = 1024


@loadable
class HopfieldNetwork(Saveable, BaseEstimator):
    """An associative memory whose patterns are minima of the energy ``-s'Ws/2 - b's``.

    Patterns and cues hold -1 and +1, or 0 and 1, where 0 stands for -1. Storing warns if the
    network, started at a pattern, moves away from it.

    Parameters
    ----------
    rule : {"hebbian", "covariance", "pseudo_inverse"}
        The first holds about 0.138 random patterns a unit, if half their bits are on. The second
        holds sparse patterns, and completes parts of them. The third keeps any linearly
        independent patterns stable, however correlated, and corrects errors up to about half a
        pattern a unit.
    n_threads : int, optional
    random_state : int, RandomState or Generator, optional
    verbose : int
        1 shows a progress bar during recall.

    Attributes
    ----------
    weights_ : float64 array of shape (n_features, n_features)
    biases_ : float64 array of shape (n_features,)
        Minus each unit's threshold, for states of -1 and +1. Zero but for the covariance rule.
    patterns_ : int8 array of shape (n_patterns, n_features)
        All that was stored, as -1 and +1.

    Examples
    --------
    >>> HopfieldNetwork().fit([[1, 1, 1, 1, 0, 0, 0, 0]]).recall([[1, 0, 1, 1, 0, 0, 0, 0]])
    array([[1, 1, 1, 1, 0, 0, 0, 0]], dtype=int8)
    """

    patterns_: np.ndarray
    _off: int  # what stood for -1 in the patterns
    _rng: np.random.Generator

    _state_keys: ClassVar = {
        "weights_": "weights_",
        "biases_": "biases_",
        "patterns_": "patterns_",
        "n_features_in_": "n_features_in_",
        "off_value": "_off",
        "generator": "_rng",
    }

    def __init__(
        self,
        rule: str = "hebbian",
        *,
        n_threads: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.rule = rule
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    @changes
    def fit(self, patterns: MatrixLike, y: None = None) -> "HopfieldNetwork":
        """Store `patterns`, of shape (n_patterns, n_features), in place of any others."""
        return self._store(patterns, reset=True)

    @changes
    def partial_fit(self, patterns: MatrixLike, y: None = None) -> "HopfieldNetwork":
        """Store `patterns` beside the others."""
        return self._store(patterns, reset=not hasattr(self, "weights_"))

    @reads
    def energy(self, states: MatrixLike) -> np.ndarray:
        """The energy of each row of `states`, shape (n, n_features)."""
        spins, _ = self._check_states(states, "states")
        return energies_of(self.weights_, self.biases_, spins)

    @reads
    def recall(
        self,
        cues: MatrixLike,
        *,
        temperature: float = 0.0,
        order: str = "random",
        return_energies: bool = False,
        n_sweeps: int = 100,
        random_state: Seed = None,
    ) -> Any:
        """Let the network settle from each cue. A vector is one cue, and gives a vector.

        Parameters
        ----------
        cues : array of shape (n_cues, n_features)
        temperature : float
            At 0 a unit takes the sign of its input, or keeps its state if that is 0. Each cue
            then stops at a fixed point or a two-cycle, and a `ConvergenceWarning` counts those
            that reach no fixed point. Above 0, each runs `n_sweeps` sweeps of Glauber dynamics.
        order : {"random", "sequential", "synchronous"}
        return_energies : bool
        n_sweeps : int
            The most sweeps that a cue may take.

        Returns
        -------
        states : int8 array in the shape and coding of `cues`
        energies : array of shape (n_cues, 1 + the most sweeps taken), if `return_energies`
            Before the first sweep and after each. A cue that has stopped keeps its last energy.
        """
        spins, off = self._check_states(cues, "cues")
        temperature = check_real("temperature", temperature, at_least=0)
        n_sweeps = check_int("n_sweeps", n_sweeps, 0)
        order = check_choice("order", order, ORDERS)
        n_records = n_sweeps + 1 if check_flag("return_energies", return_energies) else 0
        rng = self._rng if random_state is None else generator(random_state)

        n = self.n_features_in_
        batches = []
        with progress_bar("Recalling", self.verbose, total=len(spins), unit="cue") as bar:
            for batch in gen_batches(len(spins), _CUES_PER_CALL):
                records = advance(
                    self.weights_,
                    self.biases_ * n,
                    spins[batch],
                    temperature * n,
                    n_sweeps,
                    scale=n,  # in float32, Hebbian weights are then whole: ties are exact
                    dynamics="gibbs" if temperature else "descent",
                    order=order,
                    n_records=n_records,
                    rng=rng,
                    n_threads=self.n_threads,
                )
                batches.append(records)
                bar.update(len(records.endings))
        if temperature == 0:
            _warn_of_endings(np.concatenate([records.endings for records in batches]), n_sweeps)

        rows = 0 if np.ndim(cues) == 1 else slice(None)
        states = np.maximum(spins, np.int8(off))[rows]
        if not return_energies:
            return states
        energies = np.concatenate([records.energies for records in batches]) / n
        if temperature == 0:
            changes = np.flatnonzero(np.diff(energies).any(axis=0))
            energies = energies[:, : 2 + changes.max(initial=-1)]
        return states, energies[rows]

    def _store(self, patterns: MatrixLike, *, reset: bool) -> "HopfieldNetwork":
        rule = check_choice("rule", self.rule, _RULES)
        spins, off = _read_spins(patterns, "patterns", -1 if reset else self._off)
        n = spins.shape[1]
        if not reset:
            check_features(self, patterns, "patterns", n)
            spins = np.concatenate([self.patterns_, spins])
        rng = generator(self.random_state) if reset else self._rng
        n_bytes = n * (12 * n + 8 * min(n, len(spins))) + 4 * spins.size
        check_memory(n_bytes, f"a network of {n} units")
        capacity = _CAPACITY.get(rule, np.inf) * n
        if is_overfull := len(spins) > max(1, capacity):
            warn(
                f"{len(spins)} patterns exceed the capacity of {n} units under rule={rule!r}, "
                f"about {capacity:.0f}: recall will make errors. {_ADVICE[rule]}",
            )
        weights = _RULES[rule](spins)
        biases = separating_biases(weights, spins) if rule == "covariance" else np.zeros(n)
        if not is_overfull:
            _warn_of_lost_patterns(rule, weights, biases, spins, self.n_threads)
        check_features(self, patterns, "patterns", n, reset=reset)
        self.weights_, self.biases_, self.patterns_ = weights, biases, spins
        self._off, self._rng = off, rng
        return self

    def _check_states(self, states: MatrixLike, name: str) -> tuple[np.ndarray, int]:
        check_is_fitted(self)
        spins, off = _read_spins(as_rows(states), name, self._off)
        check_features(self, as_rows(states), name, spins.shape[1])
        return spins, off

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _read_spins(X: MatrixLike, name: str, usual_off: int) -> tuple[np.ndarray, int]:
    """New rows of -1 and +1, and the value that stood for -1: `usual_off` if there was none."""
    X = dense_rows(X, name)
    off = usual_off if X.min() == 1 else -1 if X.min() < 0 else 0
    check_values(X, name, off, "be binary: -1 and 1, or 0 and 1")
    return np.ascontiguousarray(np.where(X > 0, np.int8(1), np.int8(-1))), off


def _warn_of_lost_patterns(
    rule: str, weights: np.ndarray, biases: np.ndarray, patterns: np.ndarray, n_threads: int | None
) -> None:
    """Recalls the least stable patterns, as a few wrong bits may or may not set off more."""
    count, n = patterns.shape
    n_on = np.sum(patterns > 0, axis=1)
    n_rare = np.maximum(1, np.minimum(n_on, n - n_on))
    n_unstable = np.empty(count)
    for batch, inputs in inputs_by_batch(weights, patterns):
        n_unstable[batch] = np.sum((inputs + biases) * patterns[batch] < -1e-9, axis=1)
    n_moving = int(np.count_nonzero(n_unstable))
    if n_moving == 0:
        return
    worst = np.argsort(-n_unstable / n_rare, kind="stable")[: min(n_moving, _PATTERNS_FOLLOWED)]
    states = patterns[worst]
    advance(
        weights,
        biases * n,
        states,
        0.0,
        100,
        scale=n,
        dynamics="descent",
        rng=np.random.default_rng(0),  # a sequential descent draws nothing
        n_threads=n_threads,
    )
    n_wrong = np.sum(states != patterns[worst], axis=1)
    if n_lost := np.count_nonzero(n_wrong > _TOLERATED_ERRORS * n_rare[worst]):
        warn(
            f"rule={rule!r} does not hold {'at least ' * (n_moving > len(worst))}{n_lost} of the "
            f"{count} patterns: recall moves away from them even without noise. {_ADVICE[rule]}"
        )


def _warn_of_endings(endings: np.ndarray, n_sweeps: int) -> None:
    for ending, what in [
        (TWO_CYCLE, "ended in a two-cycle, which an asynchronous order cannot do"),
        (OUT_OF_SWEEPS, f"had not settled after n_sweeps={n_sweeps}"),
    ]:
        if count := np.count_nonzero(endings == ending):
            warn(f"{count} of {len(endings)} cues {what}", ConvergenceWarning)
