"""The core's fully connected models, against plain NumPy and enumeration."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import potts_oracle as oracle
from boltzcore import _core
from boltzcore._boltzmann import partition
from boltzcore._boltzmann.epoch import run_updates
from boltzcore._boltzmann.graph import Parameters
from boltzcore._boltzmann.plan import Arguments, make_plan
from boltzcore._boltzmann.sites import Sites
from boltzcore._boltzmann.training import new_training
from stats import assert_counts, assert_distribution, assert_estimate, assert_mean

SMALL = [Sites(6), Sites(4, 3), Sites(3, 9), Sites(2, 21), Sites(1, 70)]
AWKWARD = [Sites(1), Sites(33), Sites(150), Sites(1, 2), Sites(17, 7), Sites(35, 21), Sites(3, 70)]
N_CHAINS = 20_000


def random_codes(sites, n, seed=0):
    return np.random.default_rng(seed).integers(sites.n_values, size=(n, sites.n_sites))


def swept(graph, codes, betas, seed=0, **options):
    chains = graph.sites.states(codes)
    graph.sweep(chains, np.asarray(betas, float), seed, **options)
    return chains.codes()


@pytest.mark.parametrize("sites", AWKWARD, ids=str)
def test_inputs_and_log_weights_match_numpy(sites):
    parameters, codes = oracle.random_parameters(sites), random_codes(sites, 300)
    graph, x = oracle.graph_of(sites, parameters), oracle.units_of(sites, codes)
    states = sites.states(codes)
    assert_array_equal(states.codes(), codes)
    assert_array_equal(states.counts(np.arange(300.0)), np.arange(300) @ x)
    assert_allclose(graph.inputs(states), x @ parameters.couplings + parameters.fields, atol=1e-4)
    assert_allclose(graph.log_weights(codes), oracle.log_weights(sites, parameters, codes), 1e-12)
    assert_array_equal(graph.parameters().couplings, parameters.couplings)


@pytest.mark.parametrize("sites", SMALL, ids=str)
@pytest.mark.parametrize("n_sweeps", [1, 4])
def test_sweeps_keep_the_exact_distribution(sites, n_sweeps):
    parameters = oracle.random_parameters(sites)
    law, graph = oracle.law(sites, parameters), oracle.graph_of(sites, parameters)
    starts = np.random.default_rng(0).choice(oracle.all_codes(sites), N_CHAINS, p=law)
    assert_distribution(oracle.index_of(sites, swept(graph, starts, [1] * n_sweeps)), law)


@pytest.mark.parametrize("sites", SMALL, ids=str)
@pytest.mark.parametrize("beta", [0, 0.4, 1])
def test_chains_from_one_state_reach_each_point_of_the_path(sites, beta):
    parameters = oracle.random_parameters(sites, scale=0.7)
    graph = oracle.graph_of(sites, parameters)
    fields = beta * parameters.fields + (1 - beta) * graph.base
    law = oracle.law(sites, Parameters(beta * parameters.couplings, fields))
    ends = swept(graph, np.zeros((N_CHAINS, sites.n_sites), int), [beta] * 30)
    assert_distribution(oracle.index_of(sites, ends), law)


@pytest.mark.parametrize(
    ("sites", "free"), [(Sites(100), [0, 31, 32, 33, 99]), (Sites(37, 5), [0, 16, 36])], ids=str
)
def test_a_few_free_sites_of_a_large_model_follow_their_conditional(sites, free):
    """The sites lie on both sides of tiles and bands. Every other chain is clamped whole."""
    parameters = oracle.random_parameters(sites, scale=0.3)
    row, few = random_codes(sites, 1), Sites(len(free), sites.n_states)
    options = row.repeat(few.n_values ** len(free), axis=0)
    options[:, free] = oracle.all_codes(few)
    weights = np.exp(oracle.log_weights(sites, parameters, options))
    marks = np.zeros((N_CHAINS, sites.n_sites), bool)
    marks[::2, free] = True
    starts = row.repeat(N_CHAINS, axis=0)
    ends = swept(oracle.graph_of(sites, parameters), starts, [1] * 10, free=marks)
    assert_array_equal(ends[~marks], starts[~marks])
    assert_distribution(oracle.index_of(few, ends[::2, free]), weights / weights.sum())


@pytest.mark.parametrize("sites", [Sites(70, 5), Sites(3, 70)], ids=str)
def test_long_lists_without_the_commonest_states_draw_as_whole_ones_do(sites):
    """Marks keep the plain path. Both take the same random numbers, so only rounding differs."""
    graph = oracle.graph_of(sites, oracle.random_parameters(sites, scale=0.2))
    starts, free = np.zeros((2000, sites.n_sites), int), np.ones(sites.n_sites, bool)
    is_same = swept(graph, starts, [0.5, 1, 1]) == swept(graph, starts, [0.5, 1, 1], free=free)
    assert is_same.all(axis=1).mean() > 0.99


@pytest.mark.parametrize("sites", [Sites(40), Sites(40, 3)], ids=str)
def test_rare_states_have_their_probability(sites):
    p = np.resize([1e-4, 1e-2, 1 - 1e-4 - 1e-2], sites.n_units)
    parameters = Parameters(np.zeros((sites.n_units,) * 2), sites.fields_for(p))
    ends = swept(oracle.graph_of(sites, parameters), np.zeros((100_000, 40), np.int8), [1])
    counts = sites.states(ends).counts(np.ones(len(ends)))
    assert_counts([counts[k:39:3].sum() for k in range(3)], 13 * len(ends), p[:3])


@pytest.mark.parametrize("sites", SMALL[:4], ids=str)
@pytest.mark.parametrize("is_reverse", [False, True])
def test_annealing_gives_the_partition_function(sites, is_reverse):
    parameters, rng = oracle.random_parameters(sites, scale=0.7), np.random.default_rng(0)
    graph, law = oracle.graph_of(sites, parameters), oracle.law(sites, parameters)
    expected = oracle.log_partition(sites, parameters)
    assert partition.enumerated(graph) == pytest.approx(expected, abs=1e-10)
    starts = rng.choice(oracle.all_codes(sites), 4000, p=law) if is_reverse else None
    assert_estimate(*partition.anneal(graph, starts, 4000, 30, rng), expected, rounding=1e-5)


@pytest.mark.parametrize("sites", [Sites(150), Sites(35, 21)], ids=str)
def test_chains_and_their_weights_do_not_depend_on_the_threads(sites):
    parameters, results = oracle.random_parameters(sites, scale=0.2), set()
    for n_threads in (1, 2, 7):
        chains = sites.states(random_codes(sites, 601))
        graph = oracle.graph_of(sites, parameters, n_threads)
        ratios = graph.sweep(chains, np.linspace(0, 1, 25), 0, weighs=True)
        results.add(chains.codes().tobytes() + ratios.tobytes())
    assert len(results) == 1


def unpacked(sites, packed):
    """The lower triangle of the couplings' values, and the fields'."""
    size, n = sites.tile_size, sites.n_units
    tiles = np.zeros((sites.n_tiles, sites.n_tiles, size, size))
    tiles[np.tril_indices(sites.n_tiles)] = packed[:-n].reshape(-1, size, size)
    return tiles.swapaxes(1, 2).reshape(sites.n_tiles * size, -1)[:n, :n], packed[-n:]


def is_coupling(sites):
    owners = np.arange(sites.n_units) // max(1, sites.n_states)
    return owners[:, None] > owners


@pytest.mark.parametrize("sites", AWKWARD, ids=str)
def test_a_step_matches_numpy(sites):
    parameters, codes = oracle.random_parameters(sites, scale=0.2), random_codes(sites, 300)
    (J, h), x = parameters, oracle.units_of(sites, codes)
    centre = np.random.default_rng(2).random(sites.n_units).astype("f")
    signals = 0.7 * (x - centre) - 0.4 * (sites.probabilities(x @ J + h) - centre)
    pairs = (x - centre).T @ signals / len(x)
    gradient = ((pairs + pairs.T) / 2 - 0.1 * J) * is_coupling(sites), signals.mean(axis=0)

    graph, record = oracle.graph_of(sites, parameters), np.zeros((3, sites.n_packed), "f")
    ascent = _core.boltzmann.Ascent(graph.core, centre, *record)
    ascent.add_states(sites.states(codes), observed=0.7, predicted=0.4, n_threads=2)
    ascent.step(1, rate=0.01, field_rate=0.03, decay=0.1, n_threads=2)
    found = unpacked(sites, record[2])
    for own, expected in zip(found, gradient, strict=True):
        assert_allclose(own, expected, atol=2e-6)
    lower, fields = (g / (np.abs(g) + 1e-7) for g in found)  # the first step of Adam
    step, after = 0.01 * (lower + lower.T), graph.parameters()
    assert_allclose(after.couplings, J + step, atol=1e-6)
    assert_allclose(after.fields, h + 0.03 * fields - step @ centre, atol=2e-5)


@pytest.mark.parametrize(
    ("sites", "algorithm", "anneal_from"),
    [
        (Sites(3, 3), "gibbs", 1),
        (Sites(3, 3), "pseudo_likelihood", 1),
        (Sites(4), "gibbs", 1),
        (Sites(4), "pseudo_likelihood", 1),
        (Sites(5, n_hidden=2), "gibbs", 1),
        (Sites(5, n_hidden=2), "gibbs", 3),
        (Sites(5, n_hidden=2), "exact", 1),
    ],
    ids=str,
)
def test_the_mean_update_is_the_gradient_of_the_enumerated_objective(sites, algorithm, anneal_from):
    parameters = oracle.random_parameters(sites, scale=0.7)
    rows = random_codes(sites, 40)[:, : sites.n_visible]
    arguments = Arguments(algorithm, None, None, 0.0, 200, 30, anneal_from, 2, False)
    plan = make_plan(arguments, sites, rows, None)
    plan = replace(plan, unseen=np.zeros_like(plan.unseen))
    is_by_site = algorithm == "pseudo_likelihood"
    objective = oracle.pseudo_likelihood if is_by_site else oracle.log_likelihood

    def slope(couplings, fields):
        moved = [
            Parameters(parameters.couplings + t * couplings, parameters.fields + t * fields)
            for t in (1e-5, -1e-5)
        ]
        return np.subtract(*(objective(sites, x, rows).mean() for x in moved)) / 2e-5

    n, expected = sites.n_units, []
    for u, v in zip(*np.nonzero(is_coupling(sites)), strict=True):
        step = np.zeros((n, n))
        step[u, v] = step[v, u] = 1
        # Pseudo-likelihood meets each coupling from both its sites, and takes their mean.
        expected.append(slope(step, -step @ plan.means) / (1 + is_by_site))
    expected += [slope(np.zeros((n, n)), step) for step in np.eye(n)]

    found, graph = [], oracle.graph_of(sites, parameters)
    for rng in map(np.random.default_rng, range(60)):
        total = run_updates(plan, new_training(plan, rng), graph, range(1), rng, moves=False)
        couplings, fields = unpacked(sites, total)
        found.append(np.r_[couplings[is_coupling(sites)], fields])
    assert_mean(found, expected, rounding=1e-5)


@pytest.mark.parametrize("code", [3, -1, np.nan, 1e30])
def test_the_core_refuses_a_code_out_of_range(code):
    with pytest.raises(ValueError, match="out of range"):
        Sites(2, 3).states(np.array([[0, code]]))
