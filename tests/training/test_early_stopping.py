"""A fit on the defaults holds rows out, and stops by them."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

import boltzcore as bc
import every_model as every


def topics(n_rows, seed):
    """Wide rows from three sources, of which a few dozen are soon learned by heart."""
    means = np.random.default_rng(0).beta(1, 2, (3, 150))
    rng = np.random.default_rng(seed)
    return rng.random((n_rows, 150)) < means[rng.integers(3, size=n_rows)]


X, NEW = topics(80, 1), topics(300, 2)


def n_trained_on(model):
    return getattr(model, "layers_", [model])[0]._rbm.training.statistics.n_rows


@pytest.mark.filterwarnings("error")
def test_it_keeps_the_model_from_before_the_overfitting():
    stopped = bc.BernoulliRBM(64, n_sweeps=1, random_state=0).fit(X)
    unstopped = bc.BernoulliRBM(64, n_sweeps=1, n_iter=1000, random_state=0).fit(X)
    independent = bc.BernoulliRBM(64, n_iter=0, random_state=0).fit(X)
    assert unstopped.score(NEW) < independent.score(NEW) < stopped.score(NEW)


def test_it_ends_soon_after_the_overfitting_begins():
    stopped = bc.BernoulliRBM(64, batch_size=10, n_sweeps=1, random_state=0).fit(X)
    assert stopped.n_iter_ < 250  # of the 500 epochs that it may take


def test_validation_rows_that_show_overfitting_warn():
    with pytest.warns(ConvergenceWarning, match="overfitted"):
        bc.BernoulliRBM(64, n_sweeps=1, n_iter=1000, random_state=0).fit(X, X_val=NEW)


@pytest.mark.parametrize(
    ("settings", "n_rows", "n_expected"),
    [
        ({}, 80, 72),
        ({}, 40, 40),
        ({}, 30_000, 29_000),
        ({"validation_fraction": 0.25}, 80, 60),
        ({"early_stopping": False}, 80, 80),
        ({"n_iter": 3}, 80, 80),
        ({"n_iter": 3, "early_stopping": True}, 40, 36),
    ],
)
@pytest.mark.parametrize(
    "model", [bc.BernoulliRBM(2), bc.RBMClassifier(2), bc.DBN((2, 2))], ids=repr
)
def test_the_rows_that_are_held_out(model, settings, n_rows, n_expected):
    model = type(model)(**model.get_params() | settings)
    model.fit(np.resize(every.X, (n_rows, 16)), np.arange(n_rows) % 2, callback=lambda *_: True)
    assert abs(n_trained_on(model) - n_expected) <= 1


def test_given_validation_rows_take_their_place():
    assert n_trained_on(bc.BernoulliRBM(2).fit(X, X_val=NEW, callback=lambda *_: True)) == len(X)


def test_a_layer_with_a_given_n_iter_trains_on_all_the_rows():
    net = bc.DBN((2, 2), layer_params=[{"n_iter": 1}, {}]).fit(X, callback=lambda _, n: n > 1)
    assert list(map(n_trained_on, net.layers_)) == [80, 72]


@pytest.mark.filterwarnings("error")
def test_a_lower_layer_takes_long_steps_and_still_stops_before_it_overfits():
    rng = np.random.default_rng(0)
    means = rng.beta(2, 2, (4, 300))
    rows = rng.random((500, 300)) < means[rng.integers(4, size=500)]
    net = bc.DBN((64, 4), random_state=0).fit(rows[:200])
    assert [x._rbm.training.hidden_axes is None for x in net.layers_] == [True, False]
    assert net.diagnose(rows[200:], n_sweeps=5, random_state=0).figures["gain"] > 0


def test_an_outlier_among_the_validation_rows_does_not_end_the_fit():
    table = load_wine().data
    held_out = table[::10].copy()
    held_out[0, 0] *= 10
    model = bc.GaussianRBM(32, random_state=0).fit(np.delete(table, np.s_[::10], 0), X_val=held_out)
    samples = model.sample(2000, n_sweeps=100)
    assert np.abs(np.corrcoef(samples.T) - np.corrcoef(table.T)).mean() < 0.08


def test_a_classifier_at_a_given_rate_runs_to_its_end_and_keeps_its_best_epoch():
    y, losses = np.random.default_rng(0).integers(2, size=380), []
    model = bc.RBMClassifier(16, learning_rate=0.5, random_state=0)

    def record(model, _):
        losses.append(log_loss(y[80:], model.predict_proba(NEW)))

    model.fit(X, y[:80], X_val=NEW, y_val=y[80:], callback=record)
    assert model.n_iter_ == 300
    assert log_loss(y[80:], model.predict_proba(NEW)) < min(losses) + 0.03 < losses[-1]


def test_a_classifier_on_few_wide_rows_stops_before_it_is_sure_of_noise():
    rng = np.random.default_rng(0)
    rows, y = rng.random((1230, 2000)) < 0.05, rng.random(1230) < 0.1
    model = bc.RBMClassifier(100, random_state=0).fit(rows[:230], y[:230])
    prior = log_loss(y[230:], np.full(1000, y[:230].mean()))
    unstopped = bc.RBMClassifier(100, early_stopping=False, random_state=0).fit(rows[:230], y[:230])
    loss, unstopped_loss = (
        log_loss(y[230:], x.predict_proba(rows[230:])) for x in (model, unstopped)
    )
    assert model.n_iter_ < unstopped.n_iter_
    assert loss - prior < (unstopped_loss - prior) / 2


@pytest.mark.parametrize("share_done", [0.1, 0.9])
def test_a_fit_resumes_exactly_before_and_while_it_settles(share_done, tmp_path):
    def new():
        return bc.BernoulliRBM(32, batch_size=10, random_state=0)

    def interrupt(model, epoch):
        if epoch == int(share_done * unbroken.n_iter_):
            assert bool(model._rbm.best.settling) == (share_done > 0.5)
            raise KeyboardInterrupt

    unbroken, path = new().fit(X), tmp_path / "fit"
    with pytest.raises(KeyboardInterrupt):
        new().fit(X, checkpoint=path, callback=interrupt)
    assert every.state(new().fit(X, checkpoint=path)) == every.state(unbroken)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"early_stopping": "yes"}, "early_stopping must be 'auto' or True or False, got 'yes'"),
        ({"validation_fraction": 1}, "validation_fraction must be .*got 1"),
        ({"early_stopping": True, "validation_fraction": 0.001}, "holds out none of the 80 rows"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        bc.BernoulliRBM(**settings).fit(X)
