"""What keeps the chains up with the model. It is done after each round of a few steps."""

import numpy as np
import scipy.sparse as sp

from .._data.matrix import view
from .._engine import holes, inference, mixing, sampling
from .._engine.network import Network
from .._engine.pool import SCOUT_SHARE, Pool
from .._engine.rows import Rows
from .plan import Plan, StepSettings
from .state import Chains, FittedRBM
from .streams import POOL

FIRST_SWEEPS = 4  # of a pool


def first_pool(network: Network, plan: Plan, seed: int, *, is_new: bool) -> Pool:
    """A trained model that has none gets one by cooling, which may misjudge its modes' weights."""
    n_sweeps = FIRST_SWEEPS if is_new else 25 * FIRST_SWEEPS
    return Pool.cooled(network.unlabelled, plan.pool_size, n_sweeps, seed, plan.arguments.n_threads)


def chains_from(network: Network, rows: Rows, plan: Plan, seed: int) -> Chains:
    """Chains that are half a sweep away from rows drawn at random."""
    rng, n_threads = np.random.default_rng(seed), plan.arguments.n_threads
    means = inference.hidden_means(
        network, rows.drawn(plan.n_chains, rng).gathered(n_threads), n_threads
    )
    hidden = sp.csr_array(rng.random(means.shape) < means, dtype=np.float32)
    return Chains(sampling.sample_visible(network, view(hidden), seed, n_threads), hidden)


def keep_up(rbm: FittedRBM, plan: Plan, rows: Rows, settings: StepSettings) -> None:
    """Move the pool to the model, and choose the next round's sweeps from how far chains moved."""
    training = rbm.training
    assert training
    if training.pool:
        rng = np.random.default_rng([settings.seed, POOL, training.n_steps])
        scouts = _scouts(
            rbm.network, rows, int(SCOUT_SHARE * len(training.pool)), rng, plan.arguments.n_threads
        )
        earlier = (*training.earlier_pools, training.pool)
        training.earlier_pools = earlier[max(0, len(earlier) - settings.pool_lag) :]
        training.pool = training.pool.moved_to(
            rbm.network.unlabelled,
            scouts,
            settings.pool_sweeps,
            int(rng.integers(2**63)),
            plan.arguments.n_threads,
            plan.hazards,
        )
    if plan.most_sweeps > 1:
        n_long = min(mixing.N_CHAINS, round((1 - settings.pool_share) * plan.n_chains))
        now = training.chains.hidden[plan.n_chains - n_long : plan.n_chains]
        before = training.earlier_hidden
        if before is not None and before.shape == now.shape:
            memory = mixing.memory(before.toarray(), now.toarray())
            change = 1 if memory > mixing.STUCK else -1 if memory < 0 else 0
            training.n_sweeps = int(np.clip(settings.n_sweeps + change, 1, plan.most_sweeps))
        training.earlier_hidden = now


def _scouts(
    network: Network, rows: Rows, n: int, rng: np.random.Generator, n_threads: int
) -> sp.csr_array:
    """Some of the rows, as states of the whole visible layer."""
    if not (rows := rows.whole()):
        return sp.csr_array((0, network.unlabelled.n_features), dtype=np.float32)
    rows = rows.drawn(n, rng)
    if rows.has_unknown:
        rows = holes.completed(network, rows, int(rng.integers(2**63)), n_threads)
    features = rows.as_csr()
    if rows.classes is None:
        return features
    classes = inference.known_or_likeliest(network, rows.gathered(n_threads), n_threads)
    labels = sp.csr_array(classes[:, None] == np.arange(network.n_classes))
    copies = np.ones((1, network.labels.units.size // network.n_classes), np.float32)
    return sp.hstack([features, sp.kron(labels, copies)], "csr")
