"""Measures memory in a process of its own, so that what the core allocates counts too."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

_PRELUDE = """
import ctypes, resource, warnings
import numpy as np, scipy.sparse as sp
import boltzcore as bc

warnings.simplefilter("ignore")
rng = np.random.default_rng(0)

def status(name):
    return 1024 * next(int(x.split()[1]) for x in open("/proc/self/status") if x.startswith(name))

def added_bytes(function):
    ctypes.CDLL(None).malloc_trim(0)  # or pages that were freed would be used again unseen
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")  # resets the peak
    before = status("VmRSS")
    function()
    return status("VmHWM") - before
"""

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def numbers_printed(code):
    """Runs code that may call `added_bytes(function)`, for the growth of the resident peak."""
    # The fixed threshold makes malloc return each large array to the system when it is freed.
    command = ["env", "MALLOC_MMAP_THRESHOLD_=65536", sys.executable, "-c"]
    output = subprocess.check_output(
        [*command, _PRELUDE + textwrap.dedent(code)], cwd=Path(__file__).parent
    )
    return [float(word) for word in output.split()]
