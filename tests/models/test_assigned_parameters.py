"""Reading and assigning parameters, as code written for scikit-learn's BernoulliRBM does."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.exceptions import NotFittedError

import boltzcore as bc
import every_model as every

NAMES = "components_", "intercept_visible_", "intercept_hidden_"
X = every.X


def parameters(model):
    return {name: getattr(model, name) for name in NAMES}


@pytest.mark.parametrize("attribute", NAMES)
@pytest.mark.parametrize("name", ["bernoulli", "gaussian", "softmax", "classifier"])
def test_parameters_that_were_read_survive_an_assignment(name, attribute):
    model = every.fitted(name)
    before, saved = model.transform(X), getattr(model, attribute)
    others = {key: x.copy() for key, x in parameters(model).items() if key != attribute}
    setattr(model, attribute, np.zeros_like(saved))
    assert_allclose(getattr(model, attribute), 0, atol=1e-6)
    for key, expected in others.items():
        assert_allclose(getattr(model, key), expected, atol=1e-5)
    setattr(model, attribute, saved)
    assert np.any(saved)
    assert_allclose(model.transform(X), before, atol=1e-5)


def test_an_edit_in_place_reaches_the_model():
    model = every.fitted("bernoulli")
    weights = model.components_
    model.intercept_hidden_ = np.zeros(5)
    model.components_ *= 2
    weights[...] = 0
    model.intercept_hidden_ += 1
    assert_allclose(model.transform(X), expit(1), rtol=1e-6)


def test_gibbs_takes_its_rows_under_either_name():
    model = every.fitted("bernoulli")
    assert_array_equal(model.gibbs(v=X, random_state=0), model.gibbs(X=X, random_state=0))
    for rows in ({}, {"X": X, "v": X}):
        with pytest.raises(TypeError, match=r"BernoulliRBM\.gibbs\(\) takes the rows once"):
            model.gibbs(**rows)


@pytest.mark.parametrize("order", list(itertools.permutations(NAMES)))
@pytest.mark.parametrize("name", ["bernoulli", "softmax"])
def test_an_unfitted_model_takes_them_in_any_order(name, order):
    source, model = every.fitted(name), every.unfitted(name)
    for attribute in order:
        setattr(model, attribute, getattr(source, attribute))
        model = pickle.loads(pickle.dumps(model))
        assert_array_equal(getattr(model, attribute), getattr(source, attribute))
    assert_array_equal(model.free_energy(X), source.free_energy(X))


def test_a_bias_alone_does_not_fit_a_model_and_a_fit_replaces_it():
    model = every.unfitted("bernoulli")
    model.intercept_hidden_ = np.ones(2)
    with pytest.raises(NotFittedError):
        model.transform(X)
    assert every.state(model.fit(X)) == every.state(every.fitted("bernoulli"))


@pytest.mark.parametrize("order", list(itertools.permutations(NAMES[::2])))
@pytest.mark.parametrize("name", ["bernoulli", "gaussian", "softmax"])
def test_hidden_units_can_be_pruned(name, order):
    model, kept = every.fitted(name), [0, 3, 4]
    expected = model.transform(X)[:, kept]
    setattr(model, order[0], getattr(model, order[0])[kept])
    with pytest.raises(ValueError, match=r"do not fit together: components_ \([35], 16\)"):
        model.transform(X)
    setattr(model, order[1], getattr(model, order[1])[kept])
    assert_allclose(model.transform(X), expected, atol=1e-5)
    assert len(model.get_feature_names_out()) == 3
    assert model.set_params(n_components=3).partial_fit(X).h_samples_.shape == (8, 3)


def test_a_fit_does_not_go_on_without_the_model_that_its_callback_replaced():
    def prune(model, epoch):
        model.components_, model.intercept_hidden_ = model.components_[:2], np.zeros(2)

    for callback in (prune, lambda model, _: model.partial_fit(X) and None):
        with pytest.raises(RuntimeError, match="refitted or resized this BernoulliRBM"):
            every.unfitted("bernoulli").fit(X, callback=callback)
    stopped = every.unfitted("bernoulli").fit(X, callback=lambda *both: prune(*both) or True)
    assert stopped.transform(X).shape == (30, 2)


def test_features_can_be_dropped():
    model = every.fitted("bernoulli")
    expected = model.transform(X * (np.arange(16) < 9))
    model.components_ = model.components_[:, :9]
    model.intercept_visible_ = model.intercept_visible_[:9]
    assert_allclose(model.transform(X[:, :9]), expected, atol=1e-6)


def test_a_classifier_says_why_it_cannot_take_them():
    with pytest.raises(ValueError, match="cannot set components_ of this RBMClassifier: it is not"):
        bc.RBMClassifier().components_ = np.ones((2, 3))
    model = every.fitted("classifier")
    with pytest.raises(ValueError, match=r"shape must stay \(5, 16\), got \(2, 16\)"):
        model.components_ = model.components_[:2]
    assert every.state(model) == every.state(every.fitted("classifier"))


def test_the_history_and_the_count_of_epochs_are_ordinary_attributes(tmp_path):
    model = every.unfitted("bernoulli")
    model.history_, model.n_iter_ = [], 7
    assert (model.history_, model.n_iter_) == ([], 7)
    assert model.fit(X).n_iter_ == len(model.history_["seconds"]) == 4
    model.history_ = [1.0, 2.0]
    model.save(tmp_path / "model")
    assert bc.load(tmp_path / "model").history_ == [1.0, 2.0]
    del model.history_
    assert model.partial_fit(X).history_ == {}
