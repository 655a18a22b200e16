"""The spin kernel against enumeration and known answers."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import ellipk, expit

import spin_oracle as oracle
from boltzcore import IsingModel, _core
from stats import assert_counts, assert_distribution, assert_estimate, state_index

RULES = [
    ("gibbs", "sequential"),
    ("gibbs", "random"),
    ("gibbs", "synchronous"),
    ("metropolis", "sequential"),
    ("metropolis", "random"),
]
J, H = oracle.random_model(5)
T = 1.5


def stationary_law(order):
    return (oracle.synchronous_law if order == "synchronous" else oracle.boltzmann)(J, H, T)


@pytest.mark.parametrize(("dynamics", "order"), RULES)
@pytest.mark.parametrize("n_sweeps", [1, 4, 16])
def test_chains_keep_their_stationary_law(dynamics, order, n_sweeps):
    law = stationary_law(order)
    start = oracle.all_spins(5)[np.random.default_rng(0).choice(32, 50_000, p=law)]
    rule = {"dynamics": dynamics, "order": order, "n_sweeps": n_sweeps}
    spins = IsingModel(J, H).sample(50_000, temperature=T, initial=start, random_state=1, **rule)
    assert_distribution(state_index(spins), law)


@pytest.mark.parametrize(("dynamics", "order"), RULES)
@pytest.mark.parametrize("n_sweeps", [1, 3, 60])
def test_chains_from_one_state_follow_the_transition_matrix(dynamics, order, n_sweeps):
    law = np.linalg.matrix_power(oracle.sweep_matrix(J, H, T, dynamics, order), n_sweeps)[11]
    rule = {"dynamics": dynamics, "order": order, "n_sweeps": n_sweeps}
    start = oracle.all_spins(5)[11]
    spins = IsingModel(J, H).sample(30_000, temperature=T, initial=start, random_state=2, **rule)
    assert_distribution(state_index(spins), law)


@pytest.mark.parametrize(("dynamics", "order"), [rule for rule in RULES if rule[1] != "random"])
@pytest.mark.parametrize("layout", ["lanes", "one sparse", "one dense"])
def test_every_layout_follows_the_transition_matrix(dynamics, order, layout):
    """Copies of a model side by side, which straddle the kernel's blocks of 64 spins."""
    copies, n_chains = {"lanes": (27, 803), "one sparse": (10_001, 2), "one dense": (27, 803)}[
        layout
    ]
    couplings = sp.kron(sp.eye(copies), J)
    if layout == "one dense":
        couplings = couplings.toarray() + 1e-12 * (1 - np.eye(5 * copies))
    model = IsingModel(couplings, np.tile(H, copies))
    rule = {"dynamics": dynamics, "order": order, "n_sweeps": 2, "temperature": T}
    spins = model.sample(n_chains, initial=np.ones(5 * copies), random_state=3, **rule)
    step = oracle.sweep_matrix(J, H, T, dynamics, order)
    assert_distribution(state_index(spins.reshape(-1, 5)), (step @ step)[31])


@pytest.mark.parametrize("dynamics", ["gibbs", "metropolis"])
def test_rare_flips_have_their_exact_probability(dynamics):
    costs = np.array([0.01, 0.5, 2.0, 5.0, np.log(1e4), 40.0])
    model = IsingModel(sp.csr_array((6000, 6000)), np.tile(costs / 2, 1000))
    spins = model.sample(2000, n_sweeps=1, dynamics=dynamics, initial=np.ones(6000), random_state=4)
    expected = expit(-costs) if dynamics == "gibbs" else np.exp(-costs)
    assert_counts((spins.reshape(-1, 6) < 0).sum(axis=0), 2_000_000, expected)


@pytest.mark.parametrize("n", [1, 7, 33, 65, 130])
@pytest.mark.parametrize("density", [0.1, 1.0])
@pytest.mark.parametrize("n_chains", [1, 9])
def test_zero_temperature_is_greedy_descent(n, density, n_chains):
    couplings, field = oracle.random_model(n, n, density)
    couplings, field = np.round(50 * couplings), np.round(50 * field) + 0.5  # exact, and no ties
    expected = np.random.default_rng(0).choice([-1, 1], (n_chains, n))
    spins = IsingModel(couplings, field).sample(
        n_chains, temperature=0, n_sweeps=2, initial=expected
    )
    for i in [*range(n)] * 2:
        expected[:, i] = np.sign(expected @ couplings[i] + field[i])
    np.testing.assert_array_equal(spins, expected)


@pytest.mark.parametrize(("dynamics", "probability"), [("gibbs", 0.5), ("metropolis", 1.0)])
def test_ties_at_zero_temperature_follow_the_rule(dynamics, probability):
    model = IsingModel.lattice(3, coupling=0.1, periodic=False)
    options = {"temperature": 0, "n_sweeps": 1, "dynamics": dynamics, "random_state": 5}
    spins = model.sample(10_000, initial=[1, 1, -1], **options)
    assert_counts(np.sum(spins[:, 1:2] < 0, axis=0), 10_000, probability)


def test_a_huge_field_pins_its_spin_and_blurs_no_other():
    field = np.r_[1e12, H[1:]]
    spins = IsingModel(J, field).sample(30_000, temperature=T, n_sweeps=60, random_state=6)
    assert np.all(spins[:, 0] == 1)
    law = oracle.boltzmann(J[1:, 1:], H[1:] + J[0, 1:], T)
    assert_distribution(state_index(spins[:, 1:]), law)


@pytest.mark.parametrize("field", [H, np.zeros(5)])
def test_thermal_averages_match_enumeration(field):
    p, s = oracle.boltzmann(J, field, T), oracle.all_spins(5)
    energy = oracle.energy(J, field, s)
    moment = s.sum(axis=1) if field.any() else np.abs(s.sum(axis=1))
    expected = [
        p @ energy / 5,
        p @ moment / 5,
        p @ (energy - p @ energy) ** 2 / (5 * T**2),
        p @ (moment - p @ moment) ** 2 / (5 * T),
    ]
    values, errors = np.transpose(
        IsingModel(J, field).thermal_averages(T, n_chains=99, random_state=7)
    )
    assert_estimate(values, errors, expected, dof=98)
    assert errors.max() < 0.01


@pytest.mark.parametrize("temperature", [1.8, 3.0])
@pytest.mark.parametrize("dynamics", ["gibbs", "metropolis"])
def test_the_square_lattice_matches_onsager(temperature, dynamics):
    """The side is over 20 correlation lengths, so the lattice is as good as infinite."""
    k = 2 / temperature
    modulus = 2 * np.sinh(k) / np.cosh(k) ** 2
    energy = -(1 + 2 / np.pi * (2 * np.tanh(k) ** 2 - 1) * ellipk(modulus**2)) / np.tanh(k)
    model = IsingModel.lattice((64, 64))
    averages = model.thermal_averages(temperature, n_sweeps=500, dynamics=dynamics, random_state=8)
    assert_estimate(*averages.energy, energy, dof=31)
    assert averages.energy.stderr < 1e-3
    if temperature < 2.269:
        assert_estimate(*averages.magnetization, (1 - np.sinh(k) ** -4) ** (1 / 8), dof=31)


def test_spins_run_in_the_module_of_another_instruction_set(monkeypatch):
    """As they do on a CPU with AVX-512."""
    monkeypatch.setattr(_core, "_narrow_module", _core._baseline)
    assert _core.pairwise is _core._baseline.pairwise
    test_chains_keep_their_stationary_law("gibbs", "sequential", 4)
