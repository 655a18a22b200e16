"""What each unit type does beyond the models that `from_parameters` makes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_expit, softmax

import boltzcore as bc
from boltzcore._data.matrix import view
from boltzcore._engine import inference
from boltzcore._engine.parameters import public_parameters
from boltzcore._engine.units import GaussianUnits
from boltzcore._models.fitted import give_parameters
from rbm_oracle import Bernoulli, joint_oracle, random_oracle
from stats import assert_distribution


@pytest.mark.parametrize("precision", [0.25, 64])
def test_gaussian_units_with_a_learned_precision_and_another_shift(precision):
    oracle, rng = random_oracle("gaussian", strength=3), np.random.default_rng(0)
    model, deviation = oracle.model(random_state=0), np.sqrt(oracle.variance)
    arrays = oracle.b + deviation, deviation * np.sqrt(precision), np.full(7, precision)
    units = GaussianUnits(7, *(x.astype(np.float32) for x in arrays), np.zeros(7))
    give_parameters(model, [units], public_parameters(model._rbm.network))
    V, H = oracle.exact_samples(30_000, rng), oracle.all_hidden()
    assert_allclose(model.inverse_transform(H), oracle.means(H), atol=1e-4)
    assert_allclose(model.log_likelihood(V[:50]), oracle.log_likelihood(V[:50]), atol=1e-3)
    expected = [oracle.pseudo_likelihood(v) for v in V[:5]]
    assert_allclose(model.pseudo_likelihood(V[:5], exact=True), expected, rtol=1e-4)
    assert_distribution(oracle.cells(model.gibbs(V)), oracle.law())


def test_a_softmax_group_wider_than_a_vector():
    bias = np.random.default_rng(0).normal(size=21)
    model = bc.SoftmaxRBM.from_parameters(np.zeros((1, 21)), bias, [0], group_sizes=21)
    assert_distribution(
        model.sample(30_000, n_sweeps=1, random_state=0).argmax(axis=1), softmax(bias)
    )
    with pytest.raises(ValueError, match="not one-hot"):
        model.transform([[np.nan] + [0] * 20])


def test_grey_values_in_energies_and_scores():
    oracle, rng = random_oracle("bernoulli"), np.random.default_rng(0)
    model, v, H = oracle.model(), rng.random((1, 7)), rng.random((1, 3))
    assert_allclose(model.energy(v, H), oracle.energy(v, H), rtol=1e-5)
    gains = oracle.free_energy(np.where(np.eye(7), 1 - v, v)) - oracle.free_energy(v)
    assert_allclose(model.pseudo_likelihood(v), log_expit(gains).sum(), rtol=1e-5)


def test_a_missing_site_is_left_out_of_a_score():
    oracle, v = random_oracle("bernoulli"), np.array([1.0, 0, 1, 1, 0, 0, np.nan])
    network = oracle.model()._rbm.network
    found = inference.pseudo_likelihood(
        network, view(v[None]), inference.site_weights(network, np.inf), 1
    )
    smaller = Bernoulli(oracle.W[:, :6], oracle.b[:6], oracle.c)
    assert_allclose(found, smaller.pseudo_likelihood(v[:6]), rtol=1e-5)


def test_a_classifiers_history_scores_the_features_given_the_label():
    rng = np.random.default_rng(0)
    X, y = (rng.random((300, 4)) < 0.4).astype(float), np.arange(300) // 100
    model = bc.RBMClassifier(5, n_iter=1, history_rows=300, random_state=0).fit(X, y)
    joint, V = joint_oracle(model)[0], np.hstack([X, np.eye(3)[y]])
    gains = [joint.free_energy(abs(V - flip)) - joint.free_energy(V) for flip in np.eye(4, 7)]
    assert_allclose(
        model.history_["pseudo_likelihood"], log_expit(gains).sum(axis=0).mean(), rtol=1e-5
    )


def test_the_reconstruction_error_of_gaussian_units_is_in_the_datas_units():
    X = np.random.default_rng(0).normal(3, [0.1, 20], (50, 2))
    model = bc.GaussianRBM(3, n_iter=1, history_rows=50, random_state=0).fit(X)
    assert_allclose(
        model.history_["reconstruction_error"], np.mean((model.reconstruct(X) - X) ** 2), rtol=1e-4
    )
