"""The compiled core: one module for each instruction set, of which this imports the fastest."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

_baseline = import_module("._baseline", __name__)
available = _baseline.system.instruction_sets()
instruction_set = os.environ.get("BOLTZCORE_SIMD") or available[-1]
if instruction_set not in available:
    raise ImportError(f"BOLTZCORE_SIMD must be one of {available} here, got {instruction_set!r}")
_module = import_module(f"._{instruction_set}", __name__)
# A vector of spins holds a read in each lane, so 16 lanes would keep half as many threads busy.
# The 21 states of a protein's site would be padded to 32 floats, where 8 lanes need 24.
_narrow_module = import_module("._avx2", __name__) if instruction_set == "avx512" else _module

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
