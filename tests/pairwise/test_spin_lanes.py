"""Sweeps in lanes of 8 and 16 bits make each flip with its exact probability."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit

import spin_oracle as oracle
from boltzcore import IsingModel, _core
from stats import assert_counts, assert_distribution, state_index

J, H = oracle.random_model(5)
TERMS = {
    "signs": (np.sign(J), np.zeros(5)),
    "positive": (np.abs(np.sign(J)), np.sign(H)),
    "negative": (-np.abs(np.sign(J)), np.sign(H)),
    "small multiples": (np.round(2 * J) / 4, np.round(4 * H) / 4),
    "nearly multiples": (np.sign(J) + J / 10, H),
    "large integers": (np.round(300 * J), np.round(300 * H)),
}

pytestmark = pytest.mark.parametrize("dynamics", ["gibbs", "metropolis"])


def swept(couplings, field, start, n_chains, temperature, dynamics, n_sweeps=1):
    """Through the lanes, which `sample` would leave for dense couplings."""
    spins = np.tile(np.asarray(start, np.int8), (n_chains, 1))
    rule = {"dynamics": dynamics, "order": "sequential", "n_sweeps": n_sweeps, "seconds": 0}
    schedule = _core.pairwise.Schedule(np.array([temperature], float), **rule)
    IsingModel(couplings, field)._problem(2).graph.advance(spins, schedule, seed=0, n_threads=2)
    return spins


def flip_chances(costs, dynamics):
    return expit(-costs) if dynamics == "gibbs" else np.exp(-np.maximum(costs, 0))


@pytest.mark.parametrize("terms", TERMS)
@pytest.mark.parametrize("heat", [0.5, 2, 1e9])
def test_copies_of_a_model_follow_the_transition_matrix(dynamics, terms, heat):
    couplings, field = TERMS[terms]
    temperature, start = heat * np.abs(couplings).max(), oracle.all_spins(5)[11]
    copies = sp.kron(sp.eye(27), couplings), np.tile(field, 27), np.tile(start, 27)
    spins = swept(*copies, 3003, temperature, dynamics, n_sweeps=2)
    step = oracle.sweep_matrix(couplings, field, temperature, dynamics, "sequential")
    assert_distribution(state_index(spins.reshape(-1, 5)), (step @ step)[11])


@pytest.mark.parametrize("temperature", [0.5, 4.0, 400.0])
def test_flips_too_rare_for_a_byte_have_their_exact_probability(dynamics, temperature):
    field = np.array([-100, -16, -3, 0, 1, 2, 3, 14, 15, 16, 20, 100])
    free_spins = sp.csr_array((6000, 6000)), np.tile(field, 500), np.ones(6000)
    spins = swept(*free_spins, 2000, temperature, dynamics)
    chances = flip_chances(2 * field / temperature, dynamics)
    assert_counts((spins.reshape(-1, 12) < 0).sum(axis=0), 1_000_000, chances)


@pytest.mark.parametrize(
    ("n_leaves", "spread", "n_chains"), [(200, 0, 20_000), (200, 0.5, 20_000), (30_000, 0.5, 400)]
)
@pytest.mark.parametrize("share_up", [0.1, 0.55, 1])
def test_hubs_whose_inputs_outgrow_a_lane(dynamics, n_leaves, spread, n_chains, share_up):
    """The six hubs come first in a sweep, so they see the leaves as they start."""
    rng = np.random.default_rng(0)
    links = 1 + spread * rng.random((6, n_leaves))
    leaves = np.where(rng.random(n_leaves) < share_up, 1, -1)
    couplings = sp.block_array([[None, sp.csr_array(links)], [sp.csr_array(links.T), None]])
    hubs, field = np.tile([1, -1], 3), np.r_[0, 0, 7, 7, -50, -50, np.zeros(n_leaves)]
    spins = swept(couplings, field, np.r_[hubs, leaves], n_chains, n_leaves, dynamics)
    chances = flip_chances(2 * hubs * (links @ leaves + field[:6]) / n_leaves, dynamics)
    assert_counts((spins[:, :6] != hubs).sum(axis=0), n_chains, chances)


@pytest.mark.parametrize("large", [1e3, 1e7, 1e12])
def test_a_small_field_acts_between_large_couplings_that_cancel(dynamics, large):
    couplings = np.zeros((3, 3))
    couplings[0, 1:] = couplings[1:, 0] = large
    spins = swept(couplings, [0.25, 0, 0], [1, 1, -1], 50_000, 1.0, dynamics)
    assert_counts((spins[:, :1] < 0).sum(axis=0), 50_000, flip_chances(0.5, dynamics))


@pytest.mark.parametrize("field", [[1, 1], [1, 1.1]])
def test_lanes_and_spins_flip_independently(dynamics, field):
    spins = swept(np.zeros((2, 2)), field, [1, 1], 32 * 5000, 3.0, dynamics)
    flips = (spins < 0).reshape(5000, 64).astype(int)
    chances = np.tile(flip_chances(2 * np.array(field) / 3, dynamics), 32)
    pairs = np.triu_indices(64, 1)
    assert_counts((flips.T @ flips)[pairs], 5000, np.outer(chances, chances)[pairs])


@pytest.mark.parametrize("field", [[0, 1], [0, 1.1, 1]], ids=["bytes", "shorts"])
@pytest.mark.parametrize("temperature", [0.0, -0.0])
def test_at_zero_temperature_only_a_free_spin_flips(dynamics, field, temperature):
    n = len(field)
    spins = swept(np.zeros((n, n)), field, np.ones(n), 10_000, temperature, dynamics)
    assert np.all(spins[:, 1:] == 1)
    assert_counts([np.sum(spins[:, 0] < 0)], 10_000, flip_chances(0, dynamics))
