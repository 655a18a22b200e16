"""How far a model's means and pair statistics are from the data's.

The gradient is that gap, less what the weight decay asks for. A pair's statistic has a variance
``h`` of about the product of its units' variances, of which a decay ``d`` leaves the rows to
determine the share ``h / (h + d)``.
"""

import numpy as np

from .plan import Plan

STEPS = 4  # levels of variance, for each factor of e


def mismatch(plan: Plan, first: np.ndarray, second: np.ndarray) -> float:
    """In standard errors of the data's statistics, from the mean gradients of two runs.

    Their product leaves out the noise of each.
    """
    sites, size = plan.sites, plan.sites.tile_size
    variances = np.pad(plan.variances, (0, sites.n_tiles * size - sites.n_units))
    tiles, total, end = variances.astype(np.float32).reshape(-1, size), 0.0, 0
    for i, own in enumerate(tiles):
        h = (own[:, None] * tiles[: i + 1, None]).ravel()
        begin, end = end, end + len(h)
        total += float(np.sum(first[begin:end] * second[begin:end] / (h + (plan.decay + 1e-14))))
    total += np.sum(first[end:] * second[end:] / plan.variances)
    n_statistics = _n_determined(plan) + sites.n_units
    return float(np.sqrt(max(0, total) * plan.n_matched / n_statistics))


def _n_determined(plan: Plan) -> float:
    """Of the couplings. Units of nearly the same variance count together."""
    steps, counts = np.unique(np.rint(STEPS * np.log(plan.variances)), return_counts=True)
    levels = np.exp(steps / STEPS)
    h = np.outer(levels, levels)
    return float(counts @ (h / (h + plan.decay)) @ counts * (1 - 1 / plan.sites.n_sites) / 2)
