"""`diagnose` passes a sound model, and names each failure when it is brought about."""

import numpy as np
import pytest
from scipy.special import logit
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning

import boltzcore as bc
import every_model as every
from rbm_oracle import Bernoulli, random_oracle

MEANS = np.random.default_rng(0).beta(0.5, 1.5, (3, 100))
QUICK = {"n_sweeps": 200, "random_state": 0}


def clusters(n_rows, seed):
    rng = np.random.default_rng(seed)
    return rng.random((n_rows, 100)) < MEANS[rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])]


X, NEW = clusters(1000, 1), clusters(500, 2)


@pytest.fixture(scope="module")
def sound():
    return bc.BernoulliRBM(16, random_state=0).fit(X)


def problems(model, rows=NEW):
    return " ".join(model.diagnose(rows, **QUICK).problems)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [X, NEW, NEW[:30]], ids=["training", "new", "few"])
def test_a_sound_model_has_no_problem(sound, rows):
    diagnosis = sound.diagnose(rows, **QUICK)
    assert diagnosis.problems == [] and repr(diagnosis).startswith("Diagnosis: no problems\n")
    assert all(f"\n  {name} " in repr(diagnosis) for name in diagnosis.figures)


@pytest.mark.parametrize("kind", ["bernoulli", "gaussian", "softmax"])
def test_nor_has_the_model_that_drew_the_rows(kind):
    oracle = random_oracle(kind)
    assert problems(oracle.model(), oracle.exact_samples(500, np.random.default_rng(0))) == ""


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n_columns", "mean"), [(500, 0.4), (4000, 0.02)])
def test_nor_has_it_for_few_wide_rows_whose_clusters_are_noise(n_columns, mean, seed):
    biases = np.full(n_columns, logit(mean))
    model = bc.BernoulliRBM.from_parameters(np.zeros((1, n_columns)), biases, [0])
    rows = np.random.default_rng(seed).random((50, n_columns)) < mean
    assert model.diagnose(rows, n_sweeps=2, random_state=0).problems == []


def test_an_unstable_step():
    with pytest.warns(ConvergenceWarning):
        model = bc.BernoulliRBM(64, learning_rate=20, n_iter=5, random_state=0).fit(X)
    assert "steps were unstable" in problems(model)


def test_overfitting():
    model = bc.BernoulliRBM(128, n_iter=1000, n_sweeps=1, random_state=0).fit(X[:50])
    assert "is overfitted" in problems(model)


def test_a_false_mode(sound):
    """One more hidden unit gives all the mass to rows that are nearly all ones."""
    W, b, c = sound.components_, sound.intercept_visible_, sound.intercept_hidden_
    burst = np.full(100, 8.0)
    bias = sound.free_energy(np.ones((1, 100)))[0] - sound.free_energy(X).mean() - burst.sum() + 80
    model = bc.BernoulliRBM.from_parameters(np.vstack([W, burst]), b, np.append(c, bias))
    assert model.score(NEW) == pytest.approx(sound.score(NEW), abs=0.01)  # which cannot see it
    assert "false mode" in problems(model)


def test_wrong_weights_of_the_modes():
    other = np.vstack([X, np.random.default_rng(3).random((1500, 100)) < MEANS[2]])
    found = problems(bc.BernoulliRBM(16, n_iter=40, random_state=0).fit(other))
    assert "modes have the wrong weights" in found and "false mode" not in found


def test_a_small_cluster_that_the_samples_lack(sound):
    stranger = np.random.default_rng(3).random((40, 100)) < MEANS[0][::-1]
    assert "has at most" in problems(sound, np.vstack([NEW, stranger]))


def test_chains_that_do_not_cross_with_no_pool_to_start_from():
    W = np.full((3, 8), 10.0)
    oracle = Bernoulli(W, -W.sum(axis=0) / 2, -W.sum(axis=1) / 2)
    rows = oracle.exact_samples(200, np.random.default_rng(0))
    assert "do not cross" in problems(oracle.model(), rows)


def test_independent_columns_lack_the_covariances():
    model = bc.BernoulliRBM.from_parameters(np.zeros((1, 100)), logit(X.mean(0) + 1e-3), [0])
    assert "covariances correlate only" in problems(model)


@pytest.mark.filterwarnings("error")
def test_default_gaussian_samples_have_the_moments_of_a_real_table():
    table = load_wine().data
    model = bc.GaussianRBM(random_state=0).fit(table)
    samples = model.sample(2000, n_sweeps=100)
    assert np.mean(np.abs(samples.mean(0) - table.mean(0)) / table.std(0)) < 0.1
    assert np.abs(np.corrcoef(samples.T) - np.corrcoef(table.T)).mean() < 0.08
    assert problems(model, table) == ""


@pytest.mark.parametrize(
    "name", sorted({*every.RBM_FAMILY, "boltzmann", "potts"} - {"recommender", "imputer"})
)
def test_every_model_that_samples_has_a_repeatable_diagnosis(name):
    model = every.fitted(name)
    first, second = (
        model.set_params(n_threads=n).diagnose(every.X, n_sweeps=5, random_state=0) for n in (1, 3)
    )
    assert first.figures == second.figures and np.isfinite(list(first.figures.values())).all()
    with pytest.raises(ValueError, match="X must have 10 rows or more to compare, got 3"):
        model.diagnose(every.X[:3])
    with pytest.raises(ValueError, match=r"n_samples must be .*got 1"):
        model.diagnose(every.X, n_samples=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [np.zeros((20, 3)), np.arange(20)[:, None] % 2], ids=["0", "1"])
@pytest.mark.parametrize("model", [bc.BernoulliRBM, bc.GaussianRBM])
def test_constant_rows_and_a_single_column_get_figures(model, rows):
    figures = model(2, n_iter=20, random_state=0).fit(rows).diagnose(rows, **QUICK).figures
    assert np.isfinite(list(figures.values())).all()


def test_annealing_warns_when_few_runs_carry_the_weight():
    W = np.random.default_rng(0).normal(size=(100, 100))  # log weights differ by tens of nats
    model = bc.BernoulliRBM.from_parameters(W, np.zeros(100), np.zeros(100))
    with pytest.warns(ConvergenceWarning, match="runs carry all the weight"):
        model.log_partition("ais", n_temperatures=3, random_state=0)


@pytest.mark.parametrize("seed", range(5))
def test_auto_checks_log_z_in_both_directions(seed):
    """Annealing misses the mode of ones, which free columns spread over 2**400 states."""
    W, b = np.zeros((100, 500)), np.zeros(500)
    W[:, :100], b[:100] = 1, -49
    model = bc.BernoulliRBM.from_parameters(W, b, np.full(100, -49))
    rows = np.hstack([np.ones((50, 100)), np.random.default_rng(0).random((50, 400)) < 0.5])
    rows[25:, :100] = 0
    with pytest.warns(ConvergenceWarning, match="forwards and .* in reverse"):
        model.log_partition(X=rows, n_temperatures=5, random_state=seed)


@pytest.mark.parametrize("seed", range(5))
def test_auto_finds_a_heavy_mode_that_both_directions_miss(seed):
    """The row of ones has a weight of exp(200), and few runs start there."""
    biases = np.full(100, -49)
    model = bc.BernoulliRBM.from_parameters(np.ones((100, 100)), biases, biases)
    rows = np.vstack([np.ones((1, 100)), np.zeros((9, 100))])
    with pytest.warns(ConvergenceWarning, match="one state alone"):
        log_z = model.log_partition(X=rows, n_temperatures=200, random_state=seed)
    assert log_z.value == pytest.approx(200, abs=0.01)


def test_one_missed_pair_is_found_among_many_independent_columns():
    rows = np.random.default_rng(0).random((1000, 100)) < 0.5
    independent = bc.BernoulliRBM.from_parameters(np.zeros((2, 100)), np.zeros(100), np.zeros(2))
    assert independent.diagnose(rows, **QUICK).problems == []
    rows[:, 1] = rows[:, 0]
    (problem,) = independent.diagnose(rows, **QUICK).problems
    assert "more weakly" in problem


def test_a_row_that_outweighs_the_rest_of_the_model_is_reported():
    rows = np.random.default_rng(0).random((100, 200)) < 0.01
    rows[0] = np.arange(200) < 40
    weights = np.zeros((30, 200))
    weights[:, :40] = 2  # a mode that needs most of those 40 bits at once
    model = bc.BernoulliRBM.from_parameters(weights, np.full(200, -5), np.full(30, -70))
    with pytest.warns(ConvergenceWarning, match=r"One training row has e\^\d\d times the mass"):
        model.set_params(warm_start=True, n_iter=30, learning_rate=1e-6).fit(rows)
    log_z = model.log_partition("ais", n_temperatures=100)
    with pytest.warns(ConvergenceWarning, match="log Z is too low: row 0 alone"):
        model.log_likelihood(rows, log_z)
