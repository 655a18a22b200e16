"""Training on a real cluster of two worker processes, on loopback."""

import os
import signal

import dask.array as da
import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster, WorkerPlugin
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import boltzcore as bc
import every_model as every
from boltzcore.integrations._dask import rounds
from boltzcore.integrations.dask import fit

DIGITS = load_digits()
BITS = (DIGITS.data > 7).astype(np.float32)
TRAIN, TEST = slice(0, None, 2), slice(1, None, 2)
ONE_HOT = np.eye(2)[BITS.astype(int)].reshape(len(BITS), -1)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def blocks(X, n_rows=200, container=np.asarray):
    return da.from_array(X, (n_rows, -1)).map_blocks(container, meta=np.empty((0, 0), X.dtype))


def learned(model):
    return {k: v for k, v in every.state(model).items() if k != "tree"}


@pytest.mark.parametrize(
    ("model", "X"),
    [
        (bc.BernoulliRBM(momentum=0.5, learning_rate=(0.3, 0.03)), BITS),
        (bc.BernoulliRBM(algorithm="pt", n_temperatures=2, learning_rate=(0.5, 0.05)), BITS),
        (bc.GaussianRBM(learning_rate=(0.02, 0.002)), DIGITS.data),
        (bc.SoftmaxRBM(group_sizes=2, learning_rate=(0.3, 0.03)), ONE_HOT),
    ],
    ids=["bernoulli", "tempered", "gaussian", "softmax"],
)
def test_each_unit_type_learns_as_one_process_does_in_as_many_steps(model, X, client):
    model = clone(model).set_params(n_components=16, batch_size=10, random_state=0)
    untrained, alone = (clone(model).set_params(n_iter=n).fit(X[TRAIN]) for n in (0, 4))
    model.set_params(n_iter=8)
    assert fit(model, blocks(X[TRAIN], 150), client=client, average_every=25) is model
    start, usual, found = (m.score(X[TEST]) for m in (untrained, alone, model))
    assert found - start > 0.8 * (usual - start) > 0
    assert model.n_iter_ == len(model.history_["pseudo_likelihood"]) == 8
    assert model.partial_fit(X[TEST]) is model


def test_blocks_that_each_hold_few_classes_train_a_classifier(client):
    order = np.argsort(DIGITS.target[TRAIN])
    X, y = BITS[TRAIN][order], DIGITS.target.astype(str)
    model = bc.RBMClassifier(32, n_iter=8, batch_size=10, random_state=0)
    alone = clone(model).fit(X, y[TRAIN][order]).score(BITS[TEST], y[TEST])
    fit(model, blocks(X, 75), da.from_array(y[TRAIN][order], 123), client=client, average_every=15)
    assert model.classes_.tolist() == list("0123456789")
    assert model.score(BITS[TEST], y[TEST]) > alone - 0.05 > 0.8


def small(**changes):
    return bc.RBMClassifier(8, n_iter=2, batch_size=50, random_state=0).set_params(**changes)


def test_the_result_follows_from_the_values_of_the_blocks(client):
    def mixed(block):
        return sp.coo_array(block) if block.sum() % 2 else block > 0

    X = blocks(BITS)
    arrays = [
        X,
        blocks(BITS, container=sp.csr_matrix),
        blocks(BITS, container=mixed),
        client.persist(X.rechunk({1: 20})),
        X.map_blocks(np.copy, chunks=((np.nan,) * X.numblocks[0], X.shape[1])),
    ]
    first, *others = (
        learned(fit(small(n_threads=1 + k % 2), array, DIGITS.target, client=client))
        for k, array in enumerate(arrays)
    )
    assert all(other == first for other in others)


def test_the_average_weighs_replicas_by_their_rows_and_keeps_each_chain():
    models = [every.unfitted("gaussian").set_params(random_state=k).fit(every.X) for k in (0, 1)]
    replicas = [rounds.Replica(m._rbm.state(), {k: f"chains {k}"}) for k, m in enumerate(models)]
    shifts = [
        rounds.Assignment(k, 0, n_rows, None, None, 0, 1) for k, n_rows in enumerate([30, 10])
    ]
    before = [learned(model) for model in models]
    mean = rounds.average(shifts, *replicas)
    for part in (
        lambda state: state["standardized_components"],
        lambda state: state["blocks"][0]["precision"],
        lambda state: state["standardized_intercept_hidden"],
        lambda state: state["training"]["velocity"]["standardized_components"],
    ):
        a, b = (part(replica.state) for replica in replicas)
        np.testing.assert_allclose(part(mean.state), 0.75 * a + 0.25 * b, 1e-5, 1e-7)
    assert mean.chains == {0: "chains 0", 1: "chains 1"}
    assert [learned(model) for model in models] == before


@pytest.mark.parametrize("chunks", [(30,), (29, 0, 1), (1,) * 30])
def test_uneven_empty_and_tiny_blocks(chunks, client):
    X = da.from_array(every.X, (chunks, 16))
    model = fit(small(batch_size=4), X, every.LABELS, client=client, average_every=2)
    assert np.isfinite(model.predict_proba(every.X)).all()
    np.testing.assert_array_equal(model._rbm.training.statistics.sums, every.X.sum(axis=0))


@pytest.mark.parametrize("shuffle", [True, False])
def test_without_a_client_this_process_sees_each_row_once_an_epoch(shuffle, monkeypatch):
    seen, train_epoch = [], rounds.train_epoch

    def spy(rbm, plan, rows, *arguments):
        seen.extend(rows.X[:, 0].tolist())
        train_epoch(rbm, plan, rows, *arguments)

    monkeypatch.setattr(rounds, "train_epoch", spy)
    model = bc.GaussianRBM(2, n_iter=2, batch_size=4, shuffle=shuffle, random_state=0)
    fit(model, blocks(np.arange(50.0)[:, None], 7), average_every=3)
    assert sorted(seen[:50]) == sorted(seen[50:]) == list(range(50))
    assert (seen[:50] != seen[50:]) == shuffle


def test_a_warm_start_trains_on_with_the_current_client(client):
    model = small(n_iter=20).fit(BITS, DIGITS.target)
    before = model.score(BITS, DIGITS.target)
    model.set_params(warm_start=True, n_iter=1, learning_rate=1e-4)
    with client.as_current():
        fit(model, blocks(BITS), DIGITS.target)
        assert model.score(BITS, DIGITS.target) == pytest.approx(before, abs=0.02)
        assert len(model.history_["seconds"]) == 21
        with pytest.raises(ValueError, match="label 10"):
            fit(model, blocks(BITS), DIGITS.target + 1)


def with_nan(X):
    X = X.copy()
    X[407, 3] = np.nan
    return X


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"estimator": bc.DBN()}, TypeError, "estimator must be a BernoulliRBM.* got DBN"),
        ({"estimator": small(early_stopping=True)}, ValueError, "early_stopping must be 'auto'"),
        ({"estimator": small(batch_size=0)}, ValueError, "batch_size must be"),
        ({"estimator": small(weight_decay=1e6)}, ValueError, "diverged in epoch 1"),
        ({"X": BITS}, TypeError, "X must be a Dask array, got ndarray"),
        ({"X": blocks(BITS)[:, 0]}, ValueError, "X must be a non-empty matrix"),
        ({"X": blocks(with_nan(BITS))}, ValueError, "block 2 of X contains NaN at row 7"),
        ({"X": blocks(BITS, container=lambda b: b[:, :5])}, ValueError, "pass the right chunks"),
        ({"y": None}, ValueError, "requires y"),
        ({"y": DIGITS.target[1:]}, ValueError, r"y must have shape \(1797,\)"),
        ({"y": np.linspace(0, 1, 1797)}, ValueError, "continuous"),
        ({"average_every": 0}, ValueError, "average_every must be"),
        ({"client": "scheduler"}, TypeError, "client must be"),
    ],
)
def test_mistakes_are_named_and_leave_the_model_unfitted(changes, error, message, client):
    arguments = {"estimator": small(), "X": blocks(BITS), "y": DIGITS.target, "client": client}
    arguments |= changes
    with pytest.raises(error, match=message):
        fit(**arguments)
    with pytest.raises(NotFittedError):
        arguments["estimator"].transform(BITS)


def test_encoding_with_map_blocks_and_a_grid_search_on_the_cluster(client):
    images, y = DIGITS.images[:300], DIGITS.target[:300]
    encoder = bc.WhatWhereEncoder(4, window=3, grid=4, random_state=0).fit(images[:20])
    codes = da.from_array(images.reshape(300, -1), (100, -1)).map_blocks(
        encoder.transform, chunks=(100, 64), meta=sp.csr_array((0, 0), dtype=np.float32)
    )
    local = encoder.transform(images)
    models = [fit(small(), X, y, client=client) for X in (codes, blocks(local.toarray(), 100))]
    assert learned(models[0]) == learned(models[1])

    search = GridSearchCV(small(), {"n_components": [4, 8]}, cv=2, n_jobs=2)
    with joblib.parallel_config("dask", client=client):
        scores = search.fit(local, y).cv_results_["mean_test_score"]
    search.set_params(n_jobs=1).fit(local, y)
    np.testing.assert_array_equal(scores, search.cv_results_["mean_test_score"])


class Witness(WorkerPlugin):
    """Logs the shifts of each worker. One worker dies as it begins its sixth."""

    def __init__(self, victim=None):
        self.victim = victim

    def setup(self, worker):
        worker.n_shifts = 0
        self.worker = worker

    def transition(self, key, start, finish, **kwargs):
        if finish == "executing" and str(key).startswith("train"):
            self.worker.n_shifts += 1
            if self.worker.address == self.victim and self.worker.n_shifts == 6:
                os.kill(os.getpid(), signal.SIGKILL)


def test_a_worker_killed_midway_changes_nothing(client):
    """The last test, because it leaves the cluster a worker short."""

    def run(victim):
        client.register_plugin(Witness(victim), name="witness")
        model, X = small(n_iter=5), blocks(BITS, container=sp.csr_array)
        return learned(fit(model, X, DIGITS.target, client=client, average_every=5))

    unbroken, victim = run(None), min(client.nthreads())
    assert all(client.run(lambda dask_worker: dask_worker.n_shifts).values())
    assert run(victim) == unbroken
    assert victim not in client.nthreads()


def test_weights_holes_and_offsets_reach_the_workers(client):
    rng, weights = np.random.default_rng(0), np.repeat([0, 0.3, 2.1], 200)
    X = rng.normal(size=(600, 3)) + np.repeat([[1e6], [-4], [4]], 200, axis=0) + 1.7e9
    X[rng.random(X.shape) < 0.2] = np.nan
    model = bc.GaussianRBM(4, missing="marginalize", batch_size=20, n_iter=30, random_state=0)
    fit(model, blocks(X, 100), sample_weight=da.from_array(weights, 250), client=client)
    samples = model.sample(2000, n_sweeps=20) - 1.7e9
    assert np.mean(samples > 0) == pytest.approx(2.1 / 2.4, abs=0.08)
    assert np.abs(samples).max() < 20


def test_class_weights_and_unlabelled_rows_reach_the_workers(client):
    y = np.where(np.arange(len(BITS)) < 900, DIGITS.target == 8, -1)
    model = bc.RBMClassifier(16, unlabeled=-1, n_iter=15, batch_size=20, random_state=0)
    plain = fit(clone(model), blocks(BITS), y, client=client)
    fit(model.set_params(class_weight="balanced"), blocks(BITS), y, client=client)
    assert model.classes_.tolist() == [0, 1]
    eights = BITS[900:][DIGITS.target[900:] == 8]
    assert model.predict(eights).mean() > plain.predict(eights).mean()
