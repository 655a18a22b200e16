import signal
import time

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import spin_oracle as oracle
from boltzcore import HopfieldNetwork
from stats import assert_distribution, state_index


def patterns(count, n, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], (count, n))


def corrupt(spins, share):
    return np.where(np.random.default_rng(1).random(spins.shape) < share, -spins, spins)


@pytest.mark.parametrize("rule", ["hebbian", "pseudo_inverse"])
def test_weights_and_energy_match_their_formulas(rule):
    S = patterns(4, 33)[[0, 1, 2, 0]]
    expected = S.T @ S / 33 if rule == "hebbian" else np.linalg.pinv(S, 1e-10) @ S
    np.fill_diagonal(expected, 0)
    network = HopfieldNetwork(rule).partial_fit(S[:1]).partial_fit(S[1:] > 0)
    np.testing.assert_allclose(network.weights_, expected, atol=1e-12)
    np.testing.assert_allclose(network.energy(S), oracle.energy(expected, np.zeros(33), S))


@pytest.mark.parametrize("order", ["random", "sequential", "synchronous"])
@pytest.mark.parametrize("off", [-1, 0])
def test_recall_repairs_cues_in_their_own_coding(order, off):
    S = patterns(8, 300)
    cues = np.maximum(corrupt(S, 0.15), off)
    network = HopfieldNetwork(random_state=0).fit(S)
    states, energies = network.recall(cues, order=order, return_energies=True)
    np.testing.assert_array_equal(states, np.maximum(S, off))
    np.testing.assert_allclose(energies[:, 0], network.energy(cues))
    np.testing.assert_allclose(energies[:, -1], network.energy(S))
    assert np.all(np.diff(energies) <= 0) and np.any(energies[:, -1] < energies[:, -2])
    np.testing.assert_array_equal(network.recall(cues[0], order=order), states[0])


@pytest.mark.parametrize(("fitted", "recalled"), [([1, 1, 1, 0], 0), ([1, 1, 1, -1], -1)])
def test_a_cue_of_all_ones_takes_the_coding_of_the_patterns(fitted, recalled):
    assert HopfieldNetwork().fit([fitted]).recall([1, 1, 1, 1])[3] == recalled


@pytest.mark.filterwarnings("ignore:.*(exceed the capacity|does not hold)")
@pytest.mark.parametrize(("load", "holds"), [(0.12, True), (0.18, False)])
def test_recall_collapses_near_the_capacity(load, holds):
    """A network of this size smears the step at 0.138 over about 0.13 to 0.17."""
    S = patterns(int(load * 2000), 2000)
    states = HopfieldNetwork(random_state=0).fit(S).recall(S[:40], n_sweeps=1000)
    overlap = np.median(np.mean(states * S[:40], axis=1))
    assert overlap > 0.967 if holds else overlap < 0.5


def test_the_pseudo_inverse_rule_holds_correlated_patterns():
    S = corrupt(patterns(1, 400).repeat(20, axis=0), 0.2)
    cues = S * np.where(np.arange(400) < 20, -1, 1)
    np.testing.assert_array_equal(HopfieldNetwork("pseudo_inverse").fit(S).recall(cues), S)
    with pytest.warns(UserWarning, match="does not hold 20 of the 20"):
        assert np.mean(HopfieldNetwork().fit(S).recall(cues) != S) > 0.1


def test_a_unit_without_input_keeps_its_state():
    with pytest.warns(UserWarning, match="2 patterns exceed the capacity of 3 units"):
        network = HopfieldNetwork().fit([[1, 1, 1], [1, 1, -1]])
    cues = [[1, 1, 1], [1, 1, -1]] * 20
    np.testing.assert_array_equal(network.recall(cues, n_sweeps=10**9), cues)


def test_two_cycles_and_unfinished_runs_are_reported():
    network = HopfieldNetwork().fit([[1, 1]])
    with pytest.warns(ConvergenceWarning, match="1 of 2 cues ended in a two-cycle"):
        network.recall([[1, -1], [1, 1]], order="synchronous", n_sweeps=10**9)
    with pytest.warns(ConvergenceWarning, match="1 of 2 cues had not settled"):
        network.recall([[1, -1], [1, 1]], n_sweeps=0)


@pytest.mark.parametrize("order", ["random", "synchronous"])
def test_recall_at_a_temperature_samples_the_network(order):
    network = HopfieldNetwork(random_state=0).fit([[1, -1, 1, 1]])
    states = network.recall(np.ones((20_000, 4)), temperature=0.8, order=order, n_sweeps=60)
    law = oracle.boltzmann if order == "random" else oracle.synchronous_law
    assert_distribution(state_index(states), law(network.weights_, np.zeros(4), 0.8))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"temperature": -1}, "temperature"), ({"order": "any"}, "order"), ({"n_sweeps": -1}, "n_sw")],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        HopfieldNetwork().fit([[1, 1]]).recall([[1, 1]], **arguments)


def test_codings_may_not_be_mixed():
    with pytest.raises(ValueError, match="binary: -1 and 1, or 0 and 1, got 0 beside -1"):
        HopfieldNetwork().fit([[-1, 0, 1]])


@pytest.mark.parametrize(("n_patterns", "n_distinct"), [(150, 150), (400, 90), (700, 700)])
@pytest.mark.filterwarnings("ignore:.*capacity")
def test_the_rules_match_their_formulas_across_batches(n_patterns, n_distinct):
    rng = np.random.default_rng(0)
    S = np.resize(np.where(rng.random((n_distinct, 530)) < 0.1, 1, -1), (n_patterns, 530))
    for rule, expected in [
        ("hebbian", S.T @ S / 530),
        ("pseudo_inverse", np.linalg.pinv(S, 1e-10) @ S),
    ]:
        weights = HopfieldNetwork(rule).fit(S).weights_
        np.testing.assert_allclose(weights, expected * (1 - np.eye(530)), atol=1e-11)
        assert np.array_equal(weights, weights.T)


@pytest.mark.parametrize("temperature", [0, 0.7])
@pytest.mark.parametrize("rule", ["hebbian", "pseudo_inverse"])
def test_one_cue_on_the_weights_in_place_goes_as_it_does_among_many(rule, temperature):
    rng = np.random.default_rng(0)
    network = HopfieldNetwork(rule).fit(rng.choice([-1, 1], (12, 131)))
    cues = rng.choice([-1, 1], (20, 131))
    alone, among = (
        network.recall(x, temperature=temperature, random_state=0) for x in (cues[:1], cues)
    )
    assert np.array_equal(alone[0], among[0]) and not np.array_equal(alone[0], cues[0])


@pytest.mark.parametrize("rule", ["hebbian", "covariance", "pseudo_inverse"])
@pytest.mark.filterwarnings("ignore:.*capacity")
def test_ctrl_c_stops_a_large_fit_within_a_second(rule):
    """In processor time, which a busy machine does not stretch."""
    patterns = np.random.default_rng(0).choice(np.int8([-1, 1]), (5000, 6000))
    network = HopfieldNetwork(rule).fit(patterns[:2, :20])
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with threadpool_limits(1), pytest.raises(KeyboardInterrupt):
            began = time.thread_time()
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.7)
            network.fit(patterns)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert time.thread_time() - began < 0.7 + 1
    assert network.weights_.shape == (20, 20)
