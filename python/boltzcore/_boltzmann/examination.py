"""Compares a fully connected model's samples with rows of data."""

from typing import Any

import numpy as np

from .._data.weights import resample
from .._diagnosis.likeness import FEWEST_ROWS, MOST_ROWS, Likeness, rows_to_compare
from .._diagnosis.report import COPIES, STUCK, WEAK, Diagnosis, Figure, report
from .._engine import mixing
from .._warnings import warn
from . import partition, sampling
from .graph import Graph
from .plan import FEW_ROWS, Plan, in_rows
from .scores import pseudo_likelihood
from .sites import Sites

REMEDY = (
    "Fit on the default settings; if this is such a fit, raise n_sweeps or n_updates. Pairs alone "
    "may not describe the data, and an RBM can learn more."
)
REMEDIES = {
    COPIES: "Fit with more rows or a higher weight_decay.",
    STUCK: sampling.STUCK_REMEDY,
    WEAK: "For samples that keep them, fit by chains with a lower weight_decay, which also "
    "learns more noise, or fit an RBM.",
}
N_RUNS, MOST_GAP = 32, 3  # of annealing in each direction
N_SCORED_ROWS = 200


def chosen_rows(rows: Any, weights: np.ndarray | None, rng: np.random.Generator) -> Any:
    """As many as a comparison needs, in random order, drawn by their weights."""
    if weights is None:
        return rows[rows_to_compare(rows, rng)]
    order, n = rng.permutation(len(weights)), in_rows(weights, len(weights)).sum()
    drawn = resample(weights[order], int(np.clip(n, FEWEST_ROWS, MOST_ROWS)), rng)
    return rows[rng.permutation(order[drawn])]


def diagnose(
    graph: Graph, rows: Any, n_samples: int, n_sweeps: int, rng: np.random.Generator
) -> Diagnosis:
    sites, drawn = graph.sites, sampling.draw(graph, n_samples, n_sweeps, rng)
    likeness, units = _compare(sites, rows, drawn.codes[:n_samples], rng)
    figures = _gain(graph, rows[:N_SCORED_ROWS], rng) | likeness.figures()
    settled = sampling.swept(graph, rows[: mixing.N_CHAINS], n_sweeps // 2 + 1, rng)
    memory = sampling.memory(sites, settled, sampling.swept(graph, settled, n_sweeps // 4 + 1, rng))
    limit = np.inf if drawn.is_weighted else mixing.limit(len(settled))  # else they need not cross
    figures["memory"] = Figure(memory, highest=limit)
    figures["drift"] = likeness.activity_ratio(likeness.activity(sites.active(settled)[:, units]))
    forward, reverse = (
        partition.anneal(graph, starts, N_RUNS, 3 * n_sweeps, rng).value for starts in (None, rows)
    )
    forward = max(forward, sampling.heaviest_state(graph, rows, rng)[1])
    figures["log_z_gap"] = Figure(forward - reverse, highest=MOST_GAP)
    return report(figures, likeness.pictures(), REMEDY, REMEDIES)


def warn_of_shrinkage(plan: Plan, chains: np.ndarray, rng: np.random.Generator) -> None:
    """One decay for all pairs may have to be high for the many that hold only noise."""
    if plan.n_effective < FEW_ROWS or plan.are_patterns:
        return
    likeness, _ = _compare(
        plan.sites, chosen_rows(plan.rows, plan.weights, rng), chains[:MOST_ROWS], rng
    )
    if (kept := likeness.strong_pairs().get("strong_pairs")) and not kept.is_sound:
        warn(
            f"This model's samples have only {kept.value:.0%} of the data's clearest covariances. "
            f"The weight_decay of {plan.decay:.2g} predicts held-out rows well and suits contacts, "
            f"but shrinks them. {REMEDIES[WEAK]}"
        )


def _compare(
    sites: Sites, rows: Any, samples: np.ndarray, rng: np.random.Generator
) -> tuple[Likeness, np.ndarray]:
    """Also gives the units that are compared."""
    units = _compared_units(sites, rows)
    own, drawn = (sites.active(codes)[:, units] for codes in (rows, samples))
    return Likeness(own, drawn.toarray(), rng, units // max(1, sites.n_states)), units


def _compared_units(sites: Sites, rows: Any) -> np.ndarray:
    """Each Potts site leaves out its commonest state, so a row's activity is its distance from the
    consensus."""
    if sites.are_binary:
        return np.arange(sites.n_visible)
    counts = sites.active(rows).sum(axis=0).reshape(sites.n_sites, -1)
    return np.flatnonzero(np.arange(sites.n_states) != counts.argmax(axis=1)[:, None])


def _gain(graph: Graph, rows: Any, rng: np.random.Generator) -> dict[str, Figure]:
    """In pseudo-likelihood over the base, where that is the model of independent sites."""
    if not graph.base.any():
        return {}
    sites = graph.sites
    codes = graph.sites.states(rows).codes()
    plain = sites.log_probabilities(np.tile(graph.base, (len(codes), 1)), codes)
    gains = pseudo_likelihood(graph, rows, rng) - plain[:, : sites.n_visible].sum(axis=1)
    return {"gain": Figure(gains.mean(), lowest=-0.05 - 3 * gains.std() / np.sqrt(len(gains)))}
