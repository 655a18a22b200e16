"""Checkpoints, kills, Ctrl-C, and data that is larger than memory."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import boltzcore as bc
import every_model as every
from boltzcore import _core
from boltzcore._training import checkpoint

each_rbm = pytest.mark.parametrize("name", every.RBM_FAMILY)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "checkpoint"


@pytest.fixture(autouse=True)
def save_every_epoch(monkeypatch):
    monkeypatch.setattr(checkpoint, "FREE_SECONDS", np.inf)


def fit(model, path=None, interrupt_at=None, rows=every.X):
    """The epochs that a fit runs."""
    epochs = []

    def callback(_, epoch):
        epochs.append(epoch)
        if epoch == interrupt_at:
            raise KeyboardInterrupt

    try:
        model.fit(*every.data(model, rows), checkpoint=path, callback=callback)
    except KeyboardInterrupt:
        assert interrupt_at is not None
    return epochs


def assert_same_fit(model, expected):
    found, wanted = every.state(model), every.state(expected)
    del found["tree"], wanted["tree"]  # it records n_threads, and which values are shared
    assert found == wanted


@each_rbm
def test_a_fit_resumes_from_any_epoch(name, path):
    unbroken = every.unfitted(name)
    epochs = fit(unbroken)
    for last in epochs:
        fit(every.unfitted(name), path, interrupt_at=last)
        every.answers(bc.load(path))  # an unfinished model is usable
        resumed = every.unfitted(name).set_params(n_threads=3)
        assert fit(resumed, path, rows=sp.csr_array(every.X)) == epochs[last + 1 :]
        assert_same_fit(resumed, unbroken)
        assert_same_fit(bc.load(path), unbroken)


KILLED_FITS = """
import os, signal, sys
import every_model as every
from boltzcore import _core
from boltzcore._training import checkpoint

checkpoint.FREE_SECONDS = float("inf")
for name in every.RBM_FAMILY:
    if not (child := os.fork()):
        renames = iter([os.replace] * 3 + [lambda *paths: os.kill(os.getpid(), signal.SIGKILL)])
        os.replace = lambda *paths: next(renames)(*paths)
        model = every.unfitted(name)
        model.fit(*every.data(model), checkpoint=os.path.join(sys.argv[1], name))
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
"""


def test_a_fit_killed_in_the_middle_of_a_save_resumes_to_the_unbroken_result(tmp_path):
    command = [sys.executable, "-c", KILLED_FITS, tmp_path]
    subprocess.run(command, cwd=Path(every.__file__).parent, check=True)
    for name in every.RBM_FAMILY:
        resumed = every.unfitted(name)
        assert fit(resumed, tmp_path / name)[0] == 2
        assert_same_fit(resumed, every.fitted(name))


@pytest.mark.parametrize("seed", [lambda: None, lambda: np.random.default_rng(1)])
def test_a_fit_without_an_integer_seed_resumes(seed, path):
    models = [every.unfitted("bernoulli").set_params(random_state=seed()) for _ in range(3)]
    fit(models[0], path, interrupt_at=1)
    path.with_name("copy").write_bytes(path.read_bytes())
    assert fit(models[1], path) == fit(models[2], path.with_name("copy")) == [2, 3]
    assert_same_fit(*models[1:])


@pytest.mark.parametrize(
    ("change", "rows"),
    [({"batch_size": 9}, every.X), ({"random_state": 1}, every.X), ({}, every.X[::-1])],
)
def test_another_fit_is_not_resumed(change, rows, path):
    fit(every.unfitted("bernoulli"), path, interrupt_at=1)
    with pytest.warns(UserWarning, match="another model or other data"):
        assert fit(every.unfitted("bernoulli").set_params(**change), path, rows=rows)[0] == 0


def warm(name, scale=1):
    """A fitted model that will train on. `scale` changes its weights, and nothing else."""
    model = every.fitted(name).set_params(warm_start=True)
    bottom = getattr(model, "layers_", [model])[0]
    bottom.components_ = scale * bottom.components_
    return model


@pytest.mark.parametrize("name", ["bernoulli", "gaussian", "classifier", "dbn"])
def test_a_warm_start_from_other_weights_is_another_fit(name, path):
    unbroken = warm(name, 2)
    epochs = fit(unbroken)
    fit(warm(name), path, interrupt_at=1)
    with pytest.warns(UserWarning, match="another model"):
        fit(warm(name, 2), path, interrupt_at=1)
    resumed = warm(name, 2)
    assert fit(resumed, path) == epochs[2:]
    assert_same_fit(resumed, unbroken)


@pytest.mark.parametrize("name", ["bernoulli", "dbn"])
def test_an_interrupted_warm_start_that_is_edited_is_another_fit(name, path):
    model = warm(name)
    fit(model, path, interrupt_at=1)
    getattr(model, "layers_", [model])[0].components_[0] = 0
    with pytest.warns(UserWarning, match="another model"):
        assert fit(model, path)[0] == 0


@pytest.mark.filterwarnings("error")
def test_a_warm_start_without_a_seed_resumes(path):
    parameters = np.eye(5, 16) / 10, np.full(16, -1), np.zeros(5)
    first, second = (
        bc.BernoulliRBM.from_parameters(*parameters, n_iter=4, warm_start=True) for _ in "ab"
    )
    fit(first, path, interrupt_at=1)
    assert fit(second, path) == [2, 3]


@pytest.mark.filterwarnings("error")
def test_a_fit_whose_callback_assigns_parameters_resumes(path):
    def shrink(model, epoch):
        model.components_ *= 0.9
        model.seen = [*getattr(model, "seen", []), epoch]
        if epoch == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        every.unfitted("bernoulli").fit(every.X, checkpoint=path, callback=shrink)
    resumed = every.unfitted("bernoulli").set_params(history_rows=30)
    assert fit(resumed, path) == [3] and resumed.seen == [0, 1]


def test_the_same_weights_without_their_chains_are_another_start(path):
    model = warm("bernoulli")
    parameters = model.components_, model.intercept_visible_, model.intercept_hidden_
    bare = bc.BernoulliRBM.from_parameters(*parameters, **model.get_params())
    fit(model, path, interrupt_at=1)
    with pytest.warns(UserWarning, match="another model"):
        assert fit(bare, path)[0] == 0


def test_a_warm_start_does_not_resume_a_fit_from_scratch(path):
    fit(every.unfitted("bernoulli").set_params(warm_start=True), path, interrupt_at=1)
    with pytest.warns(UserWarning, match="another model"):
        assert fit(warm("bernoulli"), path)[0] == 0


@pytest.mark.parametrize("name", ["bernoulli", "dbn", "recommender"])
@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_another_generator_is_another_fit(name, generator, path):
    first, second, resumed, unbroken = (
        every.unfitted(name).set_params(random_state=generator(k)) for k in (0, 1, 1, 1)
    )
    fit(first, path, interrupt_at=1)
    with pytest.warns(UserWarning, match="another model") as caught:
        fit(second, path, interrupt_at=1)
    assert caught[0].filename == __file__
    assert fit(resumed, path) == fit(unbroken)[2:]
    assert_same_fit(resumed, unbroken)
    assert resumed.random_state.random() == unbroken.random_state.random()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "make",
    [
        lambda: warm("bernoulli"),
        lambda: warm("dbn"),
        lambda: every.unfitted("bernoulli").set_params(warm_start=True),
        lambda: every.unfitted("bernoulli").set_params(random_state=np.random.RandomState(0)),
    ],
)
def test_the_interrupted_model_itself_resumes(make, path):
    model, unbroken = make(), make()
    fit(model, path, interrupt_at=1)
    assert fit(model, path) == fit(unbroken)[2:]
    assert_same_fit(model, unbroken)


@each_rbm
@pytest.mark.parametrize("last_call", [1, 2])
def test_a_model_saved_after_ctrl_c_inside_an_epoch_is_not_resumed(
    name, last_call, path, monkeypatch
):
    calls, train = itertools.count(), _core.train.train

    def interrupted(*arguments):
        result = train(*arguments)  # the weights have moved, and the epoch is not counted
        if next(calls) == last_call:
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr(_core.train, "train", interrupted)
    model = every.unfitted(name)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*every.data(model), checkpoint=path)
    model.save(path)
    again = every.unfitted(name)
    with pytest.warns(UserWarning, match="stopped inside an epoch"):
        assert fit(again, path)[0] == 0
    assert_same_fit(again, every.fitted(name))


@pytest.mark.filterwarnings("ignore:checkpoint")
@pytest.mark.parametrize("change", ["nothing", "partial_fit", "assign"])
def test_a_model_saved_between_epochs_is_resumed_unless_it_has_changed(change, path):
    fit(model := every.unfitted("bernoulli"), path, interrupt_at=1)
    if change == "partial_fit":
        model.partial_fit(every.X)
    elif change == "assign":
        model.components_ = -model.components_
    model.save(path)
    again = every.unfitted("bernoulli")
    assert fit(again, path)[0] == (2 if change == "nothing" else 0)
    assert_same_fit(again, every.fitted("bernoulli"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("bernoulli", {"weight_decay": 0}, {"weight_decay": 0.0}),
        ("bernoulli", {"weight_decay": 0}, {"weight_decay": np.float32(0)}),
        (
            "bernoulli",
            {},
            {"n_iter": np.int64(4), "random_state": np.uint8(0), "shuffle": np.True_},
        ),
        ("bernoulli", {}, {"momentum": [np.float64(0.5), 0.9]}),
        ("softmax", {}, {"group_sizes": np.full(4, 4)}),
        ("dbn", {"layer_params": [{"momentum": 0}, {}]}, {"layer_params": ({"momentum": 0.0}, {})}),
    ],
)
def test_arguments_are_compared_by_value(name, first, second, path):
    fit(every.unfitted(name).set_params(**first), path, interrupt_at=1)
    assert fit(every.unfitted(name).set_params(**second), path)[0] == 2


def test_long_arguments_are_compared_whole(path):
    sizes, rows = np.full(2000, 2), np.zeros((4, 4000))
    rows[:, 0] = 1
    fit(bc.SoftmaxRBM(2, group_sizes=sizes, n_iter=2), path, interrupt_at=0, rows=rows)
    sizes[1000:1002] = 1, 3
    with pytest.warns(UserWarning, match="another model"):
        fit(bc.SoftmaxRBM(2, group_sizes=sizes, n_iter=2), path, rows=rows)


def test_an_empty_file_or_a_finished_fit_is_replaced_and_a_foreign_file_is_not(path):
    path.touch()
    assert fit(every.unfitted("bernoulli"), path) == fit(every.unfitted("gaussian"), path)
    assert isinstance(bc.load(path), bc.GaussianRBM)
    path.write_text("the only copy of my notes")
    with pytest.raises(ValueError, match="foreign file"):
        fit(every.unfitted("bernoulli"), path)
    assert path.read_text() == "the only copy of my notes"


def test_a_path_that_cannot_be_written_fails_before_the_first_epoch(path):
    with pytest.raises(FileNotFoundError, match="no folder"):
        bc.BernoulliRBM().fit(every.X, checkpoint=path / "inner", callback=pytest.fail)


def test_slow_saves_take_a_bounded_share_of_a_fit(path, monkeypatch):
    class SlowModel:
        now = n_saves = 0

        def save(self, path):
            self.now, self.n_saves = self.now + 1, self.n_saves + 1

    model = SlowModel()
    monkeypatch.setattr(checkpoint, "FREE_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "monotonic", lambda: model.now)
    saver = checkpoint.Checkpoint(path, model, fit=None)
    for _ in range(1000):
        model.now += 0.1
        saver.save()
    assert model.n_saves == pytest.approx(checkpoint.TIME_SHARE * model.now, abs=1)


@each_rbm
def test_ctrl_c_inside_an_endless_epoch_leaves_a_usable_model(name, path):
    model = every.unfitted(name).set_params(n_iter=2, n_sweeps=(1, 10**9))
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(*every.data(model), callback=lambda _, epoch: epoch == 0 and timer.start())
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    found = every.answers(model) | every.draws(model)
    assert all(np.isfinite(x).all() for x in found.values() if x.dtype.kind == "f")
    model.save(path)
    every.assert_identical(every.answers(bc.load(path)), every.answers(model))


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module", params=["dense", "csr"])
def mapped(request, tmp_path_factory):
    """One-hot rows in read-only memory maps, and the size of their values."""

    def mapped_copy(array):
        file = tmp_path_factory.mktemp("mapped") / "array.npy"
        np.save(file, array)
        return np.load(file, mmap_mode="r")

    dense = np.tile(every.X, (1000, 8))
    if request.param == "dense":
        return mapped_copy(dense), dense.nbytes
    X = sp.csr_array(dense)
    return sp.csr_array(tuple(map(mapped_copy, (X.data, X.indices, X.indptr)))), X.data.nbytes


@pytest.mark.parametrize(
    "model",
    [
        bc.BernoulliRBM(2),
        bc.GaussianRBM(2),
        bc.SoftmaxRBM(2, group_sizes=4),
        bc.RBMClassifier(2, early_stopping=True),
        bc.DBN((2, 2)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_memory_map_is_read_in_place(model, mapped):
    (X, n_bytes), y = mapped, np.arange(30_000) % 2
    model.set_params(n_iter=1, n_sweeps=1, random_state=0)  # a pool is as large as these rows
    assert peak_bytes(lambda: model.fit(X, y).transform(X)) < n_bytes / 2  # of a float32 copy


def test_partial_fit_keeps_nothing_of_its_chunks():
    model, chunk = bc.RBMClassifier(5, random_state=0), sp.csr_array(every.X)
    sizes = []
    for _ in range(2):
        for _ in range(50):
            model.partial_fit(chunk, every.LABELS, classes=np.unique(every.LABELS))
        arrays = every.state(model).items()
        sizes.append({k: v[1] for k, v in arrays if k != "tree" and "chain" not in k})
    assert sizes[0] == sizes[1]
