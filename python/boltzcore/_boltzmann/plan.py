"""What a fit will do: its checked arguments, and all that follows from them and the data."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._checks import check_int, check_real
from .._data.weights import check_sample_weight
from .._memory import check_memory
from .._runtime import resolve_threads
from .._warnings import warn
from . import phases
from .sites import Sites, States

LEAST_EPOCH_UPDATES = 50
# A Boltzmann machine takes fewer rows than this as patterns to store, rather than as a sample.
FEW_PATTERNS, ROWS_FOR_PATTERNS = 32, 10_000
PATTERN_DECAY = 1e-4  # what "auto" gives them, and a machine with hidden units
# A fit matches the statistics as well as its own rows can tell, within these numbers of rows.
FEWEST_MATCHED_ROWS, MOST_MATCHED_ROWS = 300, 20_000
FEW_ROWS = 100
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
    weights: np.ndarray  # all above zero
    n_effective: float  # the independent rows that these are worth
    are_patterns: bool
    means: np.ndarray  # of all the units, never 0 or 1
    unseen: np.ndarray  # what `means` has beyond those of the rows
    decay: float = 0.0  # chosen once the fit has begun

    @property
    def n_matched(self) -> float:
        """The number of rows whose standard errors are the unit of a mismatch."""
        return float(np.clip(self.weights.sum(), FEWEST_MATCHED_ROWS, MOST_MATCHED_ROWS))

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


def make_plan(arguments: Arguments, sites: Sites, rows: Any, sample_weight: Any) -> Plan:
    """Refuses what cannot be trained, and changes nothing."""
    if arguments.algorithm == "exact":
        phases.check_enumerable(sites.n_sites)
    if arguments.is_by_site and sites.n_hidden:
        raise ValueError(
            f"algorithm='pseudo_likelihood' needs n_hidden=0, got n_hidden={sites.n_hidden}"
        )
    given = check_sample_weight(sample_weight, rows.shape[0])
    weights = in_rows(given, rows.shape[0])
    check_footprint(arguments, sites, rows)
    are_patterns = sites.are_binary and weights.sum() < FEW_PATTERNS
    is_few = not are_patterns and arguments.weight_decay is None and weights.sum() < FEW_ROWS
    if is_few and given is not None and not has_scale(given):
        warn(
            f"sample_weight does not count rows, so it stands for only {weights.sum():.0f} of "
            "them, and the couplings will be kept small. For a table of frequencies, pass "
            "counts, or give weight_decay"
        )
    return plan_for(arguments, sites, rows, weights, are_patterns)


def plan_for(
    arguments: Arguments, sites: Sites, rows: Any, weights: np.ndarray, are_patterns: bool = False
) -> Plan:
    if not weights.all():
        rows, weights = rows[weights > 0], weights[weights > 0]
    states = sites.states(rows)
    n_effective = ROWS_FOR_PATTERNS if are_patterns else float(weights.sum())
    seen = states.counts(weights) / weights.sum()
    seen[sites.n_units - sites.n_hidden :] = 0.5
    means = _without_zeros(sites, seen, UNSEEN_COUNT / np.clip(n_effective, FEW_ROWS, 1e7))
    unseen = (means - seen).astype(np.float32)
    return Plan(arguments, sites, rows, states, weights, n_effective, are_patterns, means, unseen)


def has_scale(weights: np.ndarray) -> bool:
    return bool(
        weights.max() == 1 or (np.all(weights == np.rint(weights)) and weights.max() < 2**53)
    )


def in_rows(weights: np.ndarray | None, n_rows: int) -> np.ndarray:
    """Weights whose sum is the number of independent rows that they are worth.

    Counts stand for repeated rows, and weights of up to 1 for parts of rows. Any others have no
    scale, and are worth as many equal ones as would give a mean of the same precision.
    """
    if weights is None:
        return np.ones(n_rows)
    if has_scale(weights):
        return weights
    shares = weights / weights.max()
    return shares * (shares.sum() / np.sum(shares**2))


def check_footprint(arguments: Arguments, sites: Sites, rows: Any) -> None:
    """A fit holds the couplings twice, two padded tables of their size and four half tables, and
    lists the active units of its rows and chains."""
    n, n_rows = sites.n_units, rows.shape[0]
    padded = n * sites.n_tiles * -(-sites.tile_size // 8) * 8
    tables = (24 if sites.are_binary else 8) * n**2 + 8 * padded + 16 * sites.n_packed
    lists = 4 * rows.size + 64 * n_rows + (40 * sites.n_sites + 100) * arguments.batch_size
    kind = "units" if sites.are_binary else f"sites with {sites.n_states} states"
    rest = f"on {n_rows} rows with batch_size={arguments.batch_size}"
    check_memory(tables + lists, f"a model of {sites.n_sites} {kind}, {rest},")


def _without_zeros(sites: Sites, means: np.ndarray, least: float) -> np.ndarray:
    """A state that was never seen is rare, and not impossible."""
    if sites.are_binary:
        return np.clip(means, least, 1 - least)
    by_site = np.maximum(means, least).reshape(sites.n_sites, -1)
    return (by_site / by_site.sum(axis=1, keepdims=True)).ravel()
