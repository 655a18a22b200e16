"""A model that is used from one thread while another changes it."""

import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pytest

import boltzcore as bc
import every_model as every
from boltzcore import _core
from boltzcore._storage import values

HANG_SECONDS = 120
BUSY = "another thread is fitting this"


@contextmanager
def held_inside(monkeypatch, module, name, call):
    """Runs `call` in a thread, and holds it at its first call of the core's `module.name`."""
    original, arrived, released = getattr(module, name), threading.Event(), threading.Event()

    def held(*arguments, **keywords):
        arrived.set()
        assert released.wait(HANG_SECONDS)
        return original(*arguments, **keywords)

    monkeypatch.setattr(module, name, held)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(call)
        try:
            assert arrived.wait(HANG_SECONDS)
            yield future
        finally:
            released.set()
    future.result()


def test_a_sample_finishes_on_the_old_model_while_a_refit_on_fewer_columns_waits(monkeypatch):
    model = every.fitted("bernoulli")
    expected = model.sample(50, n_sweeps=3, random_state=0)
    with ThreadPoolExecutor(1) as pool:
        with held_inside(
            monkeypatch, _core.infer, "gibbs", lambda: model.sample(50, n_sweeps=3, random_state=0)
        ) as sample:
            refit = pool.submit(model.fit, every.X[:, :2])
            with suppress(Exception):
                refit.result(0.2)
            assert model.n_features_in_ == 16
        assert refit.result(HANG_SECONDS).sample(1, n_sweeps=1).shape == (1, 2)
    assert np.array_equal(sample.result(), expected)


@pytest.mark.parametrize("name", every.RBM_FAMILY)
def test_during_an_epoch_other_threads_are_refused_and_the_old_file_stays(
    name, tmp_path, monkeypatch
):
    model, path = every.fitted(name), tmp_path / "model"
    model.save(path)
    before = path.read_bytes()
    with held_inside(monkeypatch, _core.train, "train", lambda: model.fit(*every.data(model))):
        inner = getattr(model, "layers_", [getattr(model, "rbm_", model)])[0]
        for call in (
            lambda: model.save(path),
            lambda: inner.save(path),
            lambda: pickle.dumps(model),
            lambda: every.answers(model),
            lambda: model.fit(*every.data(model)),
        ):
            with pytest.raises(RuntimeError, match=BUSY):
                call()
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]
    assert every.state(model) == every.state(bc.load(path))


def test_a_save_that_a_callback_began_finishes_before_the_next_epoch(tmp_path, monkeypatch):
    begun, futures, state = threading.Event(), [], values.fitted_state

    def slow_state(model):  # the fit is waiting by the time that the layers are read
        begun.set()
        time.sleep(0.05)
        return state(model)

    def callback(model, epoch):
        futures.append(pool.submit(model.save, tmp_path / "model") if epoch == 0 else None)
        assert begun.wait(HANG_SECONDS)

    monkeypatch.setattr(values, "fitted_state", slow_state)
    with ThreadPoolExecutor(1) as pool:
        every.unfitted("dbn").fit(every.X, callback=callback)
    futures[0].result()
    assert bc.load(tmp_path / "model").n_iter_ == 1


def test_a_callback_may_hand_the_model_to_other_threads_but_not_to_fit(tmp_path):
    def callback(model, epoch):
        pool.submit(model.save, tmp_path / "model").result(HANG_SECONDS)
        assert every.state(bc.load(tmp_path / "model")) == every.state(model)
        with pytest.raises(RuntimeError, match=BUSY):
            pool.submit(model.fit, every.X).result(HANG_SECONDS)

    with ThreadPoolExecutor(1) as pool:
        assert every.unfitted("dbn").fit(every.X, callback=callback).n_iter_ == 8


@pytest.mark.parametrize(
    "name", [name for name in every.NAMES if name not in ("ising", "recommender")]
)
@pytest.mark.filterwarnings("ignore")
def test_racing_fits_uses_and_saves_only_ever_raise(name, tmp_path):
    model, path, is_done = every.fitted(name), tmp_path / "model", threading.Event()
    model.save(path)

    def refit():
        try:
            for width in [4, 16] * 3:
                if name == "softmax":
                    model.group_sizes = 4
                model.fit(*every.data(model, every.X[:, :width]))
                is_done.wait(0.002)
        finally:
            is_done.set()

    with ThreadPoolExecutor(1) as pool:
        fits = pool.submit(refit)
        while not is_done.wait(0.001):
            for use in (every.answers, every.draws, lambda model: model.save(path)):
                with suppress(RuntimeError, ValueError):
                    use(model)
            assert bc.load(path).n_features_in_ in (4, 16)
        fits.result()
