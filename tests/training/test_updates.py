"""Momentum, decay, centring and row weights, against the written rule."""

import copy
import signal
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

import boltzcore as bc
from boltzcore._data.labels import NO_CLASS
from boltzcore._engine.rows import Rows
from boltzcore._engine.units import BernoulliUnits, SoftmaxUnits
from boltzcore._models import visible
from boltzcore._training.epoch import train_steps
from rbm_oracle import STEP_ERROR, each_schedule, joint_oracle, parameters, plan_of
from stats import assert_distribution, assert_mean, binary_states, state_index

RATE, N_HIDDEN, BATCH = 0.05, 11, 6
each_rule = pytest.mark.parametrize(
    ("momentum", "decay"), [(0, 0), (0.9, 0), (0, 0.05), (0.7, 0.05)]
)


class Eager:
    """A whole network in float64, with the label units after the features, on every weight."""

    def __init__(self, model, plan):
        network, training = model._rbm.network, model._rbm.training
        self.W = np.vstack([b.weights[:, :N_HIDDEN] for b in network.blocks], dtype=float)
        self.b = np.concatenate([b.bias for b in network.blocks], dtype=float)
        self.c = network.hidden_bias[:N_HIDDEN].astype(float)
        self.velocity = [np.zeros_like(x) for x in (self.W, self.b, self.c)]
        self.path = 0  # the sum of the longest move of each step
        self.sizes, self.model = np.concatenate(plan.step_sizes), model
        self.visible_offset = np.zeros(len(self.b))
        if model.centered and not training.statistics.mostly_lacks_groups:
            self.visible_offset[: network.n_features] = training.visible_offset
        self.hidden_offset = model.centered * training.hidden_offset[:N_HIDDEN].astype(float)

    def hidden(self, V):
        return expit(V @ self.W + self.c)

    def step(self, V, weights, hidden_mean, mean_weight=1):
        """Climbs the sum of `weights` times minus the free energy of the rows V."""
        m, offset, H = self.visible_offset, self.hidden_offset, self.hidden(V)
        dW = self.sizes[:, None] * ((V - m).T * weights @ (H - offset))
        db = self.sizes * (weights @ V) - dW @ offset
        dW -= self.model.weight_decay * self.W
        dc = weights @ H - m @ dW
        for position, v, d in zip(
            (self.W, self.b, self.c), self.velocity, (dW, db, dc), strict=True
        ):
            v[...] = self.model.momentum * v + RATE * d
            position += v
        self.path += max(np.abs(v).max() for v in self.velocity)
        offset += self.model.centered * 0.01 * (hidden_mean - mean_weight * offset)

    def distance_to(self, model):
        other = Eager(model, plan_of(model))
        pairs = zip((self.W, self.b, self.c), (other.W, other.b, other.c), strict=True)
        return max(np.abs(a - b).max() for a, b in pairs)


def started(model, X, y, **settings):
    model.set_params(learning_rate=RATE, batch_size=BATCH, n_iter=0, random_state=0, **settings)
    model.set_params(n_sweeps=1)
    model.fit(X, y).components_ = np.random.default_rng(0).normal(0, 0.3, (N_HIDDEN, X.shape[1]))
    return model, plan_of(model)


@each_schedule
@each_rule
@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize(
    ("algorithm", "share_present", "is_weighted"),
    [("pcd", 1, False), ("pcd", 1, True), ("cd", 1, True), ("cd", 0.15, False)],
)
def test_softmax_units(algorithm, share_present, is_weighted, centered, momentum, decay, calls):
    rng = np.random.default_rng(0)
    shape = 10 * BATCH, 12
    X = np.eye(5)[rng.choice(5, shape, p=[0.6, 0.2, 0.1, 0.07, 0.03])]
    X = (X * (rng.random((*shape, 1)) < share_present)).reshape(len(X), -1)
    row_weights = rng.choice([0, 0.5, 2.5], len(X)) if is_weighted else np.ones(len(X))
    rows = replace(Rows.of(X), weights=row_weights.astype(np.float32) if is_weighted else None)
    model = bc.SoftmaxRBM(N_HIDDEN, group_sizes=5, algorithm=algorithm, centered=centered)
    start, plan = started(model, X, None, momentum=momentum, weight_decay=decay)
    eager = Eager(start, plan)
    for batch, model in calls(start, rows):
        dreams, w = model._rbm.training.chains.visible.toarray(), row_weights[batch]
        dream_weights = w if algorithm == "cd" else np.full(BATCH, w.mean())
        weights = np.append(w, -dream_weights) / BATCH
        eager.step(
            np.vstack([X[batch], dreams]), weights, w @ eager.hidden(X[batch]) / BATCH, w.mean()
        )
    assert eager.distance_to(model) < STEP_ERROR * eager.path


@each_schedule
@each_rule
@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize(
    ("objective", "units_per_class", "is_ragged", "value"),
    [
        ("discriminative", 1, False, 1),
        ("discriminative", 1, True, 2),
        ("hybrid", 1, False, 1),
        ("hybrid", 1, True, 1),
        ("generative", 2, False, 1),
    ],
)
@pytest.mark.filterwarnings("ignore:X has values")
def test_label_units(
    objective, units_per_class, is_ragged, value, centered, momentum, decay, calls
):
    """Ragged rows have weights, and some have no label. Nothing is rounded for a value of 2."""
    rng = np.random.default_rng(0)
    X, y = value * (rng.random((8 * BATCH, 30)) < 0.1), rng.choice(2, 8 * BATCH, p=[0.7, 0.3])
    model = bc.RBMClassifier(N_HIDDEN, objective=objective, units_per_class=units_per_class)
    model.set_params(generative_weight=0.5, n_chains=1, centered=centered)
    start, plan = started(model, X, y, momentum=momentum, weight_decay=decay)
    row_weights = rng.choice([0.5, 1.5], len(X)) if is_ragged else np.ones(len(X))
    y = np.where(is_ragged & (rng.random(len(y)) < 0.4), NO_CLASS, y)
    rows = replace(Rows.of(X), classes=y.astype(np.int32), weights=row_weights.astype(np.float32))
    eager, settings = Eager(start, plan), plan.step_settings(0)
    patterns = np.repeat(np.eye(2), units_per_class, axis=1)
    possible = patterns if units_per_class == 1 else binary_states(4)

    def after_step(eager, batch, dream):
        eager, w = copy.deepcopy(eager), row_weights[batch, None] / BATCH
        V = np.hstack([np.repeat(X[batch], 2, axis=0), np.tile(patterns, (BATCH, 1))])
        scores = V @ eager.b + np.logaddexp(0, V @ eager.W + eager.c).sum(axis=1)
        posterior = softmax(scores.reshape(BATCH, 2), axis=1)
        target = np.where(y[batch, None] == NO_CLASS, posterior, np.eye(2)[y[batch]])
        weights = w * (
            settings.generative * target + settings.discriminative * (target - posterior)
        )
        weights = np.append(weights, -settings.generative * w.sum())
        eager.step(np.vstack([V, dream]), weights, (w * target).ravel() @ eager.hidden(V), w.sum())
        return eager

    for batch, model in calls(start, rows):
        # The chain's features are kept, and its label is whichever explains the step.
        (features,) = model._rbm.training.chains.visible.toarray()
        options = (after_step(eager, batch, np.append(features, label)) for label in possible)
        eager = min(options, key=lambda option: option.distance_to(model))
    assert eager.distance_to(model) < (STEP_ERROR * eager.path if value == 1 else 5e-5)


@pytest.mark.parametrize(
    ("model", "units"),
    [
        (bc.BernoulliRBM(sampler="thinned"), None),
        (bc.BernoulliRBM(algorithm="pt", n_temperatures=3), None),
        (bc.SoftmaxRBM(group_sizes=10), None),
        (bc.BernoulliRBM(), [BernoulliUnits(20), SoftmaxUnits.of_size(40, 10)]),
    ],
    ids=["thinned", "tempered", "softmax", "mixed"],
)
def test_chains_see_what_is_pending_as_if_it_were_written(model, units, monkeypatch):
    """A call writes the drift and the idle steps out at its end. Large ones change the samples."""
    if units:
        monkeypatch.setattr(visible, "units_of", lambda *_: units)
    rng = np.random.default_rng(0)
    X = np.eye(10)[rng.integers(10, size=(120, 6))].reshape(120, -1)
    model.set_params(n_components=N_HIDDEN, learning_rate=0.3, momentum=0.7, weight_decay=0.05)
    stepwise = model.set_params(batch_size=BATCH, n_iter=1, random_state=0).fit(X)
    stepwise.components_ = rng.normal(
        0.5, 1, (N_HIDDEN, 60)
    )  # far from the data, so steps are long
    stepwise.set_params(n_chains=2000, n_sweeps=1).partial_fit(X[:BATCH])
    at_once, plan, rows = copy.deepcopy(stepwise), plan_of(stepwise), Rows.of(X)
    for part in (slice(-BATCH), slice(-BATCH, None)):
        train_steps(stepwise._rbm, plan, rows.subset(part), plan.step_settings(0), 0)
    train_steps(at_once._rbm, plan, rows, plan.step_settings(0), 0)
    # The last step has the same draws. Its inputs differ by under a quantum for each hidden unit,
    # and the chance that this changes a draw is at most a quarter of that.
    first, second = (x._rbm.training.chains.visible for x in (at_once, stepwise))
    assert (first != second).mean() < N_HIDDEN * 2**-9 / 4


def test_ctrl_c_writes_what_is_pending():
    X = sp.csr_array((10**6, 2000), dtype=bool)
    model = bc.BernoulliRBM(8, learning_rate=0.01, weight_decay=0.01, batch_size=1, n_sweeps=10)
    model.set_params(n_iter=0, centered=False, random_state=0).fit(X)
    before, plan = model.components_.copy(), plan_of(model)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
    with pytest.raises(KeyboardInterrupt):
        train_steps(model._rbm, plan, Rows.of(X), plan.step_settings(0), 0)
    signal.signal(signal.SIGVTALRM, previous)
    assert np.median(model.components_ / before) < 1  # of units that no step has touched


@pytest.mark.parametrize("noise", [0.01, 1, 10])
def test_a_variance_step_holds_the_means_whatever_the_centring_and_stays_in_bounds(noise):
    rng = np.random.default_rng(0)
    model = bc.GaussianRBM(3, n_iter=20, learn_variance=False, random_state=0)
    model.fit(rng.normal(size=(100, 1)) + rng.normal(size=(100, 4)))
    X = model.intercept_visible_ + noise * rng.normal(size=(100, 4))

    def after(n_steps, rate, centered):
        twin = copy.deepcopy(model).set_params(centered=centered)
        plan = plan_of(twin)
        settings = replace(plan.step_settings(0), learning_rate=0, variance_rate=rate)
        train_steps(twin._rbm, plan, Rows.of(np.tile(X, (n_steps, 1))), settings, 0)
        return twin

    plain, centred = (after(1, 0.001, centered) for centered in (False, True))
    assert_allclose(*(np.log(m.variance_ / model.variance_) for m in (plain, centred)), atol=2e-6)
    settled = after(200, 1, centered=True)
    assert_allclose(settled.components_, model.components_, rtol=1e-3)
    assert_allclose(settled.intercept_visible_, model.intercept_visible_, rtol=1e-3)
    model.components_ = 0 * model.components_  # the variance must now explain all of the noise
    expected = np.clip(
        np.mean((X - model.intercept_visible_) ** 2, axis=0) / model.variance_, 0.01, 4
    )
    assert_allclose(after(400, 0.1, centered=True).variance_ / model.variance_, expected, rtol=0.3)


def test_contrastive_divergence_starts_from_a_rows_label():
    rng, x = np.random.default_rng(0), np.array([1.0, 0, 1])
    model = bc.RBMClassifier(3, objective="generative", algorithm="cd", n_iter=0, random_state=0)
    model.set_params(learning_rate=1e-30, batch_size=20_000).fit(np.eye(3), [0, 1, 1])
    for array in parameters(model):
        array[...] = rng.normal(0, 1.5, array.shape)
    law = joint_oracle(model)[0].law_after_sweep(np.append(x, [0, 1])).reshape(8, -1).sum(axis=1)
    model.partial_fit(np.tile(x, (20_000, 1)), np.ones(20_000, int))
    assert_distribution(state_index(model._rbm.training.chains.visible.toarray()), law)


def test_first_weights_have_their_deviation_and_leave_the_mean_row_at_the_first_bias():
    X = np.random.default_rng(0).random((500, 400)) < 0.5
    model = bc.BernoulliRBM(50, n_iter=0, random_state=0).fit(X)
    assert_mean(model.components_.ravel() ** 2, 0.3**2 / X.var(axis=0).sum())
    assert_allclose(model.transform(X.mean(axis=0)[None]), expit(-2), rtol=1e-4)
