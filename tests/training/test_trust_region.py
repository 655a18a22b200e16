"""The automatic rate measures its steps, and a fit that goes wrong says so."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import boltzcore as bc
from boltzcore._engine.rows import Rows
from boltzcore._training.epoch import train_steps
from rbm_oracle import STEP_ERROR, flat, plan_of


def populations(n_rows, n_columns, seed=0):
    """Two groups whose columns all differ, so that one eigenvalue dwarfs the rest."""
    rng = np.random.default_rng(seed)
    means = np.random.default_rng(0).choice([0.1, 0.9], n_columns)
    means = np.where(rng.random((n_rows, 1)) < 0.5, means, 1 - means)
    return (rng.random(means.shape) < means).astype(np.float32)


@pytest.mark.parametrize("radius", [0.03, 0.3])
@pytest.mark.parametrize("model", [bc.BernoulliRBM, bc.GaussianRBM])
def test_steps_move_free_energies_apart_by_the_radius(model, radius):
    X = populations(100, 200)
    model = model(32, n_iter=0, n_sweeps=1, random_state=0).fit(X)
    plan, deviations = plan_of(model), []
    settings = replace(plan.step_settings(0), learning_rate=10, variance_rate=0, radius=radius)
    for _ in range(150):
        before = model.free_energy(X)
        train_steps(model._rbm, plan, Rows.of(X), settings, 0)
        deviations.append(np.std(model.free_energy(X) - before))
    assert radius / 1.5 < np.sqrt(np.mean(np.square(deviations[50:]))) < 1.5 * radius


def test_a_short_last_batch_takes_its_share_of_a_step():
    X = populations(100, 20)
    model = bc.BernoulliRBM(8, n_iter=5, algorithm="cd", random_state=0).fit(X)

    def step(full_step_rows):
        twin = copy.deepcopy(model)
        plan = plan_of(twin)
        settings = replace(plan.step_settings(0), radius=np.inf, full_step_rows=full_step_rows)
        train_steps(twin._rbm, replace(plan, radius=np.inf), Rows.of(X[:10]), settings, 0)
        return twin.components_ - model.components_

    assert plan_of(model).step_settings(0).full_step_rows == 100
    assert np.abs(step(1)).max() > 1e-3
    assert_allclose(step(100), step(1) / 10, atol=1e-6)


@pytest.mark.parametrize(("n_iter", "full_step_rows"), [("auto", 100), (5, 1)])
def test_so_does_that_of_a_given_rate_if_rows_are_held_out(n_iter, full_step_rows):
    model = bc.BernoulliRBM(2, learning_rate=0.1, n_iter=n_iter)
    model.fit(populations(112, 20), callback=lambda *_: True)
    assert plan_of(model).step_settings(0).full_step_rows == full_step_rows


def test_whitening_finds_the_leading_axis_and_shrinks_the_step_along_it():
    X = populations(100, 200)
    model = bc.BernoulliRBM(32, n_iter=200, n_sweeps=1, random_state=0).fit(X)
    training = model._rbm.training
    centred = model.transform(X) - training.hidden_offset
    values, vectors = np.linalg.eigh(centred.T @ centred / len(X))
    axis = training.hidden_axes[0]
    length = np.linalg.norm(axis)
    assert length == pytest.approx(values[-1], rel=0.1) and length > 1
    assert abs(axis @ vectors[:, -1]) / length > 0.99

    def step(axes):
        twin = copy.deepcopy(model)
        twin._rbm.training.hidden_axes = axes
        plan = plan_of(twin)
        train_steps(twin._rbm, plan, Rows.of(X), plan.step_settings(0), 0)
        return twin.components_ - model.components_

    plain, whitened = step(None), step(training.hidden_axes[:1].copy())
    along = np.outer(axis, axis @ plain) / length**2
    error = 2 * STEP_ERROR * np.abs(plain).max()  # each of the two steps is rounded
    assert_allclose(whitened, plain - (1 - 0.25 / length) * along, atol=error)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        bc.BernoulliRBM(64),
        bc.BernoulliRBM(64, algorithm="cd", momentum=0.9),
        bc.GaussianRBM(64),
        bc.RBMClassifier(64, objective="generative"),
        bc.RBMClassifier(64, objective="generative", visible="gaussian"),
        bc.RBMClassifier(64, visible="gaussian", generative_weight=1),
    ],
    ids=repr,
)
def test_the_automatic_rate_is_stable_on_strongly_correlated_columns(model, streams):
    X, labels = populations(500, 300), {"classes": [0, 1]} if hasattr(model, "predict") else {}
    model = copy.deepcopy(model).set_params(n_iter=20, random_state=0)
    if streams:
        for chunk in np.split(np.tile(X, (20, 1)), 100):
            model.partial_fit(chunk, chunk[:, 0], **labels)
    else:
        model.fit(X, X[:, 0])
    new = populations(100, 300, seed=1)
    # Independent columns have an error of 0.25, and the true model one of 0.09.
    assert np.mean((model.reconstruct(new) - new) ** 2) < 0.15


def test_a_given_rate_is_not_measured():
    X = populations(100, 20)
    start = bc.BernoulliRBM(8, n_iter=0, n_sweeps=1, random_state=0).fit(X)
    short, long = (
        flat(copy.deepcopy(start).set_params(learning_rate=rate).partial_fit(X)) - flat(start)
        for rate in (0.5, 50)
    )
    assert_allclose(long, 100 * short, atol=1e-3)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_score_that_collapses_warns(method):
    model = bc.BernoulliRBM(64, learning_rate=5, n_iter=1, n_sweeps=1, random_state=0)
    with pytest.warns(ConvergenceWarning, match="steps were unstable"):
        getattr(model, method)(populations(10_000, 300))
