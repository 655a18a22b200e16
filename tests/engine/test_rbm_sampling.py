"""Every sampler against enumeration."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit, logit, softmax
from scipy.stats import norm

import boltzcore as bc
from boltzcore._engine.inference import VOTING_SWEEPS
from rbm_oracle import Bernoulli, class_scores, joint_oracle, random_oracle
from stats import assert_counts, assert_distribution, assert_mean, binary_states, state_index

N = 30_000
COMPLETE = ["bernoulli", "gaussian", "softmax"]
SAMPLERS = [(kind, "gibbs") for kind in [*COMPLETE, "missing"]] + [("bernoulli", "thinned")]


@pytest.mark.parametrize("n_sweeps", [1, 4, 16])
@pytest.mark.parametrize(("kind", "sampler"), SAMPLERS)
def test_sweeps_keep_the_distribution(kind, sampler, n_sweeps):
    oracle = random_oracle(kind, strength=2)
    start = oracle.exact_samples(N, np.random.default_rng(0))
    samples = oracle.model(random_state=0).gibbs(start, n_sweeps, sampler=sampler)
    assert_distribution(oracle.cells(samples), oracle.law())


@pytest.mark.parametrize(("kind", "sampler"), SAMPLERS)
def test_chains_from_one_state_reach_the_distribution(kind, sampler):
    oracle = random_oracle(kind, strength=0.8)
    start = np.repeat(oracle.exact_samples(1, np.random.default_rng(0)), N // 3, axis=0)
    samples = oracle.model(random_state=0).gibbs(start, 60, sampler=sampler)
    assert_distribution(oracle.cells(samples), oracle.law())


@pytest.mark.parametrize("kind", [*COMPLETE, "missing"])
def test_one_gibbs_sweep_has_the_exact_transition_law(kind):
    oracle = random_oracle(kind, strength=2)
    (v,) = oracle.exact_samples(1, np.random.default_rng(0))
    samples = oracle.model(random_state=0).gibbs(np.tile(v, (N, 1)))
    assert_distribution(oracle.cells(samples), oracle.law_after_sweep(v))


@pytest.mark.parametrize("kind", COMPLETE)
def test_samples_without_a_start(kind):
    oracle = random_oracle(kind)
    samples = oracle.model(random_state=0).sample(N // 3, n_sweeps=100)
    assert_distribution(oracle.cells(samples), oracle.law())


def test_the_thinned_sampler_takes_a_gibbs_step_from_grey_rows():
    oracle, v = random_oracle("bernoulli"), np.linspace(0, 1, 7)
    samples = oracle.model(random_state=0).gibbs(np.tile(v, (N, 1)), sampler="thinned")
    assert_distribution(oracle.cells(samples), oracle.law_after_sweep(v))


@pytest.mark.parametrize("sampler", ["gibbs", "thinned"])
def test_wide_sparse_models_keep_their_rare_units(sampler):
    rng = np.random.default_rng(0)
    W = np.zeros((300, 700))
    W[[0, 131, 299]] = rng.normal(size=(3, 700)) * 0.7  # the other hidden units are never on
    c = np.where(W.any(axis=1), -1.5, -80)
    b = logit(np.geomspace(1e-4, 0.05, 700))
    small = Bernoulli(W[W.any(axis=1)], b, c[W.any(axis=1)])
    start = sp.csr_array(small.exact_samples(N // 2, rng))
    samples = Bernoulli(W, b, c).model(random_state=0).gibbs(start, 4, sampler=sampler)
    expected = softmax(small.log_hidden_weights()) @ small.means(small.all_hidden())
    assert_counts(samples.sum(axis=0), N // 2, expected)
    assert (samples != start).nnz > start.nnz / 2


def test_conditional_frequencies_down_to_rare_ones():
    p, n = np.array([1e-5, 1e-4, 1e-3, 0.02, 0.3, 0.5, 0.9, 0.999, 1 - 1e-4]), 1_000_000
    model = bc.BernoulliRBM.from_parameters(np.zeros((9, 9)), logit(p), logit(p), random_state=0)
    nothing = sp.csr_array((n, 9), dtype=np.float32)
    assert_counts(model.sample_visible(nothing).sum(axis=0), n, p)
    assert_counts(model.sample_hidden(nothing).sum(axis=0, dtype=int), n, p)

    p = np.append(p[:5], 1 - p[:5].sum())
    model = bc.SoftmaxRBM.from_parameters(
        np.zeros((9, 6)), np.log(p), np.zeros(9), group_sizes=6, random_state=0
    )
    assert_counts(model.sample_visible(nothing).sum(axis=0), n, p)


def test_gaussian_units_have_normal_tails():
    model = bc.GaussianRBM.from_parameters([[3.0] * 10], [2.0] * 10, [0], variance=4.0)
    samples = model.sample_visible(np.ones((100_000, 1)), random_state=0).ravel()
    cuts = np.arange(-4, 4.1, 0.5)
    expected = np.diff(norm.cdf(cuts), prepend=0, append=1)
    assert_distribution(np.digitize((samples - 5) / 2, cuts), expected)


@pytest.mark.parametrize("kind", COMPLETE)
def test_imputation_gives_conditional_means(kind):
    oracle = random_oracle(kind)
    (v,) = oracle.exact_samples(1, np.random.default_rng(0))
    first, last = oracle.sites()[0], oracle.sites()[-1]
    rows = np.vstack(
        [oracle.with_each_value(row, last)[0] for row in oracle.with_each_value(v, first)[0]]
    )
    expected = softmax(-oracle.free_energy(rows)) @ rows
    X = np.tile(v, (2000, 1))
    X[:, [*first, *last]] = np.nan
    filled = oracle.model(random_state=0).impute(X)
    assert np.array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])
    assert_mean(filled, expected, rounding=1e-5)


@pytest.mark.parametrize(
    ("kind", "sampler"), [(kind, "gibbs") for kind in COMPLETE] + [("bernoulli", "thinned")]
)
@pytest.mark.parametrize("algorithm", ["pcd", "pt"])
def test_training_chains_sample_the_model(kind, sampler, algorithm):
    oracle = random_oracle(kind)
    frozen = {"learning_rate": 1e-30, "n_sweeps": 80, "n_chains": 4000, "n_temperatures": 3}
    model = oracle.model(algorithm=algorithm, sampler=sampler, random_state=0, **frozen)
    model.partial_fit(oracle.exact_samples(100, np.random.default_rng(0)))
    assert_distribution(state_index(model.h_samples_), softmax(oracle.log_hidden_weights()))


def test_tempering_crosses_between_modes_that_trap_plain_chains():
    oracle = Bernoulli(np.full((3, 8), 5.0), np.full(8, -7.5), np.full(3, -20.0) + 0.4)
    X, n = binary_states(8), 500
    settings = {"learning_rate": 1e-30, "n_sweeps": 150, "n_chains": n, "random_state": 0}
    law = softmax(oracle.log_hidden_weights())
    tempered = oracle.model(algorithm="pt", **settings).partial_fit(X)
    assert_distribution(state_index(tempered.h_samples_), law)
    plain = tempered.transform(tempered.gibbs(np.zeros((n, 8)), 150))
    assert plain.mean() < 0.1 < 0.7 < law[-1]


@pytest.fixture(scope="module", params=[1, 2])
def classifier(request):
    rng = np.random.default_rng(0)
    model = bc.RBMClassifier(3, objective="generative", units_per_class=request.param, n_iter=1)
    model.set_params(random_state=0).fit(rng.random((30, 4)) < 0.5, list("abc") * 10)
    model.components_ = rng.normal(size=(3, 4))
    model._rbm.network.labels.weights[:, :3] = rng.normal(size=(3 * request.param, 3))
    return model


def test_samples_of_a_class(classifier):
    law = softmax(class_scores(classifier, binary_states(4))[:, 1])
    assert_distribution(state_index(classifier.sample(N // 3, "b", n_sweeps=60)), law)


def test_samples_with_a_free_label(classifier):
    V = binary_states(4)
    if classifier.units_per_class == 1:
        law = softmax(class_scores(classifier, V)).sum(axis=1)
    else:
        law = joint_oracle(classifier)[0].law().reshape(len(V), -1).sum(axis=1)
    assert_distribution(state_index(classifier.sample(N // 3, n_sweeps=100)), law)


def test_gibbs_votes_follow_the_label_chain():
    rng = np.random.default_rng(0)
    model = bc.RBMClassifier(2, prediction="gibbs", n_iter=1, random_state=0)
    model.fit(rng.random((30, 4)) < 0.5, list("abc") * 10)
    model._rbm.network.labels.weights[:, :2] = rng.normal(size=(3, 2))
    joint, x, H = joint_oracle(model)[0], np.array([1.0, 0, 1, 1]), binary_states(2)

    def next_label(units):
        p = expit(joint.hidden_input(np.append(x, units)))
        return np.where(H, p, 1 - p).prod(axis=1) @ softmax((H @ joint.W + joint.b)[:, 4:], axis=1)

    laws, step = [next_label(np.zeros(3))], np.array([next_label(y) for y in np.eye(3)])
    while len(laws) < VOTING_SWEEPS:
        laws.append(laws[-1] @ step)
    assert_mean(model.predict_proba(np.tile(x, (5000, 1))), np.mean(laws, axis=0))


def test_each_sample_keeps_its_own_class(classifier):
    samples = classifier.sample(N // 3, np.repeat(["a", "c"], N // 6), n_sweeps=60)
    laws = softmax(class_scores(classifier, binary_states(4)), axis=0).T
    for half, law in zip(np.split(samples, 2), laws[::2], strict=True):
        assert_distribution(state_index(half), law)


@pytest.mark.parametrize("betas", [(1 / 2, 1), (1 / 3, 2 / 3, 1, 1)])
def test_chains_without_a_start_cool_over_half_their_sweeps(betas):
    oracle = Bernoulli(np.full((2, 4), 3.0), np.full(4, -3.0), np.full(2, -5.0))  # slow to mix
    V, law = binary_states(4), Bernoulli(0 * oracle.W, oracle.b, oracle.c).law()
    for beta in betas:
        warm = Bernoulli(beta * oracle.W, oracle.b, beta * oracle.c)
        law = law @ [warm.law_after_sweep(v) for v in V]
    samples = oracle.model(random_state=0).sample(N, n_sweeps=len(betas))
    assert_distribution(state_index(samples), law)
