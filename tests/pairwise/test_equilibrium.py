"""Averages, samples and log Z on the defaults: right within their errors, or else a warning."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy import stats
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

import spin_oracle as oracle
from boltzcore import IsingModel
from boltzcore._pairwise import equilibrium
from boltzcore._pairwise.ladder import SPACING, distances, spaced_ladder
from boltzcore._pairwise.mixing import _autocorrelation_times
from stats import assert_counts, assert_distribution, assert_estimate, assert_mean, state_index

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

CRITICAL = 2 / np.log(1 + np.sqrt(2))
J, H = oracle.random_model(10, density=0.5)
DOF = 15  # of an error from 16 pairs of chains


@pytest.fixture
def impatient(monkeypatch):
    """Runs give up a hundred times sooner."""
    monkeypatch.setattr(equilibrium, "MOST_WORK", equilibrium.MOST_WORK / 100)


@pytest.mark.parametrize("method", ["auto", "single", "cluster", "tempering"])
@pytest.mark.parametrize("field", [H, np.zeros(10)], ids=["field", "none"])
def test_every_method_matches_enumeration(method, field):
    temperatures = [3.0, 1.0, 3.0, 1.5]
    result = IsingModel(J, field).simulate(temperatures, method=method, random_state=0)
    assert result.temperatures.tolist() == temperatures and result.converged.all()
    for k, temperature in enumerate(temperatures):
        for name, exact in oracle.averages(J, field, temperature).items():
            value, stderr = getattr(result, name)
            assert_estimate(value[k], stderr[k], exact, dof=DOF)
            assert stderr[k] < 0.02


@pytest.mark.parametrize("method", ["single", "cluster", "tempering"])
def test_the_series_and_states_agree_and_a_seed_repeats_them(method):
    model = IsingModel.spin_glass((6, 6), random_state=0)
    options = {"method": method, "n_chains": 20, "n_sweeps": 400, "random_state": 0}
    result, *others = (model.simulate([2, 3], n_threads=n, **options) for n in (1, 2, 5))
    assert result.method == method and result.energy_series.shape == (2, 20, 400)
    np.testing.assert_allclose(result.energy_series.mean(axis=(1, 2)), result.energy.value)
    for series, states in zip(result.energy_series, result.states, strict=True):
        np.testing.assert_allclose(series[:, -1], model.energy(states) / 36)
    for other in others:
        np.testing.assert_array_equal(other.energy_series, result.energy_series)
        np.testing.assert_array_equal(other.states, result.states)


def test_the_errors_cover_the_exact_values_as_often_as_they_should():
    """Over 200 seeds, on a glass so cold that single flips are slow."""
    glass = IsingModel.spin_glass((4, 4), random_state=0)
    results = [glass.simulate(0.7, random_state=seed) for seed in range(200)]
    for name, exact in oracle.averages(glass.couplings.toarray(), glass.field, 0.7).items():
        values, errors = np.array([getattr(result, name) for result in results])[..., 0].T
        widths = np.array([1, 2])
        counts = (np.abs(values - exact) <= widths[:, None] * errors).sum(axis=1)
        assert_counts(counts, 200, 1 - 2 * stats.t.sf(widths, DOF))


@pytest.mark.parametrize("coupling", [1, -1])
def test_a_cold_antiferromagnet_has_the_heat_capacity_of_the_ferromagnet(coupling):
    capacity = IsingModel.lattice((32, 32), coupling).thermal_averages(1.0, random_state=0)[2]
    exact = np.diff([oracle.lattice_log_partition(32, 1 / b) for b in (0.999, 1, 1.001)], 2) / 1e-6
    assert_estimate(*capacity, exact / 32**2, dof=DOF)
    assert capacity.stderr < 0.001


@pytest.mark.parametrize("field", [0.05, -0.4, 1e200])
def test_a_mirror_image_that_is_too_rare_to_meet_counts(field):
    """In a field of -0.4 it has a chance of 3e-6, and makes 4% of the susceptibility."""
    model = IsingModel.lattice((4, 4), field=field)
    result = model.simulate(1.0, random_state=0)
    exact = oracle.averages(model.couplings.toarray(), np.minimum(model.field, 1e3), 1.0)
    for name in "magnetization", "heat_capacity", "susceptibility":
        assert_estimate(*getattr(result, name), exact[name], dof=DOF, rounding=1e-12)


def test_the_mirror_image_makes_the_susceptibility_of_a_large_lattice_in_a_weak_field():
    n, field, moment = 32**2, 0.005, (1 - np.sinh(2) ** -4) ** (1 / 8)
    found = IsingModel.lattice((32, 32), field=field).thermal_averages(1.0, random_state=0)
    between = n * (moment / np.cosh(n * moment * field)) ** 2
    assert found.susceptibility.value == pytest.approx(between, abs=0.003)  # flips add 0.0015


@pytest.mark.parametrize("n_hubs", [1, 4])
def test_a_narrow_valley_that_annealing_misses_is_found_or_warned_of(impatient, n_hubs):
    """With the hubs down, 40 leaves are free. With all spins up, the energy is 24 lower."""
    couplings = np.zeros((n_hubs + 40,) * 2)
    couplings[:n_hubs, n_hubs:] = 1 / n_hubs
    model = IsingModel(couplings + couplings.T, np.r_[np.full(n_hubs, -28 / n_hubs), np.ones(40)])
    assert model.minimize(0.1, random_state=0).energies[0] == -52
    try:
        assert model.thermal_averages(0.3, random_state=0).magnetization.value > 0.999
    except ConvergenceWarning as warning:
        assert "not in equilibrium" in str(warning)


def test_a_run_that_meets_no_flip_has_errors_that_allow_for_one():
    model = IsingModel.lattice((4, 4))
    result = model.simulate(0.5, random_state=0)
    assert np.ptp(result.energy_series) == 0
    for name, exact in oracle.averages(model.couplings.toarray(), model.field, 0.5).items():
        assert_estimate(*getattr(result, name), exact, dof=DOF)
        assert getattr(result, name).stderr < 1e-4


def test_a_long_run_records_only_some_of_its_steps(monkeypatch):
    monkeypatch.setattr(equilibrium, "_MOST_FIXED_RECORDS", 32 * 5000)
    result = IsingModel(J, H).simulate(2.0, n_sweeps=20_000, random_state=0)
    assert result.record_every == 4 and result.energy_series.shape == (1, 32, 5000)
    assert_estimate(*result.energy, oracle.averages(J, H, 2.0)["energy"], dof=DOF)


@pytest.mark.parametrize("model", [IsingModel.lattice((8,)), IsingModel(np.zeros((8, 8)))])
def test_metropolis_sweeps_that_keep_to_a_part_of_the_states_warn(model):
    with pytest.warns(ConvergenceWarning, match="leave out dynamics"):
        model.thermal_averages(1.0, dynamics="metropolis", random_state=0)


def test_edited_terms_count_or_are_refused():
    model = IsingModel.lattice((10,))
    model.couplings, model.field = J.copy(), 0.25
    fresh = IsingModel(J, 0.25)
    assert model.thermal_averages(2, random_state=0) == fresh.thermal_averages(2, random_state=0)
    assert model.energy(np.ones(10)) == fresh.energy(np.ones(10))
    model.couplings[0, 1] += 1
    with pytest.raises(ValueError, match="couplings must be symmetric"):
        model.sample(1)
    fresh.field[3] = np.nan
    with pytest.raises(ValueError, match="field must be finite"):
        fresh.anneal()


def test_an_extreme_temperature_is_refused_only_where_it_matters():
    assert IsingModel.lattice((4, 4)).thermal_averages(1e-320).energy.value == -2
    with pytest.raises(ValueError, match="from 1e-300 to 1e300, got 1e-305"):
        IsingModel.lattice((4, 4), 1e-305).thermal_averages(1e-305)


def test_many_small_terms_beside_a_large_one_add_up():
    """A field holds all spins but the first up, and cancels the large term on that one."""
    couplings = sp.lil_array((1002, 1002))
    couplings[0, 1], couplings[0, 2:] = 1024, 1e-4
    model = IsingModel(couplings + couplings.T, np.r_[-1024, 2048, np.full(1000, 50)])
    options = {"n_sweeps": 12, "order": "random", "initial": np.ones(1002), "random_state": 0}
    assert_mean(model.sample(3000, **options)[:, 0], np.tanh(0.1))


def test_samples_of_a_cold_lattice_are_ordered_either_way():
    moments = IsingModel.lattice((64, 64)).sample(128, temperature=1.5, random_state=0).mean(axis=1)
    assert_mean(np.abs(moments), (1 - np.sinh(2 / 1.5) ** -4) ** (1 / 8))
    assert np.abs(moments).min() > 0.95
    assert_counts([np.sum(moments > 0)], 128, 0.5)


def test_the_critical_lattice_has_its_binder_cumulant_and_susceptibility():
    result = IsingModel.lattice((64, 64)).simulate(CRITICAL, random_state=0)
    assert result.method == "cluster"
    assert_estimate(*result.binder_cumulant, 0.611, dof=DOF, rounding=0.0005)
    assert_estimate(*result.susceptibility, 47, dof=DOF, rounding=1)
    assert result.binder_cumulant.stderr < 0.003 and result.susceptibility.stderr < 1.5


def test_a_cold_glass_has_the_averages_that_tempering_gives():
    glass = IsingModel.spin_glass((8, 8, 8), distribution="binary", random_state=0)
    energy, _, capacity, _ = glass.thermal_averages(0.7, random_state=0)
    assert_estimate(*energy, -1.788, dof=DOF, rounding=0.0005)
    assert_estimate(*capacity, 0.10, dof=DOF, rounding=0.005)
    assert energy.stderr < 0.001 and capacity.stderr < 0.01


@pytest.mark.parametrize("temperature", [0.3, 2.0])
@pytest.mark.parametrize("field", [H[:6], np.zeros(6)], ids=["field", "none"])
def test_samples_are_independent_draws_of_the_boltzmann_distribution(temperature, field):
    couplings = oracle.random_model(6)[0]
    spins = IsingModel(couplings, field).sample(32 * 400, temperature=temperature, random_state=0)
    law = oracle.boltzmann(couplings, field, temperature)
    assert_distribution(state_index(spins), law)
    earlier, later = state_index(spins).reshape(200, 2, 32).transpose(1, 0, 2)
    assert_distribution((64 * earlier + later).ravel(), np.kron(law, law))


@pytest.mark.parametrize("plain", [{}, {"n_sweeps": 100}, {"n_sweeps": 100, "order": "random"}])
def test_a_huge_coupling_beside_a_glass_leaves_it_alone(plain):
    couplings = oracle.random_model(5)[0]
    model = IsingModel(sp.block_diag([couplings, [[0, 1e40], [1e40, 0]]]))
    spins = model.sample(5000, temperature=1.5, random_state=0, **plain)
    assert np.all(spins[:, 5] == spins[:, 6])
    assert_distribution(state_index(spins[:, :5]), oracle.boltzmann(couplings, np.zeros(5), 1.5))


def test_a_huge_coupling_costs_the_heat_capacity_no_precision():
    model = IsingModel(sp.block_diag([J, [[0, 1e40], [1e40, 0]]]))
    exact = oracle.averages(J, np.zeros(10), 1.5)["heat_capacity"] * 10 / 12
    assert_estimate(*model.thermal_averages(1.5, random_state=0).heat_capacity, exact, dof=DOF)


def test_the_formula_for_a_lattice_matches_enumeration():
    energies = IsingModel.lattice((4, 4)).energy(oracle.all_spins(16))
    for temperature in 1.5, 3.0:
        exact = logsumexp(-energies / temperature)
        assert oracle.lattice_log_partition(4, temperature) == pytest.approx(exact)
        assert IsingModel.lattice((4, 4)).log_partition(temperature) == pytest.approx((exact, 0))


@pytest.mark.parametrize("temperature", [1.0, CRITICAL, 10.0])
def test_log_z_of_a_lattice_is_the_exact_one(temperature):
    value, stderr = IsingModel.lattice((16, 16)).log_partition(temperature, random_state=0)
    assert_estimate(value, stderr, oracle.lattice_log_partition(16, temperature), dof=DOF)
    assert stderr < 0.05


@pytest.mark.parametrize("temperature", [0.2, 2.0])
def test_log_z_of_a_glass_in_a_field_is_the_exact_one(temperature):
    model = IsingModel(sp.block_diag([J] * 4), np.tile(H, 4))
    value, stderr = model.log_partition(temperature, random_state=0)
    exact = 4 * logsumexp(-oracle.energy(J, H, oracle.all_spins(10)) / temperature)
    assert_estimate(value, stderr, exact, dof=DOF)
    assert stderr < 0.05


def test_single_flips_that_leave_a_lattice_in_domains_warn(impatient):
    with pytest.warns(ConvergenceWarning, match="at temperature 1:.*method='auto'"):
        result = IsingModel.lattice((64, 64)).simulate([1, 6], method="single", random_state=0)
    assert result.converged.tolist() == [False, True]


@pytest.mark.parametrize(
    "call",
    [
        lambda glass: glass.simulate(0.3, random_state=0),
        lambda glass: glass.simulate(0.3, n_sweeps=100, random_state=0),
        lambda glass: glass.sample(5, temperature=0.3, random_state=0),
        lambda glass: glass.thermal_averages(0.3, random_state=0),
        lambda glass: glass.thermal_averages(0.3, dynamics="gibbs", random_state=0),
        lambda glass: glass.log_partition(0.3, random_state=0),
    ],
)
def test_a_glass_that_is_out_of_reach_warns(impatient, call):
    with pytest.warns(ConvergenceWarning, match="not in equilibrium"):
        call(IsingModel.spin_glass((8, 8, 8), random_state=0))


def test_the_autocorrelation_time_of_a_known_process():
    """Spins that flip with probability p a step have the time (1 - p) / 2p."""
    chances = np.array([0.5, 0.1, 0.02])
    flips = np.random.default_rng(0).random((3, 64, 20_000)) < chances[:, None, None]
    times = _autocorrelation_times(np.cumsum(flips, axis=2) % 2.0)
    np.testing.assert_allclose(times, (1 - chances) / (2 * chances), rtol=0.1)


def test_a_ladder_keeps_its_temperatures_and_spaces_the_rest_evenly():
    def energies(temperatures):  # of 1,000 free spins in a field
        return -1000 * np.tanh(1 / temperatures)

    scouted, kept = np.r_[np.geomspace(0.5, 50, 40), np.inf], np.array([0.5, 2, np.inf])
    with np.errstate(divide="ignore"):
        ladder = spaced_ladder(scouted, energies(scouted), kept)
    assert np.isin(kept, ladder).all()
    np.testing.assert_allclose(distances(ladder, energies(ladder)), SPACING, rtol=0.1)
