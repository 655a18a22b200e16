"""A visible layer of several types at once, against enumeration."""

import copy

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import boltzcore as bc
from boltzcore._data.matrix import view
from boltzcore._models import visible
from rbm_oracle import mixed
from stats import assert_distribution, assert_estimate, assert_mean


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_conditionals_energies_and_scores(container):
    oracle, rng = mixed(), np.random.default_rng(0)
    model, V, H = oracle.model(), oracle.exact_samples(300, rng), rng.random((300, 3))
    assert_allclose(model.transform(container(V)), oracle.hidden(V), atol=2e-5)
    assert_allclose(model.inverse_transform(container(H)), oracle.means(H), atol=1e-4)
    assert_allclose(model.log_likelihood(container(V)), oracle.log_likelihood(V), atol=1e-4)
    expected = oracle.pseudo_likelihood(V[0])
    assert_allclose(model.pseudo_likelihood(container(V[:1]), exact=True), expected, rtol=1e-4)
    assert_mean(model.score_samples(container(np.tile(V[0], (5000, 1)))), expected, rounding=1e-4)


def test_the_partition_function_over_the_visible_layer_and_by_annealing():
    oracle = mixed(("softmax", "bernoulli", "softmax"), n_hidden=12, strength=0.3)
    model = oracle.model()
    assert model.log_partition("exact").value == pytest.approx(oracle.log_partition(), abs=1e-4)
    value, stderr = mixed().model().log_partition("ais", n_temperatures=500)
    assert_estimate(value, stderr, mixed().log_partition(), dof=99)


def test_samples():
    oracle, rng = mixed(), np.random.default_rng(0)
    model, start, h = oracle.model(), oracle.exact_samples(30_000, rng), np.array([[1.0, 0, 1]])
    assert_distribution(oracle.cells(model.sample(10_000, n_sweeps=60)), oracle.law())
    assert_distribution(oracle.cells(model.gibbs(start, 4, sampler="thinned")), oracle.law())
    given_h = model.sample_visible(np.repeat(h, 30_000, axis=0))
    assert_distribution(oracle.cells(given_h), oracle.cell_probabilities(h)[0])


def test_bad_values_are_placed_in_their_block():
    V = mixed().exact_samples(4, np.random.default_rng(0))
    V[2, 4] = np.inf
    with pytest.raises(ValueError, match=r"X\[:, 3:5\] contains infinity.* row 2, column 1"):
        mixed().model().transform(V)


def test_it_trains_and_is_saved_whatever_the_threads_and_container(monkeypatch, tmp_path):
    oracle = mixed(strength=2)
    units = oracle.model()._rbm.network.feature_units
    monkeypatch.setattr(visible, "units_of", lambda *_: copy.deepcopy(units))
    X = oracle.exact_samples(1000, np.random.default_rng(0))
    model = bc.BernoulliRBM(8, n_iter=150, momentum=0.5, weight_decay=1e-4, random_state=0)
    untrained = copy.copy(model).set_params(n_iter=0).fit(X).log_likelihood(X).mean()
    model.set_params(n_threads=1).fit(X).save(tmp_path / "model")
    assert model.log_likelihood(X).mean() > (untrained + oracle.log_likelihood(X).mean()) / 2
    model.set_params(n_threads=3).fit(sp.csr_array(X)).partial_fit(X)
    assert_array_equal(bc.load(tmp_path / "model").partial_fit(X).transform(X), model.transform(X))


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sp.csr_array])
def test_a_range_of_a_matrix_holds_just_its_values(container):
    X = np.random.default_rng(0).integers(0, 3, (9, 70)).astype(np.int16)
    part = view(container(X)).row_range(2, 8).column_range(3, 69).column_range(1, 66)
    digest = bc._core.statistics.digest
    assert digest(part.row_range(1, 5), 1) == digest(view(X[3:7, 4:69]), 1)
    for method, ends in [(part.row_range, (0, 7)), (part.column_range, (-1, 2))]:
        with pytest.raises(ValueError, match="out of range"):
            method(*ends)
