"""The pool keeps the weights of modes that no chain crosses between."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

import boltzcore as bc
from boltzcore._engine.pool import Pool, resample
from boltzcore._engine.rows import Rows
from boltzcore._training.epoch import train_steps
from rbm_oracle import Bernoulli, class_scores, plan_of, random_oracle
from stats import assert_distribution, binary_states, state_index

SHARES = np.array([0.6, 0.3, 0.1])


def two_modes(strength, tilt):
    """All units on or all off. At a strength of 10, chains never cross."""
    W = np.full((3, 8), float(strength))
    return Bernoulli(W, -W.sum(axis=0) / 2, -W.sum(axis=1) / 2 + tilt)


def isolated_modes(shares, seed):
    """Rows, and a function that gives the mode of any rows."""
    rng = np.random.default_rng(seed)
    centres = rng.random((3, 60)) < 0.5
    X = centres[rng.choice(3, 2000, p=shares)] ^ (rng.random((2000, 60)) < 0.03)
    return X, lambda rows: np.abs(rows[:, None] - centres).sum(axis=2).argmin(axis=1)


def drawn_shares(model, nearest):
    return np.bincount(nearest(model.sample(2000, n_sweeps=50)), minlength=3) / 2000


def exact_pool(oracle, size):
    members = oracle.exact_samples(size, np.random.default_rng(0)).astype(np.float32)
    return Pool(sp.csr_array(members), oracle.free_energy(members))


def with_pool(oracle, pool, **settings):
    model = oracle.model(learning_rate=1e-30, n_sweeps=2, random_state=0, **settings)
    model.partial_fit(pool.members[:100])
    model._rbm.training.pool = pool
    return model


def test_resampling_gives_every_run_its_share_to_within_one():
    rng = np.random.default_rng(0)
    weights = softmax(3 * rng.normal(size=50))
    counts = np.bincount(resample(weights, 1000, rng), minlength=50)
    assert np.abs(np.cumsum(counts - 1000 * weights)).max() < 1


def test_a_pool_follows_a_model_whose_modes_form_and_then_change_weight():
    path = [(x, 0) for x in np.linspace(0, 10, 101)] + [(10, x) for x in np.linspace(0, 0.5, 6)]
    pool, no_rows = exact_pool(two_modes(0, 0), 20_000), sp.csr_array((0, 8), dtype=np.float32)
    for seed, place in enumerate(path):
        pool = pool.moved_to(two_modes(*place).model()._network, no_rows, 2, seed, 2, [])
    # Resampling adds a little variance, so a thinned pool stands for independent samples.
    assert_distribution(state_index(pool.members[::10].toarray()), two_modes(10, 0.5).law())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["bernoulli", "gaussian", "softmax"])
def test_samples_from_a_pool_follow_the_model(kind):
    oracle = random_oracle(kind)
    model = with_pool(oracle, exact_pool(oracle, 20_000))
    assert_distribution(oracle.cells(model.sample(5000, n_sweeps=1)), oracle.law())


@pytest.mark.filterwarnings("error")
def test_samples_follow_an_edit_of_the_modes_weights():
    model = with_pool(two_modes(10, 0.5), exact_pool(two_modes(10, -0.2), 20_000))
    assert_distribution(state_index(model.sample(2000, n_sweeps=5)), two_modes(10, 0.5).law())


@pytest.mark.parametrize("sampler", ["gibbs", "thinned"])
def test_the_chains_that_a_step_draws_from_the_pool_follow_the_model(sampler):
    oracle, pool = two_modes(10, 0.3), exact_pool(two_modes(10, -0.2), 10_000)
    model = with_pool(oracle, pool, n_chains=10_000, sampler=sampler)
    plan = plan_of(model)
    settings = plan.step_settings(0)
    train_steps(model._rbm, plan, Rows.of(np.zeros((1, 8))), settings, 0)
    drawn = model.h_samples_[: int(settings.pool_share * 10_000) : 2]
    assert_distribution(state_index(drawn), softmax(oracle.log_hidden_weights()))


def test_a_classifiers_samples_follow_each_class():
    rng = np.random.default_rng(0)
    y = rng.random(300) < 0.3
    X = rng.random((300, 4)) < np.where(y[:, None], 0.8, 0.3)
    model = bc.RBMClassifier(4, objective="generative", n_iter=50, random_state=0).fit(X, y)
    scores, labels = class_scores(model, binary_states(4)), np.arange(6000) % 2
    samples = model.sample(6000, labels == 1, n_sweeps=20)
    for label in (0, 1):
        assert_distribution(state_index(samples[labels == label]), softmax(scores[:, label]))


def classifier_of_three_centres():
    rng = np.random.default_rng(0)
    y, centres = rng.choice(3, 1000, p=[0.7, 0.2, 0.1]), rng.random((3, 200)) < 0.5
    X = centres[y] ^ (rng.random((1000, 200)) < 0.05)
    model = bc.RBMClassifier(16, objective="generative", n_iter=50, random_state=0).fit(X, y)
    return model, X, y


@pytest.mark.filterwarnings("ignore:The samples may come in the wrong proportions")
def test_a_classifier_that_keeps_to_its_classes_draws_them_in_the_datas_shares():
    model, _, y = classifier_of_three_centres()
    assert model._rbm.training.pool is None
    assert_distribution(model.predict(model.sample(2000, n_sweeps=20)), np.bincount(y) / len(y))
    # p(y | x) is not quite 0 or 1, so a few samples of a class lie at another's centre.
    assert model.score(model.sample(len(y), y, n_sweeps=20), y) > 0.95


def test_samples_that_miss_their_class_warn():
    model, X, y = classifier_of_three_centres()
    training = model._rbm.training
    of_one_class = sp.csr_array(X[y == 0][: training.chains.n_chains], dtype=np.float32)
    training.chains = replace(training.chains, visible=of_one_class)
    with pytest.warns(ConvergenceWarning, match="of the 10 samples do not belong"):
        model.sample(10, y=1, n_sweeps=1)


@pytest.mark.parametrize(
    ("n_columns", "settings", "has_pool"),
    [
        (20, {"learning_rate": 0.01, "n_iter": 1}, True),
        (20, {"n_sweeps": 1, "n_iter": 1}, False),
        (200, {"n_iter": 1500}, True),
        (200, {"n_iter": 10}, False),
        (200, {"learning_rate": 0.01, "n_iter": 1500}, False),
    ],
)
def test_long_rows_get_a_pool_only_with_many_measured_steps(n_columns, settings, has_pool):
    X = np.random.default_rng(0).random((100, n_columns)) < 0.5
    model = bc.BernoulliRBM(4, random_state=0, **settings).fit(X, callback=lambda *_: True)
    assert (model._rbm.training.pool is not None) == has_pool


def test_a_fit_resumes_exactly_while_its_chains_draw_from_an_earlier_pool(tmp_path):
    X = np.random.default_rng(0).random((500, 12)) < 0.3
    settings = {"n_iter": 20, "batch_size": 10, "n_sweeps": 2, "random_state": 0}
    unbroken = bc.BernoulliRBM(8, n_threads=1, **settings).fit(X)

    def interrupt(model, epoch):
        if len(model._rbm.training.earlier_pools) > 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bc.BernoulliRBM(8, **settings).fit(X, checkpoint=tmp_path / "fit", callback=interrupt)
    assert len(bc.load(tmp_path / "fit")._rbm.training.earlier_pools) > 1
    resumed = bc.BernoulliRBM(8, **settings).fit(X, checkpoint=tmp_path / "fit")
    assert np.array_equal(resumed.components_, unbroken.components_)
    assert np.array_equal(resumed.sample(5), unbroken.sample(5))


def test_stuck_chains_without_a_pool_warn():
    with pytest.warns(ConvergenceWarning, match="wrong proportions"):
        two_modes(10, 0).model(random_state=0).sample(100)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_isolated_modes_are_drawn_in_their_shares_and_keep_some_weight(seed):
    """The pool's error adds up over a fit, and no chain that crosses ever mends it."""
    X, nearest = isolated_modes(SHARES, seed)
    model = bc.BernoulliRBM(12, random_state=seed).fit(X)
    oracle = Bernoulli(model.components_, model.intercept_visible_, model.intercept_hidden_)
    exact = np.bincount(
        nearest(oracle.means(binary_states(12))), softmax(oracle.log_hidden_weights())
    )
    assert np.abs(drawn_shares(model, nearest) - SHARES).max() < 0.1
    assert -SHARES @ np.log(exact / SHARES) < 2  # the nats that wrong weights cost a row


def test_a_warm_start_takes_the_shares_of_its_new_data():
    (old, _), (new, nearest) = (isolated_modes(shares, 0) for shares in (SHARES[::-1], SHARES))
    # About one fit in twelve has a share that is off by more, so the middle one of three counts.
    models = (bc.BernoulliRBM(12, warm_start=True, random_state=seed) for seed in range(3))
    ratios = [drawn_shares(model.fit(old).fit(new), nearest) / SHARES for model in models]
    assert np.median(np.abs(np.log2(ratios)).max(axis=1)) < 1


@pytest.mark.parametrize("settings", [{"batch_size": 10}, {"n_chains": 10}], ids=str)
def test_few_chains_do_not_shrink_the_pool(settings):
    model = bc.BernoulliRBM(2, n_iter=1, **settings).fit(binary_states(8))
    assert len(model._rbm.training.pool) == 1000
