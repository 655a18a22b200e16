"""The covariance rule, and the warning of patterns that a rule does not hold."""

import pickle
import warnings

import numpy as np
import pytest

import boltzcore as bc
import spin_oracle as oracle
from boltzcore import HopfieldNetwork
from stats import assert_distribution, state_index

pytestmark = pytest.mark.filterwarnings("error")
ORDERS = ["random", "sequential", "synchronous"]


def sparse(count, n, activity):
    return (np.random.default_rng(0).random((count, n)) < activity).astype(np.int8)


def spoiled(X):
    """Every other active bit; and 80% of them, with about as many false ones as were lost."""
    draws = np.random.default_rng(1).random(X.shape)
    noisy = np.where(X, draws > 0.2, draws < 0.2 * X.mean() / (1 - X.mean()))
    return X * (X.cumsum(axis=1) % 2), noisy.astype(np.int8)


def covariance_terms(X):
    a = X.mean(axis=0)
    varies = X.var(axis=0) > 0
    gain = varies / (X.var(axis=0) + 1 / len(X))
    gain /= np.average(gain[varies], weights=a[varies])
    C = (X - a).T @ (X - a)
    W = np.outer(gain, gain) * (C / (gain @ X.var(axis=0)) - 0.2 / a[varies].sum())
    np.fill_diagonal(W, 0)
    inputs, b = (2 * X - 1) @ W, 2 * a - 1
    for i in np.flatnonzero(varies):
        off, on = inputs[X[:, i] == 0, i].max(), inputs[X[:, i] == 1, i].min()
        b[i] = -(off + (on - off) * (0.3 + 0.4 * a[i] if on > off else 0.5))
    return W, b


@pytest.mark.parametrize(("count", "n"), [(2, 33), (7, 257), (300, 40), (1100, 530)])
def test_the_terms_and_energy_match_their_formulas(count, n):
    X = sparse(count, n, np.linspace(0, 1, n) ** 3)
    W, b = covariance_terms(X)
    warnings.filterwarnings("ignore", ".*does not hold")
    network = HopfieldNetwork("covariance").fit(X)
    np.testing.assert_allclose(network.weights_, W, atol=1e-9)
    np.testing.assert_allclose(network.biases_, b, atol=1e-9)
    np.testing.assert_allclose(network.energy(X[:9]), oracle.energy(W, b, 2 * X[:9] - 1))
    assert np.array_equal(network.weights_, network.weights_.T)


def test_partial_fits_and_copies_are_the_same_network(tmp_path):
    X = sparse(12, 400, 0.1)
    whole, parts = HopfieldNetwork("covariance").fit(X), HopfieldNetwork("covariance")
    parts.partial_fit(X[:1]).partial_fit(2 * X[1:5] - 1).save(tmp_path / "network")
    for network in bc.load(tmp_path / "network"), pickle.loads(pickle.dumps(parts)), parts:
        network.partial_fit(X[5:])
        assert np.array_equal(network.weights_, whole.weights_)
        assert np.array_equal(network.biases_, whole.biases_)


@pytest.mark.parametrize(("n", "activity"), [(784, 0.13), (1000, 0.05), (2500, 0.02)])
@pytest.mark.parametrize("count", [1, 2, 3, 5, 40])
def test_sparse_patterns_come_back_from_partial_and_noisy_cues(n, activity, count):
    X = sparse(count, n, activity)
    network = HopfieldNetwork("covariance", random_state=0).fit(X)
    for cues in spoiled(X):
        for order in ORDERS:
            np.testing.assert_array_equal(network.recall(cues, order=order), X)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("off", [-1, 0])
def test_recall_keeps_the_coding_and_records_the_energy(order, off):
    X = sparse(10, 784, 0.13)
    cues, X = np.where(spoiled(X)[1], 1, off), np.where(X, 1, off)
    network = HopfieldNetwork("covariance", random_state=0).fit(X)
    states, energies = network.recall(cues, order=order, return_energies=True)
    np.testing.assert_array_equal(states, X)
    # The engine rounds a coupling to 2^-22 of all that acts on its unit, and a row has 784.
    ends = np.c_[network.energy(cues), network.energy(X)]
    np.testing.assert_allclose(energies[:, [0, -1]], ends, rtol=784 * 2.0**-22)
    assert order == "synchronous" or np.all(np.diff(energies) <= 0)


@pytest.mark.parametrize("order", ORDERS)
def test_recall_at_a_temperature_samples_the_network(order):
    X = np.array([[1, 1, 0, 0, 0], [0, 0, 1, 1, 0]])
    network = HopfieldNetwork("covariance", random_state=0).fit(X)
    states = network.recall(-np.ones((20_000, 5)), temperature=2, order=order, n_sweeps=100)
    law = oracle.synchronous_law if order == "synchronous" else oracle.boltzmann
    assert_distribution(state_index(states), law(*covariance_terms(X), 2))


def test_it_completes_what_where_codes(data_home):
    images = bc.datasets.load_mnist(data_home)[0].images[:200]
    X = bc.WhatWhereEncoder(20, grid=12, random_state=0).fit_transform(images)[:10].toarray()
    network = HopfieldNetwork("covariance", random_state=0).fit(X)
    for cues in spoiled(X):
        np.testing.assert_array_equal(network.recall(cues), X)


def test_sparse_patterns_in_the_default_network_warn_and_the_named_rules_hold_them():
    X = sparse(5, 784, 0.13)
    with pytest.warns(UserWarning, match="5 of the 5 .*'covariance'.*'pseudo_inverse'"):
        network = HopfieldNetwork().fit(X)
    assert not np.all(network.recall(X) == X, axis=1).any()
    for rule in "covariance", "pseudo_inverse":
        np.testing.assert_array_equal(HopfieldNetwork(rule).fit(X).recall(spoiled(X)[1]), X)


@pytest.mark.parametrize("rule", ["hebbian", "covariance", "pseudo_inverse"])
@pytest.mark.parametrize("activity", [0.05, 0.3, 0.5, 0.95])
@pytest.mark.parametrize("count", [1, 3, 15, 27])
def test_the_warning_counts_the_patterns_that_recall_leaves(rule, activity, count):
    X = sparse(count, 200, activity)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        network = HopfieldNetwork(rule).fit(X)
    W, b, S = network.weights_, network.biases_, 2.0 * X - 1
    for i in list(range(200)) * 30:
        inputs = np.round(S @ W[i] + b[i], 9)
        S[:, i] = np.where(inputs, np.sign(inputs), S[:, i])
    n_lost = np.sum(10 * np.sum((S > 0) != X, axis=1) > np.minimum(X.sum(1), 200 - X.sum(1)))
    assert len(caught) == (n_lost > 0)
    assert all(f"does not hold {n_lost} of the {count} " in str(w.message) for w in caught)


def test_one_lost_pattern_is_found_among_many_that_are_held():
    """The last is a near copy of one that is stored three times, and falls into it."""
    X = sparse(150, 3000, 0.5)
    X[-4:] = X[-1]
    X[-1, :450] ^= 1
    with pytest.warns(UserWarning, match="does not hold (at least )?1 of the 150"):
        HopfieldNetwork().fit(X)


def test_an_overfull_covariance_network_warns():
    with pytest.warns(UserWarning, match="'covariance' does not hold at least .*'pseudo_inverse'"):
        HopfieldNetwork("covariance").fit(sparse(200, 100, 0.13))


@pytest.mark.parametrize("X", [[[1]], [[0, 0, 0]], [[1, 0, 1]] * 3, [[1, 0, 0], [1, 0, 1]]])
def test_patterns_that_hardly_vary_are_held(X):
    np.testing.assert_array_equal(HopfieldNetwork("covariance").fit(X).recall(X), X)


def test_a_new_rule_waits_for_the_next_fit():
    X = sparse(5, 784, 0.13)
    network = HopfieldNetwork("covariance").fit(X).set_params(rule="pseudo_inverse")
    np.testing.assert_array_equal(network.recall(spoiled(X)[0]), X)
    assert not network.fit(X).biases_.any()
