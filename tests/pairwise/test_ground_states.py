"""`minimize` and its parts, and annealing where a problem has several scales."""

import numpy as np
import pytest
import scipy.sparse as sp

import spin_oracle as oracle
from boltzcore import IsingModel
from boltzcore._pairwise.blocks import Blocks
from boltzcore._pairwise.elimination import Elimination
from boltzcore._pairwise.engine import all_states
from boltzcore._pairwise.population import Population


def lowest_energy(couplings, field):
    return oracle.energy(couplings, field, oracle.all_spins(len(field))).min()


def assert_distinct_minima(model, result):
    states, energies = result
    assert states.dtype == np.int8 and 1 <= len(states) == len(np.unique(states, axis=0)) <= 16
    assert np.all(np.diff(energies) >= 0)
    np.testing.assert_array_equal(energies, model.energy(states))
    assert np.all(states * (states @ model.couplings + model.field) > -1e-9)


@pytest.mark.parametrize("n", [1, 2, 5, 16])
@pytest.mark.parametrize("density", [0, 0.3, 1])
@pytest.mark.parametrize("strength", [0, 1])
def test_a_small_model_is_solved_exactly(n, density, strength):
    couplings, field = oracle.random_model(n, n, density)
    model = IsingModel(couplings, strength * field)
    result = model.minimize(1e9)
    assert result.energies[0] == pytest.approx(lowest_energy(couplings, strength * field))
    assert_distinct_minima(model, result)


def test_an_unfrustrated_model_is_solved_exactly():
    signs = np.random.default_rng(0).choice([-1, 1], 1000)
    couplings = IsingModel.lattice((10, 10, 10)).couplings * np.outer(signs, signs)
    result = IsingModel(couplings, signs / 100).minimize(1e9)
    np.testing.assert_array_equal(result.states, [signs])


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("strength", [0, 1])
def test_the_search_finds_the_ground_state_of_each_part(n_threads, strength):
    parts = [oracle.random_model(10, seed) for seed in range(8)]
    couplings, fields = zip(*parts, strict=True)
    model = IsingModel(sp.block_diag(couplings), strength * np.concatenate(fields))
    result = model.minimize(0.5, n_threads=n_threads)
    exact = sum(lowest_energy(J, strength * h) for J, h in parts)
    assert result.energies[0] == pytest.approx(exact)
    assert_distinct_minima(model, result)


def test_no_time_at_all_still_gives_local_minima():
    model = IsingModel.spin_glass((8, 8, 8), random_state=0)
    assert_distinct_minima(model, model.minimize(1e-9))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("rounded", [np.asarray, np.round])
def test_elimination_keeps_the_ground_state_and_all_differences_of_energy(seed, rounded):
    couplings, field = map(rounded, oracle.random_model(14, seed, density=0.35))
    field[::2] = 0
    model = IsingModel(couplings, field)
    elimination = Elimination(model._problem(1), lambda _: True, np.random.default_rng(0))
    states = all_states(elimination.problem.n_spins)
    energies = model.energy(elimination.expand(states))
    assert states.shape[1] < 14
    assert energies.min() == pytest.approx(lowest_energy(couplings, field))
    assert np.ptp(energies - elimination.problem.energies(states)) < 1e-12


def test_blocks_hold_their_parents_and_keep_all_differences_of_energy():
    model = IsingModel.spin_glass((6, 6), field=0.2, random_state=0)
    parents = model.anneal(3, n_sweeps=3, random_state=0).states
    blocks = Blocks(model._problem(1), parents)
    np.testing.assert_array_equal(blocks.expand(blocks.parents), parents)
    assert 2 < blocks.problem.n_spins < 18
    states = all_states(blocks.problem.n_spins)
    assert np.ptp(model.energy(blocks.expand(states)) - blocks.problem.energies(states)) < 1e-12


@pytest.mark.parametrize("n_parts", [1, 8], ids=["dense", "sparse"])
def test_tabu_search_leaves_a_local_minimum_and_returns_the_lowest_state_it_met(n_parts):
    couplings, field = oracle.random_model(15, seed=1)
    free = 15 * (n_parts - 1)
    pinned = np.r_[field, np.full(free, 100)]
    model = IsingModel(sp.block_diag([couplings, sp.csr_array((free, free))]), pinned)
    spins = model.anneal(8, temperatures=0, random_state=0).states
    ground = lowest_energy(couplings, field) - 100 * free
    assert model.energy(spins).max() > ground + 1
    model._problem(2).graph.tabu_search(spins, [5] * 8, seconds=0.2, seed=0, n_threads=2)
    np.testing.assert_allclose(model.energy(spins), ground)


@pytest.mark.parametrize(("least_distance", "n_down"), [(0, [0, 1, 2]), (2, [0, 3, 6])])
def test_a_population_keeps_its_lowest_states_that_lie_apart(least_distance, n_down):
    states = np.where(np.tri(20, k=-1), -1, 1).astype(np.int8)
    population = Population(IsingModel(np.zeros((20, 20)), 1)._problem(1), states[-3:])
    assert population.admit(states[:8], least_distance) > 0
    np.testing.assert_array_equal(population.states, states[n_down])


def test_a_flip_is_cheap_if_the_neighbours_that_bar_it_are():
    """Bit 2 is barred by two bits that are each worth 1, and bit 3 is worth nothing."""
    model = IsingModel.from_qubo({(k, k): -(k < 3) for k in range(4)} | {(0, 2): 100, (1, 2): 100})
    costs, barriers = model._problem(1).graph.flip_costs(np.array([1, 1, -1, 1], np.int8))
    assert costs.tolist() == [1, 1, 199, 0] and barriers.tolist() == [1, 1, 2, 0]


def test_a_large_penalty_does_not_hide_the_objective():
    """The largest independent set of this graph has about 41 nodes."""
    edges = np.triu(np.random.default_rng(0).random((200, 200)) < 0.1, 1)

    def sizes(penalty):
        model = IsingModel.from_qubo(penalty * edges - np.eye(200))
        return -model.objective(model.anneal(random_state=0).states)

    for penalty in 2, 100, 1e6:
        assert sizes(penalty)[0] >= 41 and sizes(penalty).mean() >= 39


@pytest.mark.parametrize("n_reads", [1, 2, 100])
def test_a_small_term_survives_beside_large_ones(n_reads):
    model = IsingModel.from_qubo({(0, 0): -1, (1, 1): 1e7, (0, 1): 1e7})
    for seed in range(10):
        assert np.all(model.objective(model.anneal(n_reads, random_state=seed).states) == -1)


@pytest.mark.parametrize("search", [IsingModel.anneal, IsingModel.minimize])
def test_a_huge_coupling_beside_a_glass_hides_none_of_its_energies(search):
    couplings = oracle.random_model(14)[0]
    model = IsingModel(sp.block_diag([couplings, 1e40 * (1 - np.eye(5))]))
    states = search(model, random_state=0).states
    energies = oracle.energy(couplings, np.zeros(14), states[:, :14])
    assert energies[0] == pytest.approx(lowest_energy(couplings, np.zeros(14)))
    assert np.all(np.diff(energies) > -1e-9)
