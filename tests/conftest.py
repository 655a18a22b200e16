import os
import signal
from pathlib import Path

import pytest

# A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_home():
    """The folder of public data sets. Tests that ask for it are skipped without one."""
    folder = os.environ.get("BOLTZCORE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("BOLTZCORE_DATA names no folder")
    return Path(folder)
