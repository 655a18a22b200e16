"""Living with forks, threads, joblib, threadpoolctl and PyTorch."""

import ctypes
import hashlib
import importlib.util
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import boltzcore as bc
import every_model as every
from boltzcore import _core
from boltzcore._runtime import resolve_threads

HANG_SECONDS = 600


def work(n_threads=2):
    """A digest of work that is large enough to be split among threads."""
    images = np.random.default_rng(0).random((200, 12, 12)) < 0.3
    encoder = bc.WhatWhereEncoder(8, grid=8, n_threads=n_threads)
    codes = encoder.set_params(random_state=0).fit(images[:5]).transform(images)
    rbm = bc.BernoulliRBM(128, n_iter=1, n_threads=n_threads, random_state=0).fit(codes)
    spins = bc.IsingModel.lattice((16, 16)).sample(
        128, n_sweeps=20, n_threads=n_threads, random_state=0
    )
    return hashlib.sha256(rbm.transform(codes).tobytes() + spins.tobytes()).hexdigest()


def python(code, *arguments):
    command = [sys.executable, "-c", code, *arguments]
    options = {"cwd": Path(__file__).parent, "timeout": HANG_SECONDS, "text": True}
    return subprocess.check_output(command, **options).split()


def openmp_of_the_core():
    """The file of the runtime that the core links. scikit-learn may bring another."""

    def copy_in(library):
        return ctypes.cast(ctypes.CDLL(library).omp_get_max_threads, ctypes.c_void_p).value

    runtimes = [pool["filepath"] for pool in threadpool_info() if pool["user_api"] == "openmp"]
    return next(path for path in runtimes if copy_in(path) == copy_in(_core._module.__file__))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_after_threaded_work_gives_the_same_results():
    expected = work()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(work, [2, None]).get(HANG_SECONDS) == [expected] * 2


@pytest.mark.skipif(not _core.system.openmp_limit(), reason="needs a build with OpenMP")
def test_a_child_forked_after_another_library_used_openmp_may_import_boltzcore(monkeypatch):
    """The parent opens a region in the very runtime that the core links, as PyTorch can."""
    # scikit-learn set this here. With it, LLVM's runtime can hang at the exit of any such child.
    monkeypatch.delenv("KMP_INIT_AT_FORK", raising=False)
    code = """
import ctypes, os, signal, sys
nothing = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
ctypes.CDLL(sys.argv[1]).GOMP_parallel(nothing, None, 2, 0)
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
signal.alarm(120)
from test_other_libraries import work
print(work())
"""
    assert python(code, openmp_of_the_core()) == [work()]


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="lists threads in /proc")
@pytest.mark.skipif(not _core.system.openmp_limit(), reason="needs a build with OpenMP")
def test_workers_do_not_share_the_one_core_that_openmp_binds_their_caller_to(monkeypatch):
    monkeypatch.setenv("OMP_PROC_BIND", "true")
    monkeypatch.setenv("OMP_PLACES", "threads")
    code = """
import ctypes, os, sys
ctypes.CDLL(sys.argv[1]).omp_get_num_places()  # the first runtime to start sees all the cores
from test_other_libraries import work
work()
print(max(len(os.sched_getaffinity(int(thread))) for thread in os.listdir("/proc/self/task")))
"""
    assert python(code, openmp_of_the_core()) == [str(len(os.sched_getaffinity(0)))]


def test_the_interpreter_may_exit_while_a_daemon_thread_is_in_the_core():
    code = """
import threading, time
import boltzcore as bc

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.5)  # so the thread asks for the GIL while the interpreter is ending

glass, keeper = bc.IsingModel.spin_glass((8, 8)), threading.local()
keeper.value = SlowExit()
threading.Thread(target=glass.anneal, kwargs={"n_sweeps": 10**12}, daemon=True).start()
time.sleep(0.5)
print("done")
"""
    assert python(code) == ["done"]


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers_fit_and_use_every_model(backend):
    models = [every.fitted(name) for name in every.NAMES]
    with joblib.Parallel(2, backend=backend, max_nbytes=0, timeout=HANG_SECONDS) as parallel:
        refitted = parallel(map(joblib.delayed(every.fitted), every.NAMES))
        answers = parallel(map(joblib.delayed(every.answers), models))  # loky maps them read-only
    for model, other, found in zip(models, refitted, answers, strict=True):
        every.assert_identical(found, every.answers(model))
        every.assert_identical(every.answers(other), every.answers(model))


@pytest.mark.skipif(not _core.system.openmp_limit(), reason="needs a build with OpenMP")
def test_threadpoolctl_limits_the_default_and_no_call_changes_the_limits():
    usual, pools, expected = resolve_threads(None), threadpool_info(), work(5)
    with threadpool_limits(1):
        assert resolve_threads(None) == 1
        assert work(None) == work(3) == expected
        assert resolve_threads(None) == 1
    assert resolve_threads(None) == usual and threadpool_info()[: len(pools)] == pools


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads in /proc")
@pytest.mark.skipif(not _core.system.openmp_limit(), reason="needs a build with OpenMP")
@pytest.mark.filterwarnings("ignore")
def test_no_thread_starts_under_a_limit_of_one():
    def count_new_threads():  # in a thread of its own, which has no team yet
        before = set(os.listdir("/proc/self/task"))
        with threadpool_limits(1, "openmp"):
            work(None)
        return len(set(os.listdir("/proc/self/task")) - before)

    work()  # starts tqdm's monitor
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(count_new_threads).result() == 0


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
@pytest.mark.parametrize("order", ["torch, boltzcore", "boltzcore, torch"])
def test_pytorch_in_either_import_order(order):
    code = f"""
import {order}
from test_other_libraries import work
for _ in range(2):
    print(work(), int((torch.ones(300, 300) @ torch.ones(300, 300)).sum()))
print((torch.tensor([1e-40]) * 2).item() > 0)  # subnormal numbers are not left flushed
"""
    assert python(code) == [work(), str(300**3)] * 2 + ["True"]


@pytest.mark.parametrize("name", every.NAMES)
def test_one_model_answers_several_threads_at_once(name):
    model = every.fitted(name)
    if hasattr(model, "n_threads"):
        model.n_threads = 2
    batches = [np.tile(np.roll(every.X, k, axis=0), (20, 1)) for k in range(4)]
    expected = [every.answers(model, rows) for rows in batches]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda rows: every.answers(model, rows), batches * 2)
    for pair in zip(found, expected * 2, strict=True):
        every.assert_identical(*pair)
