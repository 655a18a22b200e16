"""Where the core adds rounded weights: no sum wraps, and every draw is from the right model."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import expit, logit, softmax
from sklearn.exceptions import ConvergenceWarning

import boltzcore as bc
from rbm_oracle import Bernoulli, random_oracle
from stats import assert_counts, assert_distribution, assert_estimate, state_index

FROZEN = {"learning_rate": 1e-30, "random_state": 0}
TEXTBOOK = {"centered": False, "precondition": False, "n_sweeps": 1, "random_state": 0}
# Just under the limit of each quantum, so that these round to the most quanta that any weight does.
LARGEST = [2.0**-5 * 31 / 32, 2 - 2.0**-9, 16 - 2.0**-9, 2.0**20 - 2.0**7]


def with_idle_units(oracle, n_hidden, weight):
    """More hidden units, which are never on. Their weights alone set the quantum."""
    wide = type(oracle).__new__(type(oracle))
    vars(wide).update(vars(oracle))
    n_idle = n_hidden - len(oracle.c)
    wide.W = np.vstack([oracle.W, np.full((n_idle, len(oracle.b)), -weight)])
    wide.c = np.append(oracle.c, np.full(n_idle, -1e4))
    return wide


def rounded(oracle, quantum):
    twin = with_idle_units(oracle, len(oracle.c), 0)
    twin.W = np.round(oracle.W / quantum) * quantum
    return twin


@pytest.mark.parametrize(
    ("kind", "sampler", "algorithm"),
    [
        *[("bernoulli", sampler, x) for sampler in ("gibbs", "thinned") for x in ("pcd", "pt")],
        ("softmax", "gibbs", "pcd"),
        ("missing", "gibbs", "cd"),
    ],
)
def test_training_chains_sample_the_rounded_model(kind, sampler, algorithm):
    oracle, n = random_oracle(kind), 20_000
    model = with_idle_units(oracle, 40, 8192).model(sampler=sampler, algorithm=algorithm, **FROZEN)
    model.set_params(n_sweeps=60, n_chains=n, batch_size=n, n_temperatures=2)
    with pytest.warns(ConvergenceWarning, match="rounds all the weights"):
        model.partial_fit(oracle.exact_samples(n, np.random.default_rng(0)))
    cells = oracle.cells(model._rbm.training.chains.visible[:n].toarray())
    assert_distribution(cells, rounded(oracle, 2).law())
    with pytest.raises(AssertionError):
        assert_distribution(cells, oracle.law())


@pytest.mark.parametrize("weight", [0, 300, 4096, 1e7])
@pytest.mark.parametrize("kind", ["bernoulli", "softmax"])
def test_public_samples_are_of_the_stored_model(kind, weight):
    oracle = random_oracle(kind)
    model = with_idle_units(oracle, 150, weight).model(random_state=0)
    assert_distribution(state_index(model.sample(20_000, n_sweeps=40)), oracle.law())


@pytest.mark.parametrize("kind", ["bernoulli", "softmax"])
def test_annealing_finds_log_z_of_the_stored_model(kind):
    """Rounding would take all these weights to zero."""
    oracle = random_oracle(kind, n_hidden=200, strength=0)
    oracle.W[:, ::2] += 0.49 / 16
    oracle.b[::2] -= 3
    model = with_idle_units(oracle, 201, 256).model(random_state=0)
    value, stderr = model.log_partition("ais", n_runs=200, n_temperatures=3000)
    assert_estimate(value, stderr, model.log_partition("exact").value, dof=199)


def test_screened_draws_have_their_frequencies_down_to_rare_ones():
    """Every weight is rounded the same way, so the error of an input reaches its bound."""
    p, n = np.array([2e-6, 1e-5, 1e-4, 1e-3, 0.02, 0.3, 0.5, 0.9, 0.999, 1 - 1e-5]), 1_000_000
    W = np.tile(np.repeat([1 + 0.49 / 512, 1 - 0.49 / 512], len(p)), (100, 1)).astype(np.float32)
    model = Bernoulli(W, np.tile(logit(p), 2) - W.sum(0, float), np.full(100, 80)).model()
    samples = model.gibbs(sp.csr_array((n, W.shape[1]), dtype=np.float32), 1, random_state=0)
    assert_counts(samples.sum(axis=0), n, np.tile(p, 2))


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("weight", [*LARGEST, -LARGEST[2]])
@pytest.mark.parametrize(("n_on", "n_off"), [(300_000, 0), (3000, 200_000)])
@pytest.mark.parametrize("value", [1, 0.5])
def test_hidden_inputs_do_not_wrap(value, n_on, n_off, weight, n_threads):
    """The longest of these rows add up to more than 2**31 quanta, and the biases cancel them."""
    n, offsets = n_on + n_off, np.array([-64.0, 64]) * abs(weight) * max(1, n_on / 3000) + [-9, 9]
    c = offsets - value * n_on * weight
    model = bc.BernoulliRBM.from_parameters(np.full((2, n), weight), np.full(n, -1e10), c)
    X = sp.csr_array(np.tile(np.arange(n) < n_on, (3, 1)) * value)
    model.set_params(n_threads=n_threads, learning_rate=1e-30, algorithm="cd", random_state=0)
    model.partial_fit(X[:1])._rbm.training.hidden_offset[:] = 0
    # The offset moves a hundredth of the way to the hidden means that the step computed.
    assert_allclose(model.partial_fit(X)._rbm.training.hidden_offset[:2], [0, 0.01], atol=2e-6)


@pytest.mark.parametrize("weight", [*LARGEST[:3], -LARGEST[2]])
@pytest.mark.parametrize("sampler", ["gibbs", "thinned"])
def test_visible_inputs_do_not_wrap(sampler, weight):
    n_hidden, n_chains, p = 4096, 2000, np.array([0.1, 0.5, 0.9])
    b = logit(p) - n_hidden * weight
    model = Bernoulli(np.full((n_hidden, 3), weight), b, np.full(n_hidden, 1e3)).model(**FROZEN)
    expected = expit(model.intercept_visible_.astype(float) + n_hidden * weight)
    X = np.random.default_rng(0).random((n_chains, 3)) < expected
    assert_counts(model.gibbs(X, 2, sampler=sampler).sum(axis=0, dtype=int), n_chains, expected)
    model.set_params(sampler=sampler, algorithm="cd", batch_size=n_chains, n_sweeps=2)
    assert_counts(model.partial_fit(X)._rbm.training.chains.visible.sum(axis=0), n_chains, expected)


@pytest.mark.parametrize("n_rows", [1, 2, 31, 33, 5000])
@pytest.mark.parametrize("value", [1, 0.75])
def test_gradients_do_not_wrap(value, n_rows):
    """Every row has the largest signal, and the chains have none."""
    model = Bernoulli(np.zeros((20, 3)), np.full(3, -80), np.full(20, 80)).model(**TEXTBOOK)
    model.set_params(learning_rate=1, batch_size=n_rows).partial_fit(np.full((n_rows, 3), value))
    assert_allclose(model.components_, value, rtol=2e-3)


def test_signals_below_one_quantum_keep_their_mean():
    p, n = np.array([1, 3e-4, 1e-5]), 400_000
    model = Bernoulli(np.zeros((3, 1)), [-80], [80, *logit(p[1:])]).model(**TEXTBOOK)
    model.set_params(learning_rate=1, batch_size=n, n_chains=n).partial_fit(np.ones((n, 1)))
    n_quanta = model.components_[:, 0] * 1022 * n
    assert_counts(np.round(n_quanta[1:]), n, p[1:] * 1022)


@pytest.mark.parametrize("scale", [1e-4, 0.2, 1e4, -1])
@pytest.mark.parametrize("density", [0.1, 1])
@pytest.mark.filterwarnings("ignore:X has values")
def test_small_large_and_negative_values_take_floats(density, scale):
    rng = np.random.default_rng(0)
    X = scale * rng.random((50, 40)) * (rng.random((50, 40)) < density)
    oracle = Bernoulli(
        rng.normal(0, 0.3 / scale if scale > 0 else 0.3, (5, 40)), [-1e9] * 40, [0] * 5
    )
    model = oracle.model(learning_rate=scale**-2, **TEXTBOOK).partial_fit(X)
    expected = oracle.hidden(X).T @ X / 50 / scale**2
    assert_allclose(model.components_ - oracle.W, expected, atol=1e-5 * np.abs(oracle.W).max())


def test_a_long_group_is_sampled_whole():
    rng, n = np.random.default_rng(0), 20_000
    W, b = np.round(rng.normal(size=(1, 705)) * 64) / 64, rng.normal(size=705)
    model = bc.SoftmaxRBM.from_parameters(W, b, [80], group_sizes=[2, 700, 3], **FROZEN)
    expected = np.concatenate([softmax(x) for x in np.split(W[0] + b, [2, 702])])
    samples = model.sample(n, n_sweeps=4)
    assert_counts(samples.sum(axis=0, dtype=int), n, expected)
    model.set_params(n_chains=n, n_sweeps=2, algorithm="pcd").partial_fit(samples[:10])
    assert_counts(model._rbm.training.chains.visible.sum(axis=0), n, expected)


@pytest.mark.parametrize("sampler", ["gibbs", "thinned"])
@pytest.mark.parametrize("density", [0.02, 0.3, 1])
@pytest.mark.parametrize("value", [0.1, 0.5, 1, 3])
@pytest.mark.filterwarnings("ignore:X has values")
def test_chains_feel_the_weights_whatever_path_the_data_takes(value, density, sampler):
    rng, n, p = np.random.default_rng(0), 2000, np.geomspace(0.05, 0.9, 40)
    model = Bernoulli(np.ones((16, 40)), logit(p) - 16, np.full(16, 80)).model(**FROZEN)
    model.set_params(sampler=sampler, n_chains=n, n_sweeps=1, batch_size=10)
    model.partial_fit(value * (rng.random((4000, 40)) < density))
    assert_counts(model._rbm.training.chains.visible.sum(axis=0), n, p)
