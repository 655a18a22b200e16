import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logsumexp
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import potts_oracle
import spin_oracle as oracle
from boltzcore import BoltzmannMachine, IsingModel, load
from boltzcore._boltzmann import phases, scores
from boltzcore._boltzmann.graph import Parameters
from boltzcore._boltzmann.sites import Sites
from stats import assert_distribution, assert_estimate, assert_mean, binary_states, state_index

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


@pytest.mark.parametrize("params", [{}, {"algorithm": "exact"}, {"anneal_from": 2}])
def test_hidden_units_learn_parity(params):
    model = BoltzmannMachine(6, random_state=0, **params).fit(PARITY)
    assert model.score(PARITY) >= -1.7
    np.testing.assert_array_equal(model.weights_, model.weights_.T)
    assert not model.weights_.diagonal().any()


def test_parity_is_invisible_without_hidden_units():
    score = BoltzmannMachine(random_state=0).fit(PARITY).score(PARITY)
    assert score == pytest.approx(np.log(1 / 8), abs=0.01)


@pytest.mark.parametrize("algorithm", ["gibbs", "pseudo_likelihood", "mean_field", "exact"])
def test_each_algorithm_learns_correlations(algorithm):
    rng = np.random.default_rng(0)
    X = (rng.random((1000, 1)) < 0.5) ^ (rng.random((1000, 6)) < 0.05)
    model = BoltzmannMachine(algorithm=algorithm, n_updates=200, random_state=0).fit(X)
    assert model.score(X) > 6 * np.log(0.5) + 1
    assert model.impute([[1, 1, 1, 1, 1, np.nan]])[0, 5] > 0.8


@pytest.mark.parametrize(
    "params",
    [
        {"n_hidden": -1},
        {"algorithm": "cd"},
        {"learning_rate": 0},
        {"anneal_from": 0.5},
        {"n_hidden": 1, "algorithm": "pseudo_likelihood"},
    ],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        BoltzmannMachine(**params).fit(PARITY)


def test_what_cannot_be_enumerated_is_refused():
    with pytest.raises(ValueError, match="at most 20 units, got 33"):
        BoltzmannMachine(30, algorithm="exact").fit(PARITY)


def by_hand(weights, biases, n_visible):
    model = BoltzmannMachine()
    model.weights_, model.biases_, model.n_features_in_ = weights, biases, n_visible
    return model


def test_a_machine_made_by_hand_samples_and_is_saved(tmp_path):
    model = by_hand(W, B, 3)
    samples = model.sample(5, random_state=0)
    model.sample(5)
    model.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").sample(5, random_state=0), samples)


@pytest.mark.parametrize("n_copies", [1, 6, 10])
def test_a_machine_of_any_size_has_the_scores_of_its_parts(n_copies):
    """Copies of the small machine side by side: 2, 12 or 20 hidden units."""
    order = np.argsort(np.tile(np.arange(5) >= 3, n_copies), kind="stable")
    weights = np.kron(np.eye(n_copies), W)[np.ix_(order, order)]
    model = by_hand(weights, np.tile(B, n_copies)[order], 3 * n_copies)
    parts = np.random.default_rng(0).integers(2, size=(100 * n_copies, 3))
    rows, small = parts.reshape(100, -1), (Sites(5, n_hidden=2), Parameters(W, B))
    log_z = n_copies * potts_oracle.log_partition(*small)
    assert_estimate(*model.log_partition(n_temperatures=500), log_z, rounding=1e-9)
    for found, exact in [
        (model.log_likelihood(rows, log_z), potts_oracle.log_likelihood(*small, parts)),
        (model.pseudo_likelihood(rows), potts_oracle.pseudo_likelihood(*small, parts)),
    ]:
        # The logarithm of a mean over chains is off by about half its relative variance.
        bias = 1e-5 if n_copies == 1 else 3 * n_copies / (2 * scores.N_CHAINS)
        assert_mean(found - exact.reshape(100, -1).sum(axis=1), 0, rounding=bias)


@pytest.mark.parametrize("n_hidden", [0, 2])
def test_spins_give_the_same_model_in_their_own_coding(n_hidden, tmp_path):
    bits = np.random.default_rng(0).choice(binary_states(3), 500, p=visible_law())
    spins, model = 2 * bits - 1, BoltzmannMachine(n_hidden, random_state=0)
    of_bits = BoltzmannMachine(n_hidden, random_state=0).fit(bits)
    model.fit(spins).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert_allclose(model.log_likelihood(spins), of_bits.log_likelihood(bits))
    assert_array_equal(model.sample(50), 2 * of_bits.sample(50) - 1)
    assert_allclose(model.impute([[-1, 1, np.nan]]), 2 * of_bits.impute([[0, 1, np.nan]]) - 1)
    states = oracle.all_spins(3 + n_hidden)
    energies = oracle.energy(model.weights_, model.biases_, states)
    assert model.log_partition().value == pytest.approx(logsumexp(-energies))
    assert_allclose(model.to_ising().energy(states), energies)
    assert_allclose(of_bits.to_ising().energy(states), energies)
    with pytest.raises(ValueError, match="as in fit: -1 and 1, got 0"):
        model.score(bits)
    with pytest.raises(ValueError, match="as in fit: 0 and 1, got -1"):
        of_bits.score(spins)
    with pytest.raises(ValueError, match="all -1 and 1, got 0"):
        model.fit(sp.csr_array([[-1, 0, 1]]))


@pytest.mark.parametrize("temperature", [1.0, 0.6])
def test_pseudo_likelihood_recovers_a_glass_as_regressions_do(temperature):
    J = oracle.random_model(30)[0] / np.sqrt(30) / temperature
    spins = IsingModel(J).sample(4000, temperature=1.0, n_sweeps=100, random_state=0)
    theirs = np.zeros_like(J)
    for i, others in enumerate(~np.eye(30, dtype=bool)):
        theirs[i, others] = LogisticRegression().fit(spins[:, others], spins[:, i]).coef_[0] / 2
    ours = BoltzmannMachine(algorithm="pseudo_likelihood", random_state=0).fit(spins).weights_
    assert np.linalg.norm(ours - J) < 1.05 * np.linalg.norm((theirs + theirs.T) / 2 - J)


@pytest.mark.filterwarnings("error")
def test_few_rows_of_many_units_are_not_overfitted():
    X, held = np.random.default_rng(0).random((2, 60, 40)) < 0.2
    model = BoltzmannMachine(random_state=0).fit(X)
    means = (X.sum(axis=0) + 0.5) / 61
    assert model.score(held) > np.log(np.where(held, means, 1 - means)).sum(axis=1).mean() - 0.5


def test_a_mode_that_annealing_misses_is_reported():
    """All 60 units on outweigh the rest, but no chain gets there from few."""
    model = BoltzmannMachine(algorithm="pseudo_likelihood", random_state=0)
    model.fit(np.random.default_rng(0).random((3000, 60)) < 0.01)
    model.weights_, model.biases_ = 0.3 * (1 - np.eye(60)), np.full(60, -7.0)
    with pytest.warns(ConvergenceWarning, match="a mode that its samples miss"):
        model.sample(1, n_sweeps=100)
    with pytest.warns(ConvergenceWarning, match="one state alone"):
        assert model.log_partition(n_temperatures=100).value == pytest.approx(111, abs=0.1)


@pytest.mark.filterwarnings("error")
def test_modes_that_no_chain_crosses_get_their_weights():
    rng = np.random.default_rng(0)
    centres, shares = rng.integers(0, 2, (3, 20)), np.array([0.7, 0.2, 0.1])
    X = centres[rng.choice(3, 2000, p=shares)] ^ (rng.random((2000, 20)) < 0.01)
    model = BoltzmannMachine(random_state=0).fit(X)
    states = phases.all_states(20)
    means = np.exp(model.log_likelihood(states)) @ states
    assert np.abs(means - X.mean(axis=0)).max() < 0.1
    assert np.abs(model.sample(4000).mean(axis=0) - means).max() < 0.05
    imputed = model.impute(np.full((16, 20), np.nan), n_sweeps=1000)
    assert np.abs(imputed.mean(axis=0) - means).max() < 0.05


def test_hidden_units_learn_parity_from_repeated_rows():
    assert BoltzmannMachine(4, random_state=0).fit(np.tile(PARITY, (10, 1))).score(PARITY) > -1.7


def test_rows_that_share_nothing_are_stored_with_a_warning():
    patterns, holes = np.random.default_rng(1).integers(0, 2, (40, 64)), np.arange(64) < 16
    with pytest.warns(UserWarning, match="stored as patterns"):
        model = BoltzmannMachine(n_updates=300, random_state=0).fit(patterns)
    assert np.mean(model.impute(patterns, np.tile(holes, (40, 1))).round() == patterns) > 0.99
