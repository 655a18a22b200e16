"""Rows with unknown values, against sums over every way to fill them."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import comb, logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning

import boltzcore as bc
from boltzcore._engine import holes, inference
from boltzcore._engine.rows import Rows
from rbm_oracle import class_scores, mixed, parameters, random_oracle
from stats import assert_distribution, assert_mean, binary_states, state_index

DISCRETE, WITH_A_REAL = [1, 7, 8, 9], [1, 3, 7, 8, 9]


def example(n_hidden, columns):
    oracle = mixed(n_hidden=n_hidden, strength=1.2 / np.sqrt(n_hidden))
    rng = np.random.default_rng(0)
    (v,) = oracle.draw(rng.random((1, n_hidden)) < 0.5, rng)
    v[columns] = np.nan
    return oracle, oracle.model(missing="marginalize"), v


def known_pseudo_likelihood(oracle, v):
    total = 0
    for site in (site for site in oracle.sites() if not np.isnan(v[site[0]])):
        without = v.copy()
        without[site] = np.nan
        total += logsumexp(oracle.completions(v)[1]) - logsumexp(oracle.completions(without)[1])
    return total


@pytest.fixture
def independent_rows(monkeypatch):
    """Equal rows get random numbers of their own, and so show the error of an estimate."""
    for name in ("FOR_MEANS", "FOR_ENERGY"):
        monkeypatch.setattr(holes, name, replace(getattr(holes, name), by_content=False))


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("n_hidden", "columns"), [(40, []), (40, DISCRETE), (3, WITH_A_REAL)])
def test_few_states_are_summed_exactly(n_hidden, columns, container):
    oracle, model, v = example(n_hidden, columns)
    rows, log_weights = oracle.completions(v)
    X, shares = container(np.array([v, np.full(10, np.nan)])), softmax(log_weights)
    assert_allclose(model.transform(X)[0], shares @ oracle.hidden(rows), atol=2e-5)
    assert_allclose(model.impute(X)[0], shares @ rows, atol=1e-4)
    assert_allclose(model.free_energy(X)[0], -logsumexp(log_weights), atol=1e-4)
    h = np.arange(n_hidden)[None] % 2.0
    joint = log_weights + oracle.free_energy(rows) - oracle.energy(rows, h)
    assert_allclose(model.energy(X[:1], h), -logsumexp(joint), atol=1e-4)


def test_a_row_of_which_nothing_is_known_has_probability_one():
    model = example(3, [])[1]
    assert model.log_likelihood(np.full((1, 10), np.nan)) == pytest.approx(0, abs=1e-4)


@pytest.mark.usefixtures("independent_rows")
def test_many_states_are_sampled():
    oracle, model, v = example(40, WITH_A_REAL)
    rows, log_weights = oracle.completions(v)
    X, shares = np.tile(v, (150, 1)), softmax(log_weights)
    assert_mean(model.transform(X), shares @ oracle.hidden(rows), rounding=1e-5)
    assert_mean(model.impute(X), shares @ rows, rounding=1e-5)
    assert_mean(np.exp(-model.free_energy(X) - logsumexp(log_weights)), 1)
    assert model.free_energy(X[:20]).std() < 0.1


def test_modes_that_chains_never_leave_keep_their_shares():
    """The first 20 units are all off or all on, and the last, which is known, favours on."""
    weights = np.hstack([np.full((20, 20), 0.5), np.full((20, 1), 0.1)])
    model = bc.BernoulliRBM.from_parameters(weights, np.full(21, -5.0), np.full(20, -5.0))
    model.set_params(missing="marginalize", random_state=0)
    model._rbm.network.blocks[0].base_bias[:] = 0  # as after a fit on both modes
    n_on = np.arange(21)
    log_weights = np.log(comb(20, n_on)) - 5 * (n_on + 1) + 20 * np.logaddexp(0, 0.5 * n_on - 4.9)
    X = np.tile(np.append(np.full(20, np.nan), 1), (30, 1))
    expected = softmax(log_weights) @ n_on / 20
    assert model.impute(X)[:, :20].mean() == pytest.approx(expected, abs=0.05)
    assert model.free_energy(X[:1]) == pytest.approx(-logsumexp(log_weights), abs=0.5)


def test_draws_follow_the_law_of_the_holes():
    oracle, v = random_oracle("bernoulli"), np.array([1, np.nan, 0, np.nan, np.nan, 1, 0])
    model, X = oracle.model(missing="marginalize", random_state=0), np.tile(v, (10_000, 1))
    rows, log_weights = oracle.completions(v)
    hidden = softmax(oracle.hidden_input(rows) @ binary_states(3).T, axis=1)
    assert_distribution(state_index(model.sample_hidden(X)), softmax(log_weights) @ hidden)
    after_sweep = softmax(log_weights) @ [oracle.law_after_sweep(row) for row in rows]
    assert_distribution(state_index(model.gibbs(X)), after_sweep)


def test_pseudo_likelihood_is_that_of_each_known_site_given_the_others():
    oracle, model, v = example(40, DISCRETE)
    expected = known_pseudo_likelihood(oracle, v)
    assert_allclose(model.pseudo_likelihood(v[None], exact=True), expected, rtol=1e-4)
    assert_mean(model.score_samples(np.tile(v, (3000, 1))), expected, rounding=1e-4)


@pytest.mark.usefixtures("independent_rows")
@pytest.mark.parametrize(("n_hidden", "n_holes"), [(3, 6), (20, 3), (20, 13)])
def test_a_classifier_sums_over_holes_and_classes(n_hidden, n_holes):
    rng = np.random.default_rng(0)
    model = bc.RBMClassifier(n_hidden, n_iter=0).fit(rng.random((9, 16)) < 0.5, np.arange(9) % 3)
    for array in parameters(model):
        array[...] = rng.normal(0, 0.4, array.shape)
    rows = np.hstack([binary_states(n_holes), np.ones((2**n_holes, 16 - n_holes))])
    joint, network = softmax(class_scores(model, rows)), model._rbm.network
    X = np.tile(np.where(np.arange(16) < n_holes, np.nan, 1), (3000, 1))
    holed = replace(Rows.of(X), has_unknown=True)
    found = np.exp(inference.log_posterior(network, holed.subset(slice(100)).gathered(1), 2))
    assert_mean(found, joint.sum(axis=0), rounding=1e-5)
    drawn = holes.completed(network, replace(holed, classes=np.ones(3000, np.int32)), 0, 2).X
    assert_mean(drawn, joint[:, 1] @ rows / joint[:, 1].sum(), rounding=1e-5)


@pytest.mark.parametrize("method", ["transform", "free_energy", "pseudo_likelihood", "reconstruct"])
def test_a_rows_answer_depends_on_neither_its_place_nor_the_threads(method):
    oracle, model, _ = example(40, [])
    rng = np.random.default_rng(0)
    X = oracle.draw(rng.random((12, 40)) < 0.5, rng)
    X[:, :5][rng.random((12, 5)) < 0.4] = np.nan
    expected = getattr(model.set_params(n_threads=1), method)(X)
    assert_array_equal(getattr(model.set_params(n_threads=3), method)(sp.csr_array(X)), expected)
    assert_allclose(getattr(model, method)(X[:3:-1]), expected[:3:-1], rtol=1e-4, atol=1e-5)


def test_a_free_energy_whose_runs_disagree_says_so():
    rng = np.random.default_rng(0)
    model = bc.BernoulliRBM.from_parameters(rng.normal(0, 20, (40, 60)), np.zeros(60), np.zeros(40))
    with pytest.warns(ConvergenceWarning, match="free energy of 1 rows, first row 1"):
        model.set_params(missing="marginalize").free_energy([[0] * 60, [np.nan] * 60])
