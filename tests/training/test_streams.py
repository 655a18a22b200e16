"""`partial_fit` carries a model on, and a refused call changes nothing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import boltzcore as bc
import every_model as every
from rbm_oracle import Bernoulli

X = every.X
WITH_A_GAP = X * (np.arange(16) >= 4)


@pytest.mark.parametrize("method", ["partial_fit", "fit"])
@pytest.mark.parametrize(
    ("name", "change", "rows", "message"),
    [
        ("softmax", {"algorithm": "pt"}, WITH_A_GAP, "missing groups"),
        ("softmax", {"sampler": "thinned"}, X, "needs Bernoulli units"),
        ("gaussian", {"sampler": "thinned"}, 100 * X, "needs Bernoulli units"),
        ("gaussian", {"learning_rate": 1e30}, 100 * X, "diverged"),
        ("bernoulli", {"n_chains": 2**31 - 1}, X, "needs .* GB"),
        ("classifier", {"learning_rate": 1e30}, X, "diverged"),
        ("classifier", {}, X[:, 1:], "15 features"),
    ],
)
def test_a_refused_call_changes_nothing(name, change, rows, message, method):
    model, twin = (every.fitted(name).set_params(warm_start=True, **change) for _ in "ab")
    with pytest.raises((ValueError, MemoryError), match=message):
        getattr(model, method)(*every.data(model, rows))
    assert every.state(model) == every.state(twin)
    usual = every.unfitted(name).get_params()
    for either in (model, twin):
        either.set_params(**usual).partial_fit(*every.data(model))
    assert every.state(model) == every.state(twin)


def test_good_rows_are_still_taken_after_a_chunk_with_missing_groups():
    model = bc.SoftmaxRBM(3, group_sizes=4, algorithm="pt").partial_fit(X)
    with pytest.raises(ValueError, match="missing groups"):
        model.partial_fit(WITH_A_GAP)
    assert model.partial_fit(X).n_iter_ == 2


@pytest.mark.parametrize("n_rows", [20, 300])
@pytest.mark.parametrize("settings", [{}, {"learn_variance": False}, {"momentum": 0.5}])
def test_a_new_scale_leaves_a_gaussian_model_the_same(settings, n_rows):
    rows = np.random.default_rng(0).normal([5, -1, 2], [1, 3, 0], (n_rows, 3))
    model = bc.GaussianRBM(4, n_iter=5, random_state=0, **settings).fit(rows)
    model.set_params(learning_rate=1e-30, momentum=0)

    def seen():
        found = [model.variance_, model.components_, model.intercept_visible_]
        return [*found, model.intercept_hidden_, model.transform(rows), model.log_likelihood(rows)]

    before = seen()
    for outlier in ([1000, 0, 0], [0, -50, 7]):
        model.partial_fit([outlier])
        for found, expected in zip(seen(), before, strict=True):
            assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


def test_at_the_usual_rate_one_outlier_moves_a_gaussian_model_by_one_step():
    rows = np.random.default_rng(0).normal(size=(300, 3))
    model = bc.GaussianRBM(4, random_state=0).fit(rows)
    variance, likelihood = model.variance_, model.log_likelihood(rows).mean()
    model.partial_fit([[1000, 0, 0]])
    assert_allclose(model.variance_, variance, rtol=0.11)
    assert model.log_likelihood(rows).mean() == pytest.approx(likelihood, abs=0.1)


@pytest.mark.parametrize("name", ["bernoulli", "gaussian", "softmax", "classifier"])
def test_the_count_of_epochs_carries_on(name):
    model = every.fitted(name)
    n_epochs, history = model.n_iter_, dict(model.history_)
    for _ in range(2):
        model.partial_fit(*every.data(model))
    assert model.n_iter_ == n_epochs + 2
    every.assert_identical(model.history_, history)


@pytest.mark.parametrize("change", [{}, {"n_chains": 7}, {"algorithm": "cd"}])
def test_chains_carry_on_while_a_stream_grows_past_the_batch_size(change):
    """Under weights that trap them, chains that restarted would have every unit off."""
    trap = Bernoulli(np.full((3, 8), 10.0), np.full(8, -15.0), np.full(3, -40.0))
    model = trap.model(
        learning_rate=1e-30, batch_size=300, n_sweeps=1, random_state=0, algorithm="cd"
    )
    model.partial_fit(np.ones((60, 8))).set_params(**change).partial_fit(np.ones((1, 8)))
    model.set_params(algorithm="pcd", n_chains=None)
    for n_chains in (121, 181, 241, 300, 300):
        assert_array_equal(model.partial_fit(np.zeros((60, 8))).h_samples_, np.ones((n_chains, 3)))
