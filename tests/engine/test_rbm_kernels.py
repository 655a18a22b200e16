"""The deterministic kernels against the oracle, on awkward sizes."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import softmax

import boltzcore as bc
from rbm_oracle import class_scores, joint_oracle, random_oracle
from stats import assert_mean

KINDS = ["bernoulli", "gaussian", "softmax", "missing"]
SIZES = [(7, 1), (7, 7), (33, 33), (65, 65), (97, 9), (12, 257), (2051, 17)]


def case(kind, n_visible, n_hidden, n_rows):
    oracle = random_oracle(kind, n_visible, n_hidden, (n_visible + n_hidden) ** -0.5)
    rng = np.random.default_rng(1)
    H = (rng.random((n_rows, n_hidden)) < 0.3).astype(float)
    return oracle, oracle.draw(H, rng).astype(np.float32).astype(float), H


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize(("n_visible", "n_hidden"), SIZES)
@pytest.mark.parametrize("kind", KINDS)
def test_conditionals_and_energies(kind, n_visible, n_hidden, n_threads):
    oracle, V, H = case(kind, n_visible, n_hidden, 257)
    model = oracle.model(n_threads=n_threads)
    for X in (V, sp.csr_array(V)):
        assert_allclose(model.transform(X), oracle.hidden(V), atol=2e-5)
        assert_allclose(model.free_energy(X), oracle.free_energy(V), rtol=2e-5, atol=1e-4)
        assert_allclose(model.energy(X, H), oracle.energy(V, H), rtol=2e-5, atol=1e-4)
    if kind != "missing":
        assert_allclose(model.inverse_transform(H), oracle.means(H), atol=1e-4)
        assert_allclose(model.reconstruct(V), oracle.means(oracle.hidden(V)), atol=1e-4)


@pytest.mark.parametrize("density", [0.05, 1.0])
@pytest.mark.parametrize("n_visible", [1, 97, 2051])
def test_grey_values(n_visible, density):
    oracle = random_oracle("bernoulli", n_visible, 70, n_visible**-0.5)
    V = sp.random_array((130, n_visible), density=density, random_state=0).toarray()
    assert_allclose(oracle.model().transform(V), oracle.hidden(V), atol=2e-5)
    assert_allclose(oracle.model().free_energy(V), oracle.free_energy(V), rtol=2e-5, atol=1e-4)


@pytest.mark.parametrize(("n_visible", "n_hidden"), SIZES[:-1])
@pytest.mark.parametrize("kind", KINDS)
def test_exact_pseudo_likelihood(kind, n_visible, n_hidden):
    oracle, V, _ = case(kind, n_visible, n_hidden, 2)
    expected = [oracle.pseudo_likelihood(v) for v in V]
    assert_allclose(oracle.model().pseudo_likelihood(V, exact=True), expected, rtol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_one_site_scores_average_to_the_pseudo_likelihood(kind):
    oracle, V, _ = case(kind, 12, 5, 1)
    scores = oracle.model(random_state=0).score_samples(np.repeat(V, 5000, axis=0))
    assert_mean(scores, oracle.pseudo_likelihood(V[0]), rounding=1e-4)


def test_the_sampled_pseudo_likelihood_is_near_the_exact_one():
    frequencies = 0.3 / np.arange(1, 8001) ** 0.6
    X = sp.csr_array(np.random.default_rng(0).random((500, 8000)) < frequencies)
    model = bc.BernoulliRBM(16, n_iter=2, random_state=0).fit(X)
    exact = model.pseudo_likelihood(X[:50], exact=True)
    assert_allclose(model.pseudo_likelihood(X[:50]), exact, rtol=0.01)
    assert model.score(X[:50]) == model.pseudo_likelihood(X[:50]).mean()


@pytest.mark.parametrize(("n_hidden", "units_per_class"), [(1, 1), (33, 1), (257, 1), (9, 3)])
def test_class_posteriors(n_hidden, units_per_class):
    rng = np.random.default_rng(0)
    X, y = rng.random((300, 21)) < 0.3, np.arange(300) % 3
    model = bc.RBMClassifier(
        n_hidden, objective="generative", units_per_class=units_per_class, n_iter=1, random_state=0
    ).fit(X, y)
    weights = model._rbm.network.labels.weights[:, :n_hidden]
    weights += rng.normal(0, n_hidden**-0.5, weights.shape)
    posterior = softmax(class_scores(model, X), axis=1)
    assert_allclose(model.predict_proba(X), posterior, atol=2e-5)

    joint, patterns = joint_oracle(model)
    given = [joint.hidden(np.hstack([X, np.tile(units, (300, 1))])) for units in patterns]
    assert_allclose(model.transform(X), np.einsum("ny,ynh->nh", posterior, given), atol=2e-5)

    unlabelled = joint.hidden(np.hstack([X, np.zeros((300, patterns.shape[1]))]))
    means = joint.means(unlabelled)[:, 21:]
    votes = (means / (1 - means) if units_per_class == 1 else means) @ patterns.T
    model.set_params(prediction="mean_field")
    assert_allclose(model.predict_proba(X), votes / votes.sum(axis=1, keepdims=True), atol=2e-5)


def test_the_extension_has_the_vector_width_of_its_instruction_set():
    assert (
        bc._core.system.vector_bits
        == {"baseline": 128, "avx2": 256, "avx512": 512}[bc._core.instruction_set]
    )
