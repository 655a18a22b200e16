"""What a fit will do: its checked arguments, and all that follows from them and the data."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import gen_batches

from .._checks import check_int, check_real
from .._memory import check_memory
from .._runtime import resolve_threads
from . import phases
from .sites import Sites, States

LEAST_EPOCH_UPDATES = 50
# A Boltzmann machine takes fewer rows than this as patterns to store, rather than as a sample.
FEW_PATTERNS, ROWS_FOR_PATTERNS = 32, 10_000
PATTERN_DECAY = 1e-4  # what "auto" gives them, and the couplings of hidden units
# A fit need not match statistics better than this many rows could tell, or fewer of patterns.
MOST_MATCHED_ROWS, MATCHED_PATTERNS = 20_000, 300
UNSEEN_COUNT = 0.5  # of a state that no row has


@dataclass(frozen=True)
class Arguments:
    algorithm: str  # "gibbs", "mean_field", "exact" or "pseudo_likelihood"
    n_updates: int | None  # None stands for "auto"
    learning_rate: float | None
    weight_decay: float | None
    batch_size: int
    n_sweeps: int
    anneal_from: float
    n_threads: int
    verbose: bool

    @property
    def is_by_site(self) -> bool:
        """Whether the objective takes one site at a time, and so needs no samples of the model."""
        return self.algorithm == "pseudo_likelihood"


def check_arguments(model: Any, algorithm: str, anneal_from: float = 1.0) -> Arguments:
    def unless_auto(name: str, check: Any, **limits: float) -> Any:
        value = getattr(model, name)
        if isinstance(value, str) and value == "auto":
            return None
        try:
            return check(name, value, **limits)
        except ValueError as error:
            raise ValueError(str(error).replace("must be", "must be 'auto' or", 1)) from None

    return Arguments(
        algorithm,
        unless_auto("n_updates", check_int),
        unless_auto("learning_rate", check_real, above=0, at_most=1e6),
        unless_auto("weight_decay", check_real, at_least=0, at_most=1e6),
        check_int("batch_size", model.batch_size),
        check_int("n_sweeps", model.n_sweeps),
        check_real("anneal_from", anneal_from, at_least=1),
        resolve_threads(model.n_threads),
        bool(model.verbose),
    )


@dataclass(frozen=True)
class Plan:
    arguments: Arguments
    sites: Sites
    rows: Any  # of the visible sites
    states: States  # the same, as the core holds them
    weights: np.ndarray | None  # all above zero
    n_effective: float  # the independent rows that these are worth
    are_patterns: bool
    means: np.ndarray  # of all the units, never 0 or 1
    unseen: np.ndarray  # what `means` has beyond those of the rows
    decay: float = 0.0  # chosen once the fit has begun

    @property
    def n_matched(self) -> float:
        """The number of rows whose standard errors are the unit of a mismatch."""
        return MATCHED_PATTERNS if self.are_patterns else min(self.n_effective, MOST_MATCHED_ROWS)

    @property
    def variances(self) -> np.ndarray:
        return self.means * (1 - self.means)

    @property
    def n_batches(self) -> int:
        """In one pass over the rows."""
        return math.ceil(self.rows.shape[0] / self.arguments.batch_size)

    @property
    def epoch_updates(self) -> int:
        """An epoch makes whole passes, since the noise of their batches cancels."""
        return math.ceil(LEAST_EPOCH_UPDATES / self.n_batches) * self.n_batches


def make_plan(
    arguments: Arguments,
    sites: Sites,
    rows: Any,
    weights: np.ndarray | None,
    n_effective: float | None = None,
) -> Plan:
    """Refuses what cannot be trained, and changes nothing. `n_effective` is that of a part of
    another plan's rows."""
    if arguments.algorithm == "exact":
        phases.check_enumerable(sites.n_sites)
    if arguments.is_by_site and sites.n_hidden:
        raise ValueError(
            f"algorithm='pseudo_likelihood' needs n_hidden=0, got n_hidden={sites.n_hidden}"
        )
    check_footprint(arguments, sites)
    if weights is not None and not weights.all():
        rows, weights = rows[weights > 0], weights[weights > 0]
    are_patterns = False
    if n_effective is None:
        n_effective = rows.shape[0] if weights is None else effective_rows(weights)
        if are_patterns := sites.are_binary and n_effective < FEW_PATTERNS:
            n_effective = ROWS_FOR_PATTERNS
    if weights is not None and np.all(weights == 1):
        weights = None
    seen = np.concatenate([_means(sites, rows, weights), np.full(sites.n_hidden, 0.5)])
    means = _without_zeros(sites, seen, UNSEEN_COUNT / max(n_effective, 2))
    check_memory(
        (64 + 4 * seen.sum()) * rows.shape[0], f"a list of the active units of {rows.shape[0]} rows"
    )
    return Plan(
        arguments,
        sites,
        rows,
        sites.states(rows),
        weights,
        n_effective,
        are_patterns,
        means,
        means - seen,
    )


def check_footprint(arguments: Arguments, sites: Sites) -> None:
    """A fit holds the couplings twice, two padded tables of their size, and four half tables."""
    n, size = sites.n_units, sites.tile_size
    padded = n * sites.n_tiles * -(-size // 8) * 8
    n_bytes = (20 if sites.are_binary else 8) * n**2 + 8 * padded + 16 * sites.n_packed
    kind = "units" if sites.are_binary else f"sites with {sites.n_states} states"
    check_memory(
        n_bytes + (40 * sites.n_sites + 100) * arguments.batch_size,
        f"fitting {sites.n_sites} {kind}, with batch_size={arguments.batch_size},",
    )


def effective_rows(weights: np.ndarray) -> float:
    """Counts stand for repeated rows, and weights of up to 1 for parts of rows. Any others have no
    scale, and are worth as many equal ones as would give a mean of the same precision."""
    if weights.max() == 1 or np.all(weights == np.rint(weights)):
        return float(weights.sum())
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / np.sum(shares**2))


def _means(sites: Sites, rows: Any, weights: np.ndarray | None) -> np.ndarray:
    shares = np.ones(rows.shape[0]) if weights is None else weights / weights.max()
    parts = gen_batches(len(shares), 1 + 2**20 // sites.n_sites)
    if sites.are_binary and not sp.issparse(rows):
        return sum(np.einsum("r,ru->u", shares[x], rows[x] > 0) for x in parts) / shares.sum()
    return sum(shares[x] @ sites.active(rows[x]) for x in parts) / shares.sum()


def _without_zeros(sites: Sites, means: np.ndarray, least: float) -> np.ndarray:
    """A state that was never seen is rare, and not impossible."""
    least = max(least, 1e-7)
    if sites.are_binary:
        return np.clip(means, least, 1 - least)
    by_site = np.maximum(means, least).reshape(sites.n_sites, -1)
    return (by_site / by_site.sum(axis=1, keepdims=True)).ravel()
