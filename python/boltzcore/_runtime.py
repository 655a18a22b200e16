"""Threads and seeds: what a call into the core may use."""

import os
from functools import cache
from numbers import Integral

import joblib
import numpy as np

from . import _core
from ._checks import check_int
from ._version import __version__

Seed = int | np.random.RandomState | np.random.Generator | None

_usable_cores = cache(joblib.cpu_count)  # unlike OpenMP, it sees a container's quota


def resolve_threads(n_threads: int | None) -> int:
    """The thread count of one call. ``None`` follows OpenMP's limit, and so threadpoolctl's."""
    if n_threads is None:
        return min(_core.system.openmp_limit() or _limit_without_openmp(), _usable_cores())
    return check_int("n_threads", n_threads, 1, 1024)


def _limit_without_openmp() -> int:
    """joblib and batch systems set this variable, whatever starts the threads."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return max(1, int(limit)) if limit.isdecimal() else _usable_cores()


def resolve_seed(random_state: Seed) -> int:
    """A 63-bit seed for the core. A generator advances; ``None`` draws from NumPy's global one."""
    if random_state is None:
        return int.from_bytes(np.random.bytes(8), "little") >> 1  # noqa: NPY002
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        random_state = np.random.default_rng(int(random_state))
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8), "little") >> 1
    raise ValueError(
        "random_state must be None, a non-negative int, a RandomState or a Generator, "
        f"got {random_state!r}"
    )


def show_config() -> None:
    """Print the version, the instruction set in use, the thread count and the compiler."""
    print(f"boltzcore {__version__}")
    print(f"instruction set: {_core.instruction_set} ({_core.system.vector_bits}-bit vectors)")
    source = (
        "OpenMP" if _core.system.openmp_limit() else "no OpenMP, so threadpoolctl has no effect"
    )
    print(f"threads: {resolve_threads(None)} ({source})")
    print(f"compiler: {_core.system.compiler}")
