"""How much the rows can tell about the couplings: the weight decay, and when a fit has matched.

A coupling's statistic has a variance ``h`` of about the product of its units' variances. Under a
decay ``d``, the rows determine the share ``h / (h + d)`` of it, and the prior the rest.
"""

import numpy as np

from .plan import Plan

FIRST_PRECISION = 10.0  # of the prior on each coupling
MOST_FACTOR = 2.0  # by which one epoch may change the decay
N_LEVELS = 64


def first_decay(plan: Plan) -> float:
    if plan.arguments.weight_decay is not None:
        return plan.arguments.weight_decay
    return (1 if plan.are_patterns else FIRST_PRECISION) / plan.n_effective


def next_decay(plan: Plan, couplings: np.ndarray, decay: float) -> float:
    """MacKay's step towards the Gaussian prior under which the rows are likeliest: its variance is
    the couplings' sum of squares over the number of them that the rows determine."""
    if plan.arguments.weight_decay is not None or plan.are_patterns:
        return decay
    n = plan.sites.n_units - plan.sites.n_hidden
    visible = couplings[:n, :n]
    squares = np.einsum("uv,uv->u", visible, visible).sum(dtype=float) / 2
    wanted = n_determined(plan, decay) / (plan.n_effective * squares) if squares else decay
    return float(min(1.0, np.clip(wanted, decay / MOST_FACTOR, decay * MOST_FACTOR)))


def n_determined(plan: Plan, decay: float) -> float:
    """Of the couplings between visible sites. Units of nearly the same variance count together."""
    n_sites = plan.sites.n_visible
    variances = plan.variances[: plan.sites.n_units - plan.sites.n_hidden]
    if not plan.sites.are_binary:  # a site's units sum to 1, so one direction of them never varies
        means = plan.means.reshape(n_sites, -1)
        covariances = means[:, None] * (np.eye(means.shape[1]) - means[..., None])
        variances = np.maximum(np.linalg.eigvalsh(covariances).ravel(), 1e-12)
    counts, edges = np.histogram(np.log(variances), N_LEVELS)
    levels = np.exp((edges[1:] + edges[:-1]) / 2)
    h = np.outer(levels, levels)
    return float(counts @ (h / (h + decay)) @ counts * (1 - 1 / n_sites) / 2)


def mismatch(plan: Plan, first: np.ndarray, second: np.ndarray, decay: float) -> float:
    """How far the model's statistics are from the data's, beyond what the decay asks for, in
    standard errors of the data's.

    The gradient is that gap. The product of two epochs' mean gradients leaves out their noise.
    """
    sites, size = plan.sites, plan.sites.tile_size
    tiles = np.pad(plan.variances, (0, sites.n_tiles * size - sites.n_units)).reshape(-1, size)
    total, end = 0.0, 0
    for i, own in enumerate(tiles):
        h = (own[:, None] * tiles[: i + 1, None]).ravel()
        begin, end = end, end + len(h)
        total += np.sum(first[begin:end] * second[begin:end] / (h + decay + 1e-14))
    total += np.sum(first[end:] * second[end:] / plan.variances)
    n_statistics = n_determined(plan, decay) + sites.n_units * (1 + sites.n_hidden)
    return float(np.sqrt(max(0, total) * plan.n_effective / n_statistics))
