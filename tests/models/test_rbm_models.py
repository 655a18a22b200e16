"""What each model learns on its defaults, and its fitting options."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import OneHotEncoder

import boltzcore as bc

digits = load_digits()
X, X_TEST, Y, Y_TEST = train_test_split(digits.data > 7, digits.target, random_state=0)


def independent_log_likelihood(train, test):
    p = (train.sum(axis=0) + 0.5) / (len(train) + 1)
    return np.log(np.where(test, p, 1 - p)).sum(axis=1).mean()


@pytest.mark.parametrize(
    "settings", [{}, {"algorithm": "cd"}, {"sampler": "thinned"}, {"momentum": (0.5, 0.9)}]
)
def test_a_fit_beats_independent_pixels(settings):
    model = bc.BernoulliRBM(12, n_iter=60, random_state=0, **settings).fit(X)
    assert model.log_likelihood(X_TEST).mean() > independent_log_likelihood(X, X_TEST) + 3


def test_centring_makes_flipped_bits_as_easy():
    def likelihood(train, test, **settings):
        model = bc.BernoulliRBM(12, n_iter=60, random_state=0, **settings)
        return model.fit(train).log_likelihood(test).mean()

    assert likelihood(~X, ~X_TEST) == pytest.approx(likelihood(X, X_TEST), abs=0.5)


@pytest.mark.parametrize(("name", "peer"), [("nltcs", -10.2), ("mushrooms", -27.1), ("dna", -98.9)])
def test_defaults_beat_scikit_learns_on_density_sets(data_home, name, peer):
    train, test = (
        np.loadtxt(data_home / "density" / f"{name}.{part}.csv.gz", delimiter=",")
        for part in ("train", "test")
    )
    assert bc.BernoulliRBM(16, random_state=0).fit(train).log_likelihood(test).mean() > peer


def test_history_and_callback():
    seen = []
    model = bc.BernoulliRBM(12, n_iter=50, random_state=0)
    model.fit(X, X_val=X_TEST[:100], callback=lambda m, epoch: seen.append(epoch) or epoch == 19)
    assert seen == list(range(20))
    assert {len(values) for values in model.history_.values()} == {model.n_iter_} == {20}
    last = {name: values[-1] for name, values in model.history_.items()}
    assert last["pseudo_likelihood"] == pytest.approx(model.score(X_TEST[:100]))
    error = np.mean((model.reconstruct(X_TEST[:100]) - X_TEST[:100]) ** 2)
    assert last["reconstruction_error"] == pytest.approx(error, rel=1e-4)


def test_schedules_take_one_step_an_epoch_and_warm_starts_carry_on():
    whole = bc.BernoulliRBM(8, n_iter=3, learning_rate=(0.5, 0.25), n_sweeps=(1, 3), random_state=0)
    parts = bc.BernoulliRBM(8, n_iter=1, warm_start=True, random_state=0)
    for model in (whole, parts):
        model.set_params(algorithm="cd")  # a pool's work depends on what is left of the fit
    for rate, n_sweeps in [(0.5, 1), (0.375, 2), (0.25, 3)]:
        parts.set_params(learning_rate=rate, n_sweeps=n_sweeps).fit(X)
    assert np.array_equal(whole.fit(X).components_, parts.components_)


def test_auto_takes_the_thinned_sampler_for_wide_sparse_data_alone():
    wide = sp.random_array((200, 5000), density=0.005, random_state=0).astype(bool)
    for data, sampler in [(wide, "thinned"), (X, "gibbs")]:
        auto, named = (
            bc.BernoulliRBM(8, n_iter=1, sampler=name, random_state=0).fit(data)
            for name in ("auto", sampler)
        )
        assert np.array_equal(auto.components_, named.components_)


def test_reconstruction_and_imputation_recover_pixels():
    model = bc.BernoulliRBM(64, random_state=0).fit(X)
    noisy = bc.datasets.flip_bits(X_TEST, 8, random_state=0)
    assert np.mean((model.reconstruct(noisy) - X_TEST) ** 2) < 0.7 * 8 / 64
    hidden = np.random.default_rng(0).random(X_TEST.shape) < 0.3
    errors = [
        np.mean((guess - X_TEST.astype(float))[hidden] ** 2)
        for guess in (model.impute(X_TEST, hidden), X.mean(axis=0))
    ]
    assert errors[0] < 0.75 * errors[1]


def test_gaussian_units_are_free_of_the_datas_units():
    data = load_wine().data
    scale = 2.0 ** np.arange(-6, 7)
    plain, scaled = (bc.GaussianRBM(8, n_iter=50, random_state=0).fit(data * s) for s in (1, scale))
    assert_allclose(scaled.variance_, plain.variance_ * scale**2, rtol=1e-5)
    assert_allclose(scaled.transform(data * scale), plain.transform(data), atol=1e-5)
    independent = -np.sum(np.log(2 * np.pi * np.e * data.var(axis=0))) / 2
    assert plain.log_likelihood(data).mean() > independent + 1


def test_softmax_units_fill_in_missing_groups():
    rng = np.random.default_rng(0)
    cause = rng.integers(0, 3, 600)
    complete = OneHotEncoder().fit_transform((cause[:, None] + np.arange(8)) % 3).toarray()
    is_missing = np.repeat(rng.random((600, 8)) < 0.3, 3, axis=1)
    zeros, nans = (np.where(is_missing, gap, complete) for gap in (0, np.nan))
    first, second = (bc.SoftmaxRBM(8, group_sizes=3, n_iter=40, random_state=0) for _ in "ab")
    assert np.array_equal(first.fit(zeros).components_, second.fit(nans).components_)
    assert np.abs(first.impute(zeros) - complete)[is_missing].mean() < 0.05


@pytest.mark.parametrize(
    "model",
    [
        bc.RBMClassifier(100),
        bc.RBMClassifier(100, objective="discriminative"),
        bc.RBMClassifier(100, visible="gaussian"),
        bc.DBNClassifier((100, 100)),
        bc.DBNClassifier((100, 100), fine_tune=True),
    ],
    ids=repr,
)
def test_classifiers_come_near_logistic_regression(model):
    peer = LogisticRegression().fit(X, Y).score(X_TEST, Y_TEST)
    stderr = np.sqrt(peer * (1 - peer) / len(Y_TEST))
    assert model.set_params(random_state=0).fit(X, Y).score(X_TEST, Y_TEST) > peer - 2 * stderr


@pytest.mark.parametrize("units_per_class", [1, 3])
def test_a_generative_classifier_predicts_three_ways_and_draws_its_classes(units_per_class):
    model = bc.RBMClassifier(
        64, objective="generative", units_per_class=units_per_class, n_iter=100
    )
    model.set_params(random_state=0).fit(X, Y)
    for prediction in ("free_energy", "mean_field", "gibbs"):
        assert model.set_params(prediction=prediction).score(X_TEST, Y_TEST) > 0.7
    wanted = np.arange(100) % 10
    judge = LogisticRegression().fit(X, Y)
    assert judge.score(model.sample(100, wanted, n_sweeps=200), wanted) > 0.6


@pytest.mark.parametrize(
    "labels", [["b", "a"], [True, False], [2.5, -1.0], [10**12, -3], pd.Categorical(["x", "y"])]
)
def test_labels_of_any_type(labels):
    y = labels * 5 if isinstance(labels, list) else labels.take([0, 1] * 5)
    rows = np.eye(2)[[0, 1] * 5]
    predicted = bc.RBMClassifier(8, random_state=0).fit(rows, y).predict(rows).tolist()
    assert predicted == list(y)
    assert type(predicted[0]) is type(labels[0])


def test_a_classifier_learns_from_a_stream():
    model = bc.RBMClassifier(64, batch_size=20, random_state=0)
    with pytest.raises(ValueError, match="classes must list every label"):
        model.partial_fit(X, Y)
    for rows in np.array_split(np.arange(len(X)), 5) * 5:
        model.partial_fit(X[rows], Y[rows], classes=range(10))
    assert model.score(X_TEST, Y_TEST) > 0.85


@pytest.mark.parametrize("validation", [{}, {"X_val": X_TEST, "y_val": Y_TEST}])
def test_early_stopping_keeps_the_best_epoch(validation):
    model = bc.RBMClassifier(
        32, early_stopping=True, n_iter=500, n_iter_no_change=3, random_state=0
    )
    accuracies = model.fit(X, Y, **validation).history_["validation_accuracy"]
    assert model.n_iter_ == len(accuracies)
    assert accuracies[-4] == accuracies.max()
    if validation:
        assert model.score(X_TEST, Y_TEST) == accuracies.max()


def test_a_deep_net_is_its_layers_in_a_row():
    model = bc.DBN((20, 9), n_iter=5, layer_params=[{}, {"n_iter": 2}], random_state=0).fit(X)
    bottom, top = model.layers_
    assert (bottom.n_iter_, top.n_iter_, model.n_iter_) == (5, 2, 7)
    H = model.transform(X)
    assert_allclose(H, top.transform(bottom.transform(X)), atol=1e-6)
    assert_allclose(model.inverse_transform(H), bottom.inverse_transform(top.inverse_transform(H)))
    alone = top.__sklearn_clone__().fit(bottom.transform(X))
    assert_allclose(alone.components_, top.components_, atol=1e-4)


@pytest.mark.parametrize("axis", ["item", "user"])
def test_recommendations_follow_taste(axis):
    rng = np.random.default_rng(0)
    pairs = np.argwhere(rng.random((60, 60)) < 0.5)
    ratings = np.where(pairs.sum(axis=1) % 2, 1, 5)  # users like the items of their own parity
    model = bc.RBMRecommender(10, axis=axis, random_state=0).fit(pairs, ratings)
    best = model.recommend(7, 5)
    assert np.all(best % 2 == 1)
    assert not np.isin(best, pairs[pairs[:, 0] == 7, 1]).any()
    assert_allclose(model.predict([[99, 99]]), ratings.mean(), atol=0.3)
    unseen = model.predict([[99, 3], [3, 99]])
    assert np.all((unseen > 1) & (unseen < 5))
    assert len(model.recommend(99, 100)) == 60
