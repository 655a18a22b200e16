"""What the fits of both fully connected models promise."""

import os
import signal
import threading

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.utils import estimator_checks

import boltzcore as bc
import every_model as every
from boltzcore._boltzmann import plan
from boltzcore._boltzmann.plan import in_rows
from memory_use import needs_linux, numbers_printed

_rng = np.random.default_rng(0)
X = (_rng.random((120, 40)) < np.where(_rng.random((120, 1)) < 0.5, 0.1, 0.2)).astype(np.int64)
WEIGHTS = _rng.random(120)


@pytest.fixture(
    params=[
        bc.PottsModel(3, batch_size=40, n_sweeps=1),
        bc.PottsModel(algorithm="pseudo_likelihood"),
        bc.BoltzmannMachine(batch_size=40, n_sweeps=2, n_updates=170),
        bc.BoltzmannMachine(algorithm="pseudo_likelihood"),
    ],
    ids=repr,
)
def model(request):
    return clone(request.param).set_params(random_state=0)


def numbers(model):
    return [x.tobytes() for x in (*model._parameters(), model.history_["mismatch"])]


def test_the_seed_promise(model):
    results = []
    for rows, n_threads in (X, 1), (sp.csr_array(X), 2), (X.astype("f4", "F"), 5):
        model.set_params(n_threads=n_threads).fit(rows, sample_weight=WEIGHTS)
        draws = model.sample(70, n_sweeps=30), model.impute(rows[:5], np.eye(5, 40))
        results.append([numbers(model), *map(bytes, draws), model.log_partition(n_temperatures=50)])
    assert results[0] == results[1] == results[2]
    assert numbers(model.set_params(random_state=1).fit(X, sample_weight=WEIGHTS)) != results[0][0]


@pytest.mark.parametrize("last_epoch", [0, 2])
def test_a_checkpoint_resumes_to_the_weights_of_an_unbroken_fit(model, last_epoch, tmp_path):
    def stop(_, epoch):
        if epoch == last_epoch:
            raise KeyboardInterrupt

    path, epochs = tmp_path / "fit", []
    with pytest.raises(KeyboardInterrupt):
        clone(model).fit(X, checkpoint=path, callback=stop)
    resumed = clone(model).fit(X, checkpoint=path, callback=lambda _, epoch: epochs.append(epoch))
    assert epochs[0] == last_epoch + 1
    assert every.state(resumed) == every.state(model.fit(X)) == every.state(bc.load(path))


def test_a_checkpoint_of_other_weights_is_not_resumed(model, tmp_path):
    with pytest.raises(ZeroDivisionError):
        model.fit(X, checkpoint=tmp_path / "fit", callback=lambda *_: 1 / 0)
    with pytest.warns(UserWarning, match="another model or other data"):
        model.fit(X, sample_weight=WEIGHTS, checkpoint=tmp_path / "fit", callback=lambda *_: True)
    assert len(model.history_["seconds"]) == 1


def interrupted(call):
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()


@pytest.mark.parametrize("kind", [bc.PottsModel, bc.BoltzmannMachine])
def test_ctrl_c_stops_endless_work_and_leaves_a_whole_model(kind, tmp_path):
    model = kind(n_sweeps=10**6, weight_decay=0.1, random_state=0)
    interrupted(lambda: model.fit(X))
    model.save(tmp_path / "model")
    scores = model.pseudo_likelihood(X)
    assert np.isfinite(scores).all() and all(
        scores == bc.load(tmp_path / "model").pseudo_likelihood(X)
    )
    interrupted(lambda: model.sample(10_000, n_sweeps=10**6))
    interrupted(lambda: model.log_partition(n_temperatures=10**7))


def test_ctrl_c_in_the_search_for_a_decay_leaves_the_old_model(model, monkeypatch):
    before = every.state(model.fit(X))
    monkeypatch.setattr(plan, "LEAST_EPOCH_UPDATES", 10**9)
    interrupted(lambda: model.fit(X[:, 1:]))
    assert every.state(model) == before


def test_a_row_without_weight_leaves_no_trace(model):
    expected = numbers(model.fit(X))
    assert numbers(model.fit(np.vstack([1 - X[:1], X]), sample_weight=[0] + [1] * 120)) == expected


@pytest.mark.parametrize(
    ("weights", "worth"),
    [
        ([1, 2, 3], 6),
        ([10, 20, 30], 60),
        ([1, 0.5, 0.5], 2),
        ([0.25, 0.25, 0.5], 8 / 3),
        ([25.25, 25.25, 50.5], 8 / 3),
    ],
)
def test_weights_are_worth_a_number_of_rows(weights, worth):
    assert in_rows(np.array(weights, float), len(weights)).sum() == pytest.approx(worth)


@pytest.mark.parametrize(
    "params",
    [{"algorithm": "cd"}, {"n_updates": 0}, {"weight_decay": "high"}, {"batch_size": None}],
    ids=str,
)
def test_a_bad_argument_is_named(model, params):
    ((name, value),) = params.items()
    with pytest.raises(ValueError, match=f"{name} must be .*got {value!r}"):
        model.set_params(**params).fit(X)


def test_scikit_learns_checks_that_need_no_real_valued_data(model):
    for name in ("no_attributes_set_in_init", "parameters_default_constructible", "set_params"):
        getattr(estimator_checks, f"check_{name}")(type(model).__name__, model)


def test_verbose_shows_progress(model, capsys):
    model.set_params(verbose=1).fit(X)
    shown = capsys.readouterr().err
    assert "Weight decay" in shown and "100%" in shown and "mismatch" in shown


@needs_linux
def test_the_guard_counts_a_fit_within_a_factor_of_one_and_a_half():
    counted, used = numbers_printed(
        """
        from boltzcore._boltzmann import plan
        plan.check_memory = lambda n_bytes, what: print(n_bytes)
        plan.LEAST_EPOCH_UPDATES = 1
        model = bc.PottsModel(21, algorithm="pseudo_likelihood", n_updates=3, weight_decay=0.01)
        X = rng.integers(21, size=(50, 100))
        print(added_bytes(lambda: model.fit(X)))
        """
    )
    assert 1 / 1.5 < counted / used < 1.5
