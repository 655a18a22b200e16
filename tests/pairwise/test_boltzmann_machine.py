import numpy as np
import pytest
from scipy.special import expit

import spin_oracle as oracle
from boltzcore import BoltzmannMachine
from boltzcore._pairwise import phases
from boltzcore._pairwise.learning import Learner, Settings
from stats import assert_distribution, assert_mean, binary_states, state_index

PARITY = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
W, B = oracle.random_model(5)


def machine(weights=W, biases=B, **params):
    """Three visible units and two hidden ones."""
    model = BoltzmannMachine(2, n_updates=1, random_state=0, **params).fit(PARITY)
    model.weights_, model.biases_ = weights, biases
    return model


def visible_law():
    weights = np.exp(-oracle.energy(W, B, binary_states(5)))
    return weights.reshape(8, 4).sum(axis=1) / weights.sum()


def test_log_likelihood_matches_enumeration():
    np.testing.assert_allclose(np.exp(machine().log_likelihood(binary_states(3))), visible_law())


def test_samples_follow_the_model():
    assert_distribution(state_index(machine().sample(30_000, n_sweeps=50)), visible_law())


def test_imputation_gives_conditional_means():
    p = visible_law().reshape(2, 2, 2)
    X = np.array([[1, np.nan, 0], [0, 1, 1], [np.nan, np.nan, 1]])
    expected = X.copy()
    expected[0, 1] = p[1, 1, 0] / p[1, :, 0].sum()
    expected[2, :2] = np.array([p[1, :, 1].sum(), p[:, 1, 1].sum()]) / p[:, :, 1].sum()
    exact = machine(algorithm="exact")
    np.testing.assert_allclose(exact.impute(X), expected)
    np.testing.assert_allclose(exact.impute(np.nan_to_num(X, nan=7), np.isnan(X)), expected)
    sampled = machine().impute(np.tile(X, (100, 1)), n_sweeps=30)
    assert_mean(sampled.reshape(100, 3, 3), expected)
    assert np.isnan(X).sum() == 3


def test_mean_field_solves_its_equations():
    means = phases.mean_field(W, B[None], np.zeros((1, 5)), 200)
    np.testing.assert_allclose(means, expit(means @ W + B))
    imputed = machine(algorithm="mean_field").impute([[np.nan] * 3], n_sweeps=200)
    np.testing.assert_allclose(imputed, means[:, :3])


@pytest.mark.parametrize(("algorithm", "anneal_from"), [("exact", 1), ("gibbs", 1), ("gibbs", 3)])
def test_the_phases_differ_by_the_gradient(algorithm, anneal_from):
    i, j = np.triu_indices(5, 1)
    gradient = []
    for step in 1e-5 * np.eye(15):
        dW = np.zeros((5, 5))
        dW[i, j] = dW[j, i] = step[:10]
        up, down = machine(W + dW, B + step[10:]), machine(W - dW, B - step[10:])
        gradient.append((up.score(PARITY) - down.score(PARITY)) / 2e-5)
    differences = []
    for seed in range(100):
        settings = Settings(2, algorithm, 400, 40, anneal_from, 0, 1)
        learner = Learner(PARITY, None, settings, np.random.default_rng(seed))
        learner.weights, learner.biases = W, B
        clamped = learner.clamped_phase(learner.next_batch())
        free = learner.free_phase(clamped.means)
        d_biases = clamped.means.mean(axis=0) - free.means.mean(axis=0)
        differences.append(np.r_[(clamped.pairs - free.pairs)[i, j], d_biases])
    assert_mean(differences, gradient, rounding=1e-8)


@pytest.mark.parametrize("params", [{}, {"algorithm": "exact"}, {"anneal_from": 2}])
def test_hidden_units_learn_parity(params):
    model = BoltzmannMachine(6, random_state=0, **params).fit(PARITY)
    assert model.score(PARITY) >= -1.7
    np.testing.assert_array_equal(model.weights_, model.weights_.T)
    assert not model.weights_.diagonal().any()


def test_parity_is_invisible_without_hidden_units():
    score = BoltzmannMachine(random_state=0).fit(PARITY).score(PARITY)
    assert score == pytest.approx(np.log(1 / 8), abs=0.01)


@pytest.mark.parametrize("algorithm", ["gibbs", "mean_field", "exact"])
def test_each_algorithm_learns_correlations(algorithm):
    rng = np.random.default_rng(0)
    X = (rng.random((1000, 1)) < 0.5) ^ (rng.random((1000, 6)) < 0.05)
    model = BoltzmannMachine(algorithm=algorithm, n_updates=200, random_state=0).fit(X)
    assert model.score(X) > 6 * np.log(0.5) + 1
    assert model.impute([[1, 1, 1, 1, 1, np.nan]])[0, 5] > 0.8


@pytest.mark.parametrize(
    "params",
    [{"n_hidden": -1}, {"algorithm": "cd"}, {"learning_rate": 0}, {"anneal_from": 0.5}],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        BoltzmannMachine(**params).fit(PARITY)


def test_what_cannot_be_enumerated_is_refused():
    with pytest.raises(ValueError, match="at most 20 units, got 33"):
        BoltzmannMachine(30, algorithm="exact").fit(PARITY)
    with pytest.raises(ValueError, match="at most 28 units"):
        BoltzmannMachine(30, n_updates=1).fit(PARITY).log_likelihood(PARITY)
