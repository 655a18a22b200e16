"""The moves of an ensemble, alone and combined, against enumeration."""

import itertools

import numpy as np
import pytest

import spin_oracle as oracle
from boltzcore import IsingModel
from boltzcore._pairwise.ensemble import Ensemble, Moves
from stats import assert_counts, assert_distribution, state_index

J, H = oracle.random_model(4, seed=1)
J[0, 2] = J[2, 0] = J[1, 3] = J[3, 1] = 0  # a ring, on which two states may differ in two places
TERMS = {"real": (J, H), "no field": (J, np.zeros(4)), "signs": (np.sign(J), np.sign(H))}
STATES = oracle.all_spins(4).astype(np.int8)
LADDER, RUNGS = np.array([0.8, 1.5, 3.0]), np.arange(3)
N_CHAINS = 30_002  # the last group of lanes is not full
MIXTURES = [
    Moves(sweeps, clusters_below=clusters, trades_below=trades, exchange=exchange)
    for sweeps, clusters, trades, exchange in itertools.product(
        [(), ("metropolis", "gibbs")], [0, 2], [0, 2], [False, True]
    )
][1:]


def ensemble_of(terms, indices, moves, n_threads=2):
    """`indices` gives the state of each chain on each rung."""
    problem, rng = IsingModel(*terms)._problem(n_threads), np.random.default_rng(0)
    return Ensemble(problem, LADDER, STATES[indices], STATES[6], moves, rng)


def indices_after(n_steps, *arguments):
    ensemble = ensemble_of(*arguments)
    ensemble.run(1, n_steps)
    return np.array([state_index(states) for states in ensemble.states(RUNGS)])


def assert_equilibrium(indices, terms):
    """On each rung, and with no tie to the next rung, within a pair or to the next pair."""
    laws = [oracle.boltzmann(*terms, temperature) for temperature in LADDER]
    for rung, (own, law) in enumerate(zip(indices, laws, strict=True)):
        assert_distribution(own, law)
        assert_distribution(16 * own[0::2] + own[1::2], np.kron(law, law))
        assert_distribution(16 * own[1:-1:2] + own[2::2], np.kron(law, law))
        assert_distribution(16 * own + indices[rung - 1], np.kron(law, laws[rung - 1]))


@pytest.mark.parametrize("terms", TERMS)
@pytest.mark.parametrize("start", range(0, 16, 3))
def test_a_cluster_move_has_its_exact_law(terms, start):
    moves = Moves((), clusters_below=2)
    indices = indices_after(1, TERMS[terms], np.full((3, N_CHAINS), start), moves)
    for own, temperature in zip(indices[:2], LADDER, strict=False):
        assert_distribution(own, oracle.cluster_law(*TERMS[terms], temperature, STATES[start]))
    assert np.all(indices[2] == start)


@pytest.mark.parametrize(
    ("difference", "trades"),
    [(0b1010, [0, 0b1000, 0b0010, 0b1010]), (0b1101, [0, 0b1101]), (0, [0])],
)
def test_a_pair_trades_each_cluster_of_its_differences_half_the_time(difference, trades):
    start = np.tile([5, 5 ^ difference], (3, N_CHAINS // 2))
    changes = start ^ indices_after(1, TERMS["real"], start, Moves((), trades_below=2))
    np.testing.assert_array_equal(changes[:, 0::2], changes[:, 1::2])
    assert_distribution(changes[:2, 0::2].ravel(), np.isin(range(16), trades) / len(trades))
    assert not changes[2].any()


def test_rungs_exchange_with_their_exact_probability():
    energies = oracle.energy(J, H, STATES)
    a, b, c = np.argsort(energies)[[0, 5, 15]]
    start = np.repeat([[a], [b], [c]], N_CHAINS, axis=1)
    indices = indices_after(2, TERMS["real"], start, Moves((), exchange=True))
    gaps = -np.diff(1 / LADDER)
    first = np.exp(gaps[0] * (energies[a] - energies[b]))
    second = np.exp(gaps[1] * (energies[[a, b]] - energies[c]))
    counts = [np.sum(indices[0] == b), np.sum(indices[2] == a), np.sum(indices[2] == b)]
    assert_counts(counts, N_CHAINS, [first, first * second[0], (1 - first) * second[1]])


@pytest.mark.parametrize("terms", TERMS)
@pytest.mark.parametrize("moves", MIXTURES, ids=range(len(MIXTURES)))
def test_any_mixture_of_moves_keeps_equilibrium_at_any_thread_count(terms, moves):
    rng = np.random.default_rng(0)
    start = np.array(
        [rng.choice(16, N_CHAINS, p=oracle.boltzmann(*TERMS[terms], T)) for T in LADDER]
    )
    indices = indices_after(9, TERMS[terms], start, moves, 1)
    assert np.any(indices != start)
    assert_equilibrium(indices, TERMS[terms])
    for n_threads in 2, 5:
        np.testing.assert_array_equal(
            indices_after(9, TERMS[terms], start, moves, n_threads), indices
        )


@pytest.mark.parametrize("terms", TERMS)
@pytest.mark.parametrize("moves", [Moves(exchange=True), MIXTURES[-1]], ids=["tempering", "all"])
def test_moves_reach_equilibrium_from_one_state(terms, moves):
    indices = indices_after(100, TERMS[terms], np.zeros((3, N_CHAINS), int), moves)
    assert_equilibrium(indices, TERMS[terms])


def test_an_ensemble_goes_on_where_it_stopped():
    whole, parts = (ensemble_of((J, H), np.zeros((3, 38), int), MIXTURES[-1]) for _ in range(2))
    expected = whole.run(20)
    found = np.concatenate([parts.run(7), parts.run(13)], axis=-1)
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(parts.states(RUNGS), whole.states(RUNGS))


@pytest.mark.parametrize("terms", TERMS)
def test_the_records_are_those_of_the_states(terms):
    ensemble = ensemble_of(TERMS[terms], np.zeros((3, 38), int), Moves(clusters_below=2))
    last = [series[..., -1].ravel() for series in ensemble.run(3, every=2)]
    states = ensemble.states(RUNGS).reshape(-1, 4)
    expected = [
        oracle.energy(*TERMS[terms], states) - oracle.energy(*TERMS[terms], STATES[[6]]),
        states.sum(axis=1),
        np.repeat((states[0::2] * states[1::2]).sum(axis=1), 2),
        states @ STATES[6],
        states @ TERMS[terms][1],
    ]
    np.testing.assert_allclose(last, expected, atol=1e-12)
