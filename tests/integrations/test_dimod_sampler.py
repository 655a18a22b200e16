"""The dimod samplers: dimod's own battery, and the meaning of each argument."""

import _thread
import inspect
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import spin_oracle as oracle
from stats import assert_counts, assert_distribution, state_index

dimod = pytest.importorskip("dimod")
from boltzcore.integrations import dimod as integration  # noqa: E402

SAMPLER = integration.SimulatedAnnealingSampler()
J, H = oracle.random_model(5)
BQM = dimod.BQM(-H, -np.triu(J), 1.25, "SPIN")
UP = (np.ones((1, 5), dtype=np.int8), range(5))


@dimod.testing.load_sampler_bqm_tests(integration.SimulatedAnnealingSampler)
class TestBattery(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(SAMPLER)


@dimod.testing.load_sampler_bqm_tests(integration.GroundStateSampler)
class TestBatteryOfGroundStates(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(integration.GroundStateSampler())


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_the_ground_state_sampler_finds_the_ground_state(vartype):
    bqm = dimod.generators.gnp_random_bqm("abcdefghijklmnopqr", 1, vartype, random_state=0)
    bqm.scale(-1, ignored_interactions=list(bqm.quadratic)[::2])
    samples = integration.GroundStateSampler().sample(bqm, time_limit=0.2)
    dimod.testing.assert_sampleset_energies(samples, bqm)
    assert samples.first.sample == dimod.ExactSolver().sample(bqm).first.sample


@pytest.mark.parametrize("num_reads", [1, 100])
def test_a_small_term_survives_beside_large_ones(num_reads):
    qubo = {(0, 0): -1, (1, 1): 1e7, (0, 1): 1e7}
    assert np.all(SAMPLER.sample_qubo(qubo, num_reads=num_reads, seed=0).record.energy == -1)
    with pytest.warns(UserWarning, match="float64"):
        SAMPLER.sample_qubo(qubo | {(0, 1): 1e20}, num_reads=num_reads)


def test_the_signature_is_that_of_dwave_samplers():
    theirs = pytest.importorskip("dwave.samplers").SimulatedAnnealingSampler()
    wanted = [(p.name, p.default) for p in inspect.signature(theirs.sample).parameters.values()]
    found = [(p.name, p.default) for p in inspect.signature(SAMPLER.sample).parameters.values()]
    assert found[: len(wanted) - 1] == wanted[:-1]
    assert theirs.parameters.items() <= SAMPLER.parameters.items()
    assert theirs.sample(BQM).info["timing"].keys() == SAMPLER.sample(BQM).info["timing"].keys()


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, object])
def test_any_model_reaches_its_ground_state_with_float64_energies(vartype, dtype):
    labels = ["b", 3, ("a", 1), frozenset([2]), 0]
    bqm = dimod.BQM(BQM.change_vartype(vartype, inplace=False), dtype=dtype)
    bqm.relabel_variables(dict(enumerate(labels)))
    exact = dimod.BQM(bqm, dtype=np.float64)
    samples = SAMPLER.sample(bqm, num_reads=20, seed=0)
    assert samples.vartype is bqm.vartype and len(samples) == 20
    np.testing.assert_allclose(samples.record.energy, exact.energies(samples), rtol=1e-13)
    assert samples.first.sample == dimod.ExactSolver().sample(exact).first.sample


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("criteria", ["Metropolis", "Gibbs"])
@pytest.mark.parametrize("randomize", [False, True])
@pytest.mark.parametrize(
    ("arguments", "betas"),
    [
        ({"beta_range": (0.1, 0.9), "num_sweeps": 1}, [0.9]),
        ({"beta_range": (0.1, 0.9), "num_sweeps": 3}, [0.1, 0.3, 0.9]),
        ({"beta_range": (0, 1), "num_sweeps": 3, "beta_schedule_type": "linear"}, [1e-99, 0.5, 1]),
        (
            {"beta_schedule": [1, 0.2], "beta_schedule_type": "custom", "num_sweeps_per_beta": 2},
            [1, 1, 0.2, 0.2],
        ),
    ],
)
def test_each_sweep_has_its_beta(vartype, criteria, randomize, arguments, betas):
    law = np.eye(32)[31]
    for beta in betas:
        order = "random" if randomize else "sequential"
        law = law @ oracle.sweep_matrix(J, H, 1 / beta, criteria.lower(), order)
    samples = SAMPLER.sample(
        BQM.change_vartype(vartype, inplace=False),
        num_reads=20_000,
        initial_states=UP,
        initial_states_generator="tile",
        randomize_order=randomize,
        proposal_acceptance_criteria=criteria,
        seed=0,
        **arguments,
    )
    assert_distribution(state_index(samples.record.sample), law)


@pytest.mark.parametrize("kind", ["geometric", "linear"])
@pytest.mark.parametrize("num_sweeps", [1, None])
def test_weak_uncoupled_fields_reach_the_ground_state(kind, num_sweeps):
    h = np.tile([0.001, -0.001], 50)
    options = {"num_sweeps": num_sweeps, "beta_schedule_type": kind}
    samples = SAMPLER.sample_ising(list(h), {}, num_reads=10, seed=0, **options)
    assert np.all(samples.record.sample == -np.sign(h))


def test_no_sweeps_return_the_initial_states_then_random_ones():
    bqm = dimod.BQM({"a": 1, "b": 1}, {("a", "c"): 2}, 0, "BINARY")
    initial = [{"c": 1, "a": -1, "b": 1}]
    samples = SAMPLER.sample(bqm, num_sweeps=0, initial_states=initial, num_reads=1001, seed=0)
    assert dict(samples.samples(sorted_by=None)[0]) == {"a": 0, "b": 1, "c": 1}
    assert_counts(samples.record.sample[1:].sum(axis=0), 1000, 0.5)


@pytest.mark.parametrize("last", [1, 16, 21, 99])
def test_an_interrupt_function_is_called_for_each_read(last):
    calls = []
    samples = SAMPLER.sample(
        BQM, num_reads=40, interrupt_function=lambda: calls.append(0) or len(calls) == last
    )
    assert len(samples) == len(calls) == min(last, 40)


def test_a_seed_repeats_at_any_thread_count():
    def draw(**options):
        return SAMPLER.sample(BQM, (0.1, 0.1), 50, **options).record.sample.tobytes()

    assert draw(seed=1, n_threads=1) == draw(seed=1, n_threads=2) == draw(seed=1, n_threads=5)
    assert draw() != draw()


def test_a_time_limit_ends_an_endless_run():
    samples = SAMPLER.sample(BQM, num_reads=20, num_sweeps=10**12, time_limit=0.05)
    assert len(samples) == 20
    dimod.testing.assert_sampleset_energies(samples, BQM)


def test_two_samplers_run_at_the_same_time():
    """One never ends by itself: the other must finish meanwhile, and then interrupts it."""

    def sample_then_interrupt():
        try:
            return SAMPLER.sample(BQM, num_reads=20, num_sweeps=10**5, seed=0)
        finally:
            _thread.interrupt_main()

    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
        pool.submit(time.sleep, 0.1)
        other = pool.submit(sample_then_interrupt)
        SAMPLER.sample(BQM, num_reads=20, num_sweeps=10**15)
    alone = SAMPLER.sample(BQM, num_reads=20, num_sweeps=10**5, seed=0)
    np.testing.assert_array_equal(other.result().record, alone.record)


def test_an_unknown_argument_warns():
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning):
        SAMPLER.sample(BQM, annealing_time=20)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"num_reads": 0}, ValueError),
        ({"num_reads": 1.5}, TypeError),
        ({"num_sweeps": -1}, ValueError),
        ({"num_sweeps": 5, "num_sweeps_per_beta": 2}, ValueError),
        ({"num_sweeps_per_beta": 0}, ValueError),
        ({"seed": "a"}, TypeError),
        ({"seed": -1}, ValueError),
        ({"beta_range": (1, 2, 3)}, ValueError),
        ({"beta_range": (0, 1)}, ValueError),
        ({"beta_range": (np.nan, 1)}, ValueError),
        ({"beta_schedule": [1, 2]}, ValueError),
        ({"beta_schedule_type": "custom"}, ValueError),
        ({"beta_schedule_type": "other"}, ValueError),
        ({"beta_schedule": [-1], "beta_schedule_type": "custom"}, ValueError),
        ({"num_sweeps": 3, "beta_schedule": [1], "beta_schedule_type": "custom"}, ValueError),
        ({"beta_range": (1, 2), "beta_schedule": [1], "beta_schedule_type": "custom"}, ValueError),
        ({"initial_states": {0: 1}}, ValueError),
        ({"initial_states_generator": "other"}, ValueError),
        ({"interrupt_function": 1}, TypeError),
        ({"proposal_acceptance_criteria": "other"}, ValueError),
        ({"time_limit": -1}, ValueError),
    ],
)
def test_a_bad_argument_is_named(arguments, error):
    with pytest.raises(error, match=next(iter(arguments))):
        SAMPLER.sample(BQM, **arguments)


def test_a_bare_qubo_is_no_model():
    with pytest.raises(TypeError, match="bqm must be a BinaryQuadraticModel, got dict"):
        integration.GroundStateSampler().sample({(0, 1): 1})


def test_biases_must_be_finite():
    with pytest.raises(ValueError, match="quadratic biases must be finite"):
        SAMPLER.sample_ising({}, {(0, 1): np.inf})
