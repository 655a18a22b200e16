"""Ordinary inputs that break other libraries."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits
from sklearn.metrics import root_mean_squared_error

import boltzcore as bc
from stats import assert_mean

PIXELS = load_digits().data * 255 / 16
BITS = PIXELS > 127


def test_very_sparse_rows_get_different_features():
    X = sp.random_array((1000, 20_000), density=0.0005, random_state=0).astype(bool)
    model = bc.BernoulliRBM(100, learning_rate=0.05, batch_size=10, n_iter=50, random_state=0)
    H = model.fit_transform(X)
    assert len(np.unique(H, axis=0)) > 990
    assert H.mean() < 0.9


def test_partial_fit_makes_a_pass_of_mini_batches():
    X = np.resize(BITS, (5000, 64))
    settings = {"n_components": 20, "batch_size": 10, "random_state": 0}
    model = bc.BernoulliRBM(**settings)
    assert model.partial_fit(X) is model
    assert np.array_equal(
        model.components_, bc.BernoulliRBM(n_iter=1, **settings).fit(X).components_
    )
    assert model.score(X) > bc.BernoulliRBM(n_iter=0, **settings).fit(X).score(X) + 2


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_rows", [3, 13])
def test_a_short_batch_does_not_bias_the_gradient(n_rows, container):
    def step(seed):  # every row is the model's mean, so the true gradient is zero
        model = bc.BernoulliRBM.from_parameters(
            np.zeros((2, 4)),
            np.zeros(4),
            np.zeros(2),
            learning_rate=0.01,
            batch_size=10,
            random_state=seed,
        )
        return model.partial_fit(container(np.full((n_rows, 4), 0.5))).intercept_visible_

    assert_mean([step(seed) for seed in range(100)], 0)
    X = container(BITS[:n_rows])
    before, after = (bc.BernoulliRBM(8, batch_size=10, n_iter=n, random_state=0) for n in (0, 200))
    assert after.fit(X).score(X) > before.fit(X).score(X)


@pytest.mark.parametrize("container", [sp.csr_array, sp.csr_matrix, sp.coo_array, sp.csc_matrix])
def test_verbose_sparse_input_gives_the_dense_model(container, capsys):
    dense = bc.BernoulliRBM(8, n_iter=2, random_state=0).fit(BITS)
    assert capsys.readouterr().err == ""
    sparse = bc.BernoulliRBM(8, n_iter=2, random_state=0, verbose=1).fit(container(BITS))
    assert "rows/s" in capsys.readouterr().err
    assert np.array_equal(sparse.components_, dense.components_)


def test_float32_stays_float32():
    X = BITS.astype(np.float32)
    model = bc.BernoulliRBM(8).partial_fit(X)
    assert model.components_.dtype == model.transform(X).dtype == np.float32


def test_gibbs_gives_fresh_samples_and_a_refit_repeats_them():
    model = bc.BernoulliRBM(8, n_iter=1, random_state=0).fit(BITS)
    first, second = model.gibbs(BITS), model.gibbs(BITS)
    assert not np.array_equal(first, second)
    model.fit(BITS)
    assert np.array_equal(model.gibbs(BITS), first)
    assert np.array_equal(model.gibbs(BITS), second)


def test_scores_of_values_in_the_thousands():
    model = bc.BernoulliRBM(8, n_iter=3, random_state=0).fit(BITS)
    with pytest.warns(UserWarning, match=r"from 0 to 5000.*\[0, 1\]"):
        assert np.isfinite(model.score_samples(BITS * 5000)).all()


def test_gaussian_units_on_raw_pixels_with_constant_columns():
    assert (PIXELS.std(axis=0) == 0).any()
    model = bc.GaussianRBM(64, n_iter=60, random_state=0).fit(PIXELS)
    error = np.mean((model.reconstruct(PIXELS) - PIXELS) ** 2)
    assert error < 0.3 * PIXELS.var(axis=0).mean()
    assert model.history_["reconstruction_error"][-1] == pytest.approx(error, rel=0.25)
    assert np.all(model.variance_ > 0)


@pytest.mark.parametrize("model", [bc.BernoulliRBM, bc.GaussianRBM, bc.RBMClassifier, bc.DBN])
def test_overflow_names_the_epoch_and_the_rate(model):
    y = np.arange(len(BITS)) % 2
    fitted = model(n_iter=1, random_state=0).fit(BITS[:200], y[:200])
    before = fitted.transform(BITS)
    with pytest.raises(ValueError, match=r"epoch 1 at a learning rate of 1e\+30"):
        fitted.set_params(learning_rate=1e30, warm_start=True).fit(BITS, y)
    assert np.array_equal(fitted.transform(BITS), before)


@pytest.mark.parametrize("sizes", [(1,), (1, 5), (5, 1)])
def test_a_layer_of_one_unit(sizes):
    model = bc.DBN(sizes, n_iter=10, random_state=0).fit(BITS)
    assert model.transform(BITS).shape == (len(BITS), sizes[-1])
    assert model.layers_[0].transform(BITS).std() > 0.05
    assert model.sample(3, n_sweeps=5).shape == (3, 64)


@pytest.mark.parametrize("name", [lambda k: f"id {k}", lambda k: k * 10**12 + 7])
def test_half_stars_with_any_ids(name):
    rng = np.random.default_rng(0)
    pairs = rng.integers(0, 40, (800, 2))
    X, y = [[name(u), name(i)] for u, i in pairs.tolist()], 0.5 + pairs[:, 1] % 10 / 2
    tracemalloc.start()
    model = bc.RBMRecommender(20, random_state=0).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
    assert root_mean_squared_error(y, model.predict(X)) < y.std() / 2
    assert set(model.recommend(name(0), 3).tolist()) <= {item for _, item in X}


def test_the_recommender_beats_item_means(data_home):
    X, y = bc.datasets.load_movielens(data_home / "ml-latest-small")
    is_test = np.arange(len(y)) % 10 == 9
    items = np.unique(X[:, 1], return_inverse=True)[1]
    counts = np.bincount(items, ~is_test)
    means = (np.bincount(items, y * ~is_test) + y[~is_test].mean()) / (counts + 1)
    model = bc.RBMRecommender(random_state=0).fit(X[~is_test], y[~is_test])
    error = root_mean_squared_error(y[is_test], model.predict(X[is_test]))
    assert error < root_mean_squared_error(y[is_test], means[items[is_test]])
