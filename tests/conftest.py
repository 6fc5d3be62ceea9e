import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real data sets, which is not part of the project."""
    folder = os.environ.get("ZEROGAP_DATA")
    if not folder:
        pytest.skip("ZEROGAP_DATA is not set")
    return Path(folder)
