import numpy as np
import pytest
from numpy.testing import assert_allclose

import boltzcore as bc
from rbm_oracle import Bernoulli, random_oracle
from stats import assert_estimate, assert_mean

KINDS = ["bernoulli", "gaussian", "softmax"]


@pytest.mark.parametrize(("n_visible", "n_hidden"), [(7, 1), (7, 13), (67, 9), (200, 5)])
@pytest.mark.parametrize("kind", KINDS)
def test_exact_partition_and_likelihood(kind, n_visible, n_hidden):
    oracle = random_oracle(kind, n_visible, n_hidden, 0.5)
    model, V = oracle.model(), oracle.exact_samples(5, np.random.default_rng(0))
    assert model.log_partition("exact") == (pytest.approx(oracle.log_partition(), abs=1e-4), 0)
    assert_allclose(model.log_likelihood(V), oracle.log_likelihood(V), atol=1e-3)
    assert_allclose(model.log_likelihood(V, 1.5), -oracle.free_energy(V) - 1.5, atol=1e-3)


def test_a_small_visible_layer_is_summed_instead():
    oracle = random_oracle("bernoulli", 9, 300, 0.2)
    swapped = Bernoulli(oracle.W.T, oracle.c, oracle.b)
    assert oracle.model().log_partition().value == pytest.approx(swapped.log_partition(), abs=1e-4)


@pytest.mark.parametrize("method", ["ais", "reverse_ais"])
@pytest.mark.parametrize("kind", KINDS)
def test_annealing_is_unbiased_even_with_few_temperatures(kind, method):
    oracle = random_oracle(kind, 12, 5, 0.6)
    model, rng = oracle.model(random_state=0), np.random.default_rng(0)
    estimates = [
        model.log_partition(method, X=oracle.exact_samples(300, rng), n_runs=300, n_temperatures=6)
        for _ in range(40)
    ]
    errors = np.array(estimates)[:, 0] - oracle.log_partition()
    assert_mean(np.exp(errors if method == "ais" else -errors), 1)  # Z, or 1 / Z, is unbiased


@pytest.mark.parametrize("kind", KINDS)
def test_the_standard_error_covers_the_truth(kind):
    oracle = random_oracle(kind, 70, 10, 0.4)
    value, stderr = oracle.model(random_state=0).log_partition("ais", n_temperatures=1000)
    assert 0 < stderr < 0.1
    assert_estimate(value, stderr, oracle.log_partition(), dof=99)


def test_a_closed_form_for_a_large_model():
    b, c = np.linspace(-6, 2, 500), np.linspace(-3, 1, 100)
    model = bc.BernoulliRBM.from_parameters(np.zeros((100, 500)), b, c, random_state=0)
    expected = np.logaddexp(0, np.concatenate([b, c])).sum()
    assert model.log_partition(n_temperatures=20).value == pytest.approx(expected, abs=1e-3)
    with pytest.raises(ValueError, match=r"would take hours.*method='ais'"):
        model.log_partition("exact")
    with pytest.raises(ValueError, match="needs X"):
        model.log_partition("reverse_ais")


def test_rows_with_missing_groups_have_no_likelihood():
    oracle = random_oracle("missing")
    with pytest.raises(ValueError, match="missing groups"):
        oracle.model().log_likelihood(oracle.exact_samples(3, np.random.default_rng(0)))
