import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_home():
    """The folder of public data sets. Tests that ask for it are skipped without one."""
    folder = os.environ.get("BOLTZCORE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("BOLTZCORE_DATA names no folder")
    return Path(folder)
