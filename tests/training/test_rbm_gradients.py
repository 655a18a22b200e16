"""The mean update against finite differences of the exact objective."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax, logsumexp

import boltzcore as bc
from boltzcore._data.matrix import view
from boltzcore._data.weights import visit_weight
from boltzcore._engine.rows import Rows
from boltzcore._models import visible
from boltzcore._runtime import resolve_seed
from boltzcore._training.epoch import BlockOptimizer, Optimizer
from boltzcore._training.plan import StepSettings
from boltzcore._training.streams import Streams
from rbm_oracle import (
    STEP_ERROR,
    class_scores,
    each_schedule,
    finite_differences,
    flat,
    like,
    mixed,
    parameters,
    plan_of,
    random_oracle,
)
from stats import assert_mean, binary_states

RATE = 2**-6
TEXTBOOK = {"centered": False, "precondition": False, "momentum": 0, "weight_decay": 0}


def gradient(model, objective):
    return finite_differences(parameters(model), lambda: objective(model))


def stepped(model, seed, *data):
    twin = copy.deepcopy(model)
    twin._rbm.streams = Streams(resolve_seed(seed))
    return twin.partial_fit(*data)


@pytest.mark.parametrize(
    ("kind", "algorithm", "sampler"),
    [
        *[
            (k, a, "gibbs")
            for k in ("bernoulli", "gaussian", "softmax")
            for a in ("cd", "pcd", "pt")
        ],
        *[("bernoulli", algorithm, "thinned") for algorithm in ("cd", "pcd", "pt")],
        *[("missing", algorithm, "gibbs") for algorithm in ("cd", "pcd")],
    ],
)
def test_the_update_is_the_gradient_of_the_likelihood(kind, algorithm, sampler):
    oracle, rng = random_oracle(kind, strength=0.7), np.random.default_rng(0)
    X = random_oracle(kind, strength=-0.7).exact_samples(300, rng)
    parts = [(oracle, X)]
    if kind == "missing":  # half the rows are complete, and so belong to another model
        parts.append(
            (random_oracle("softmax", strength=0.7), np.tile([1, 0, 0, 0, 1, 0, 1], (300, 1)))
        )
    settings = {"learning_rate": RATE, "batch_size": 1000, "n_sweeps": 40, "n_temperatures": 3}
    settings |= {"learn_variance": False} if kind == "gaussian" else {}
    model = oracle.model(algorithm=algorithm, sampler=sampler, n_chains=200, **settings, **TEXTBOOK)
    expected = gradient(model, lambda m: np.mean([like(o, m).log_likelihood(V) for o, V in parts]))
    data = np.vstack([V for _, V in parts])
    updates = [(flat(stepped(model, seed, data)) - flat(model)) / RATE for seed in range(30)]
    assert np.abs(expected).max() > 0.2
    assert_mean(updates, expected, rounding=2e-4)


def test_variances_follow_their_gradient():
    oracle, step = random_oracle("gaussian", strength=0.7), 1e-4
    X = oracle.b + (oracle.exact_samples(300, np.random.default_rng(0)) - oracle.b) * 1.4
    model = oracle.model(learning_rate=RATE, batch_size=300, n_sweeps=40, **TEXTBOOK)

    def objective(unit, change):  # keeps the hidden input at the unit's bias
        moved = like(oracle, model)
        moved.variance[unit] *= np.exp(change)
        moved.c += oracle.W @ (oracle.b / oracle.variance - oracle.b / moved.variance)
        return moved.log_likelihood(X).mean()

    expected = [(objective(i, step) - objective(i, -step)) / (2 * step) for i in range(7)]
    updates = [np.log(stepped(model, seed, X).variance_ / model.variance_) for seed in range(30)]
    rate = plan_of(stepped(model, 0, X)).step_settings(0).variance_rate
    assert_mean(np.array(updates) / rate, expected, rounding=2e-4)


@pytest.mark.parametrize("algorithm", ["pcd", "pt", "cd"])
@pytest.mark.parametrize("weights", [[1, 1, 1], [1, 4, 0], [0.1, 0.7, 3.3]])
def test_weighted_rows_with_holes_follow_the_likelihood_of_what_is_known(
    algorithm, weights, monkeypatch
):
    oracle, rng = mixed(), np.random.default_rng(0)
    model = oracle.model(algorithm=algorithm, n_temperatures=3, missing="marginalize", **TEXTBOOK)
    model.set_params(learning_rate=RATE, batch_size=1000, n_sweeps=40, n_chains=200)
    monkeypatch.setattr(visible, "units_of", lambda *_: model._rbm.network.feature_units)
    rows = oracle.draw(rng.random((3, 3)) < 0.8, rng)
    rows[0, [1, 4]] = rows[1, 7:] = np.nan

    def value(model):
        now = like(oracle, model)
        known = [logsumexp(now.completions(v)[1]) for v in rows]
        return np.average(known, weights=weights) - now.log_partition()

    X, row_weights = np.repeat(rows, 100, axis=0), np.repeat(weights, 100)
    updates = [flat(stepped(model, seed, X, None, row_weights)) - flat(model) for seed in range(30)]
    # The step is the mean over an epoch's visits, of which a light row has one.
    visits = np.maximum(row_weights > 0, np.rint(row_weights / visit_weight(row_weights)))
    length = RATE * row_weights.sum() / visit_weight(row_weights) / visits.sum()
    expected = gradient(model, value)
    assert np.abs(expected).max() > 0.2
    assert_mean(np.array(updates) / length, expected, rounding=2e-4)


@pytest.mark.parametrize(
    ("objective", "algorithm", "n_labelled"),
    [
        ("discriminative", "pcd", 300),
        ("hybrid", "pcd", 300),
        ("hybrid", "pcd", 100),
        ("hybrid", "cd", 100),
        ("generative", "cd", 300),
        ("generative", "pt", 300),
        ("generative", "pcd", 100),
    ],
)
def test_the_classifier_follows_its_objective(objective, algorithm, n_labelled):
    rng = np.random.default_rng(0)
    X, y = rng.random((300, 4)) < 0.3, rng.choice(3, 300, p=[0.6, 0.3, 0.1])
    model = bc.RBMClassifier(3, objective=objective, generative_weight=0.5, n_iter=0, **TEXTBOOK)
    model.set_params(learning_rate=RATE, batch_size=300, n_sweeps=40, n_temperatures=3)
    for array in parameters(model.set_params(algorithm=algorithm).fit(X, y)):
        array[...] = rng.normal(0, 0.7, array.shape)
    weights = {"discriminative": (1, 0), "hybrid": (1, 0.5), "generative": (0, 1)}[objective]

    def value(model):
        scores = class_scores(model, X)
        joint = scores - logsumexp(class_scores(model, binary_states(4)))
        terms = weights[0] * log_softmax(scores, axis=1) + weights[1] * joint
        unlabelled = weights[1] * logsumexp(joint, axis=1)
        return np.where(has_label, terms[np.arange(300), y], unlabelled).mean()

    has_label = np.arange(300) < n_labelled
    data = X, np.where(has_label, y, -1)
    model.set_params(unlabeled=-1)
    updates = [(flat(stepped(model, seed, *data)) - flat(model)) / RATE for seed in range(30)]
    assert_mean(updates, gradient(model, value), rounding=2e-4)


@pytest.mark.parametrize("upward", [True, False])
def test_wake_and_sleep_follow_their_conditionals(upward):
    oracle, rng = random_oracle("bernoulli"), np.random.default_rng(0)
    V, H = rng.random((200, 7)) < 0.4, rng.random((200, 3)) < 0.4

    def value(model):
        now = like(oracle, model)
        p, on = (now.hidden(V), H) if upward else (now.means(H), V)
        return np.log(np.where(on, p, 1 - p)).sum(axis=1).mean()

    def update(seed):
        model, optimizer = oracle.model(), Optimizer([BlockOptimizer(np.ones(7, np.float32))])
        settings = StepSettings(RATE, 200, seed=seed)
        bc._core.train.train_directed(
            model._rbm.network, optimizer, settings, view(V), view(H), upward, 1
        )
        return (flat(model) - flat(oracle.model())) / RATE

    assert_mean(
        [update(seed) for seed in range(30)], gradient(oracle.model(), value), rounding=2e-4
    )


def eager_step(oracle, velocity, V, dreams, learning, rate, momentum, decay):
    """The documented rule, on every weight."""
    s, m, offset = learning
    positive, negative = oracle.hidden(V), oracle.hidden(dreams)
    dW = (positive - offset).T @ (V - m) / len(V)
    dW = s * (dW - (negative - offset).T @ (dreams - m) / len(dreams))
    db = s * (V.mean(axis=0) - dreams.mean(axis=0)) - offset @ dW
    dW -= decay * oracle.W
    dc = positive.mean(axis=0) - negative.mean(axis=0) - dW @ m
    for position, v, d in zip((oracle.W, oracle.b, oracle.c), velocity, (dW, db, dc), strict=True):
        v[...] = momentum * v + rate * d
        position += v
    return positive.mean(axis=0)


@each_schedule
@pytest.mark.parametrize(("momentum", "decay"), [(0, 0), (0.9, 0), (0, 0.05), (0.7, 0.05)])
@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize(
    ("n_features", "density", "batch_size", "sampler"),
    [
        (300, 0.01, 4, "thinned"),
        (300, 0.01, 4, "gibbs"),
        (30, 0.4, 70, "gibbs"),
        (97, 1, 4, "gibbs"),
    ],
)
def test_lazy_updates_match_eager_ones(
    n_features, density, batch_size, sampler, centered, momentum, decay, calls
):
    rng = np.random.default_rng(0)
    shape = 12 * batch_size - 1, n_features
    X = rng.random(shape) * (rng.random(shape) < density)
    lazy = bc.BernoulliRBM(70, learning_rate=0.02, batch_size=batch_size, n_iter=0, random_state=0)
    lazy.set_params(centered=centered, momentum=momentum, weight_decay=decay, sampler=sampler).fit(
        X
    )
    lazy.components_ = rng.normal(0, 0.1, (70, n_features))
    sizes, state = plan_of(lazy).step_sizes[0], lazy._rbm.training

    eager, path = like(random_oracle("bernoulli"), lazy), 0
    velocity = [np.zeros_like(x) for x in (eager.W, eager.b, eager.c)]
    offset = centered * state.hidden_offset[:70].astype(float)
    for rows, model in calls(lazy, Rows.of(X)):
        learning = sizes, centered * state.visible_offset, offset
        dreams = model._rbm.training.chains.visible.toarray()  # the oracle uses that step's chains
        mean = eager_step(eager, velocity, X[rows], dreams, learning, 0.02, momentum, decay)
        offset += centered * 0.01 * (mean - offset)
        path += np.array([np.abs(v).max() for v in velocity])

    assert_allclose(model.components_, eager.W, atol=STEP_ERROR * path[0])
    assert_allclose(model.intercept_visible_, eager.b, atol=STEP_ERROR * path.max())
    assert_allclose(model.intercept_hidden_, eager.c, atol=STEP_ERROR * path.max())
