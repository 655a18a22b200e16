"""IsingModel's constructors, annealing, promises and errors."""

import _thread
import pickle
import threading

import numpy as np
import pytest
import scipy.sparse as sp

import boltzcore as bc
import spin_oracle as oracle
from boltzcore import IsingModel, _core
from boltzcore._data.matrix import view
from stats import assert_mean

J, H = oracle.random_model(12)
MODEL = IsingModel(J, H)
GROUND = oracle.energy(J, H, oracle.all_spins(12)).min()


@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, sp.csr_matrix, sp.coo_array])
def test_energy_matches_its_formula(container):
    spins = oracle.all_spins(12)[::37]
    model = IsingModel(container(J), H)
    np.testing.assert_allclose(model.energy(spins), oracle.energy(J, H, spins), atol=1e-12)
    assert model.energy(spins[0]).shape == (1,)


@pytest.mark.parametrize(
    ("shape", "periodic", "n_links"),
    [(5, True, 5), (5, False, 4), ((3, 4), False, 17), ((3, 4, 5), True, 180), ((1, 2), True, 2)],
)
def test_lattices_link_nearest_neighbours(shape, periodic, n_links):
    model = IsingModel.lattice(shape, 0.5, np.full(shape, 0.25), periodic)
    assert model.energy(np.ones(model.n_spins)) == -n_links / 2 - model.n_spins / 4
    sides = np.atleast_1d(shape)
    i, j = (np.transpose(np.unravel_index(k, sides)) for k in model.couplings.tocoo().coords)
    gaps = np.minimum(abs(i - j), sides - abs(i - j)) if periodic else abs(i - j)
    assert np.all(gaps.sum(axis=1) == 1)


@pytest.mark.parametrize("build", [IsingModel.lattice, IsingModel.spin_glass])
def test_a_field_may_have_the_shape_of_the_lattice(build):
    np.testing.assert_array_equal(build((3, 4), field=H.reshape(3, 4)).field, H)


def test_spin_glasses_have_the_stated_couplings():
    binary = IsingModel.spin_glass((20, 20), distribution="binary", random_state=0).couplings
    assert (abs(binary) != IsingModel.lattice((20, 20)).couplings).nnz == 0
    assert_mean(sp.triu(binary).data, 0)
    full = sp.triu(IsingModel.spin_glass(100, random_state=0).couplings).data
    assert len(full) == 4950
    assert_mean(full**2, 1 / 100)


@pytest.mark.parametrize("temperatures", [None, "two_phase", (4, 0), np.geomspace(4, 0.01, 2000)])
def test_annealing_finds_the_ground_state(temperatures):
    result = MODEL.anneal(temperatures=temperatures, random_state=0)
    assert result.states.shape == (16, 12) and result.states.dtype == np.int8
    assert result.energies[0] == pytest.approx(GROUND)
    assert np.all(np.diff(result.energies) >= 0)
    np.testing.assert_allclose(result.energies, oracle.energy(J, H, result.states))


@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1e6, 1e200])
def test_the_schedule_follows_the_scale(scale):
    energies = IsingModel(J * scale, H * scale).anneal(random_state=0).energies
    assert energies[0] / scale == pytest.approx(GROUND)


def test_annealing_anneals():
    glass = IsingModel.spin_glass((6, 6, 6), random_state=0)
    quenched = glass.anneal(temperatures=0, random_state=0).energies
    assert glass.anneal(random_state=0).energies.max() < quenched.min()


def test_weak_uncoupled_fields_reach_the_ground_state():
    field = np.tile([0.001, -0.001], 50)
    states = IsingModel(np.zeros((100, 100)), field).anneal(random_state=0).states
    assert np.all(states == np.sign(field))


@pytest.mark.parametrize("time_limit", [None, 0.01])
def test_no_sweeps_return_the_initial_states_and_the_caller_keeps_them(time_limit):
    initial = oracle.all_spins(12)[:3].astype(np.int8)
    states = MODEL.anneal(n_sweeps=0, initial=initial, time_limit=time_limit).states
    np.testing.assert_array_equal(states, initial[np.argsort(MODEL.energy(initial))])
    MODEL.anneal(initial=initial)
    np.testing.assert_array_equal(initial, oracle.all_spins(12)[:3])


@pytest.mark.parametrize("time_limit", [1e-9, 0.05])
def test_a_time_limit_ends_an_endless_run_at_the_last_temperature(time_limit):
    model = IsingModel(np.zeros((12, 12)), H)
    result = model.anneal(40, n_sweeps=10**15, temperatures=(9, 0), time_limit=time_limit)
    assert np.all(result.states == np.sign(H))


@pytest.mark.parametrize("density", [0.05, 1.0])
@pytest.mark.parametrize("order", ["sequential", "random", "synchronous"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_seed_promise(density, order):
    couplings, field = oracle.random_model(70, 1, density)

    def results(container, n_threads, seed=0):
        model = IsingModel(container(couplings), field)
        options = {"n_sweeps": 30, "n_threads": n_threads, "random_state": seed}
        return (
            model.sample(43, temperature=5, order=order, **options).tobytes(),
            model.anneal(43, **options).energies.tobytes(),
            model.thermal_averages(5, n_burn_in=3, order=order, **options),
        )

    assert results(np.asarray, 1) == results(sp.csc_array, 2) == results(sp.coo_matrix, 5)
    assert results(np.asarray, 1)[0] != results(np.asarray, 1, seed=1)[0]


def test_saving_and_pickling_keep_the_model(tmp_path):
    MODEL.save(tmp_path / "model")
    for copy in bc.load(tmp_path / "model"), pickle.loads(pickle.dumps(MODEL)):
        np.testing.assert_array_equal(
            copy.sample(5, random_state=0), MODEL.sample(5, random_state=0)
        )


@pytest.mark.parametrize(
    "endless",
    [
        lambda: MODEL.sample(20, n_sweeps=10**15),
        lambda: MODEL.thermal_averages(1.0, n_burn_in=10**15),
        lambda: IsingModel.spin_glass(50).minimize(1e9),
    ],
)
def test_ctrl_c_stops_an_endless_run(endless):
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, _thread.interrupt_main).start()
        endless()


def test_rounding_may_break_symmetry():
    couplings = IsingModel(J + 1e-15 * np.tri(12, k=-1)).couplings
    assert (couplings != couplings.T).nnz == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: IsingModel(np.zeros((2, 3))), r"square.*\(2, 3\)"),
        (lambda: IsingModel([0, 1]), "square"),
        (lambda: IsingModel([[0, 1], [2, 0]]), r"symmetric, got 1.0 at \(0, 1\) and 2.0"),
        (lambda: IsingModel([[0, np.nan], [np.nan, 0]]), "couplings must be finite, got nan"),
        (lambda: IsingModel(np.eye(2)), r"diagonal, got 1.0 at \(0, 0\)"),
        (lambda: IsingModel(J, [1, 2]), r"field .* \(12,\)"),
        (lambda: IsingModel(J, np.inf), "field must be finite"),
        (lambda: IsingModel(J, "up"), "field must hold real numbers"),
        (lambda: IsingModel.lattice((3, 0)), "shape"),
        (lambda: IsingModel.lattice(2.5), "shape"),
        (lambda: MODEL.energy(np.zeros((1, 12))), "spins must hold only -1 and 1, got 0"),
        (lambda: MODEL.energy(np.ones((1, 3))), "12 columns"),
        (lambda: MODEL.sample(0), "n_samples"),
        (lambda: MODEL.sample(1, temperature=-1), "temperature .* got -1"),
        (lambda: MODEL.sample(1, dynamics="descent"), "dynamics"),
        (lambda: MODEL.sample(1, dynamics="metropolis", order="synchronous"), "needs dynamics"),
        (lambda: MODEL.sample(3, initial=np.ones((2, 12))), "1 or 3 rows"),
        (lambda: MODEL.thermal_averages(0), "temperature"),
        (lambda: MODEL.anneal(temperatures=[1, -1]), "temperatures must be >= 0"),
        (lambda: MODEL.anneal(temperatures=[]), "non-empty"),
        (lambda: MODEL.anneal(temperatures="fast"), "two_phase"),
        (lambda: MODEL.anneal(time_limit=0), "time_limit"),
        (lambda: MODEL.minimize(-1), "time_limit .* got -1"),
        (lambda: MODEL.simulate([1, 0]), "temperatures must be > 0, got 0.*minimize"),
        (lambda: MODEL.simulate([[1, 2]]), r"temperatures .* shape \(1, 2\)"),
        (lambda: MODEL.simulate(np.nan), "temperatures must be finite"),
        (lambda: MODEL.simulate(1, method="wolff"), "method .*tempering"),
        (lambda: MODEL.simulate(1, n_chains=10), "n_chains must be a multiple of 4, got 10"),
        (lambda: MODEL.simulate(1, n_sweeps=0), "n_sweeps"),
        (lambda: MODEL.log_partition(0), "temperature"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_what_cannot_fit_in_memory_is_refused():
    with pytest.raises(MemoryError, match="lattice"):
        IsingModel.lattice((10**6, 10**6))
    with pytest.raises(MemoryError, match="n_chains"):
        MODEL.simulate(np.arange(1, 1000), n_chains=10**9)


def test_an_edited_model_cannot_crash():
    model = IsingModel(J, H)
    model.couplings.indices[0] = 10**9
    calls = lambda: model.sample(1), lambda: model.simulate(1), lambda: model.energy(np.ones(12))
    for call in model.anneal, model.minimize, model.log_partition, *calls:
        with pytest.raises(ValueError, match="out of range"):
            call()


@pytest.mark.parametrize(
    "change",
    [
        {"couplings": view(np.zeros((3, 2)))},
        {"field": np.zeros(3, np.float32)},
        {"spins": np.ones((3, 1), np.int8)},
        {"n_records": 3},
    ],
)
def test_the_binding_checks_every_shape(change):
    arguments = {
        "couplings": view(np.zeros((2, 2))),
        "scale": 1.0,
        "field": np.zeros(2, np.float32),
        "spins": np.ones((3, 2), np.int8),
        "schedule": one_sweep(np.ones(1), "random"),
    } | dict(n_records=2, seed=0, n_threads=1)
    assert _core.pairwise.advance(**arguments)[0].shape == (3, 2)
    with pytest.raises(ValueError):
        _core.pairwise.advance(**arguments | change)


def one_sweep(temperatures, order):
    return _core.pairwise.Schedule(
        temperatures, dynamics="gibbs", order=order, n_sweeps=1, seconds=0
    )


def ensemble_of(graph, *shape):
    spins = np.ones(shape, np.int8)
    return _core.pairwise.Ensemble(graph, np.ones(1), spins, np.ones(12, np.int8), "random", 0)


@pytest.mark.parametrize(
    "call",
    [
        lambda graph: one_sweep(np.ones(0), "random"),
        lambda graph: one_sweep(np.ones(1), "other"),
        lambda graph: _core.pairwise.Graph(np.arange(2), np.ones(1, int), np.ones(1), np.ones(1)),
        lambda graph: graph.energies(np.ones((1, 11), np.int8), n_threads=1),
        lambda graph: graph.descend(np.ones((1, 11), np.int8), n_threads=1),
        lambda graph: graph.tabu_search(
            np.ones((1, 12), np.int8), [1, 1], seconds=0, seed=0, n_threads=1
        ),
        lambda graph: ensemble_of(graph, 1, 3, 12),
        lambda graph: ensemble_of(graph, 2, 2, 12),
        lambda graph: ensemble_of(graph, 1, 2, 12).states(1),
    ],
)
def test_the_bindings_of_a_graph_check_theirs(call):
    with pytest.raises(ValueError):
        call(MODEL._problem(1).graph)


def test_complex_couplings_are_named():
    with pytest.raises(ValueError, match="couplings must be real, got type complex128"):
        IsingModel(np.array([[0, 1j], [1j, 0]]))
