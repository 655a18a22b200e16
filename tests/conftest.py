import os
import signal
import warnings
from pathlib import Path

import pytest

# A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Tests that run side by side share the cores, so idle threads must not spin.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# What `-m kernels` runs: the C++ against oracles and enumeration, and across thread counts.
KERNEL_TESTS = [
    "boltzmann/test_graph_kernels.py",
    "datasets/test_sequence_weights.py",
    "encoder/*",
    "engine/*",
    "pairwise/test_spin_*.py",
    "pairwise/test_willshaw_memory.py",
    "training/test_rbm_gradients.py",
    "training/test_rbm_seed_promise.py",
    "training/test_updates.py",
]


def pytest_configure(config):
    if config.getoption("dist", None) == "load":  # a file's tests may share a cluster, in order
        config.option.dist = "loadfile"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if any(item.path.match(pattern) for pattern in KERNEL_TESTS):
            item.add_marker("kernels")


@pytest.fixture(autouse=True)
def allow_stray_sockets():
    """Dask leaves some to the garbage collector, which may run in a test that forbids warnings."""
    warnings.filterwarnings("ignore", "unclosed (<socket|transport)", ResourceWarning)


@pytest.fixture(scope="session")
def data_home():
    """The folder of public data sets. Tests that ask for it are skipped without one."""
    folder = os.environ.get("BOLTZCORE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("BOLTZCORE_DATA names no folder")
    return Path(folder)
