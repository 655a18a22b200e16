"""The compiled core: one module for each instruction set, of which this imports the fastest."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

# What CMakeLists.txt lets the compiler use in each module. A virtual machine may mask any of them.
_AVX2 = ["avx2", "fma", "bmi", "bmi2", "popcnt"]
FEATURES = {
    "baseline": [],
    "avx2": _AVX2,
    "avx512": [*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl"],
}

_cpu = import_module("._baseline", __name__).system.cpu_features()
available = [
    name
    for name, features in FEATURES.items()
    if all(map(_cpu.get, features)) and find_spec(f"._{name}", __name__)
]
instruction_set = os.environ.get("BOLTZCORE_SIMD") or available[-1]
if instruction_set not in available:
    raise ImportError(f"BOLTZCORE_SIMD must be one of {available} here, got {instruction_set!r}")
_module = import_module(f"._{instruction_set}", __name__)
# A vector of spins holds a read in each lane, so 16 lanes would keep half as many threads busy.
# The 21 states of a protein's site would be padded to 32 floats, where 8 lanes need 24.
_narrow_module = _module
if instruction_set == "avx512" and "avx2" in available:
    _narrow_module = import_module("._avx2", __name__)

if TYPE_CHECKING:
    from . import boltzmann as boltzmann
    from . import encoder as encoder
    from . import infer as infer
    from . import matrix as matrix
    from . import memory as memory
    from . import pairwise as pairwise
    from . import ranking as ranking
    from . import statistics as statistics
    from . import system as system
    from . import train as train
else:

    def __getattr__(area: str) -> Any:
        if area.startswith("_"):
            raise AttributeError(area)
        return getattr(_narrow_module if area in ("pairwise", "boltzmann") else _module, area)
