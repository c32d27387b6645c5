import os

import pytest

from benchmark_plugins.algorithms.mlagents.install import COMMAND, python_in, usual_folder


@pytest.fixture
def python():
    """The trainers' Python. Tests that train in this process share one process of it."""
    if not (found := python_in(usual_folder())):
        (pytest.fail if os.environ.get("STEPMARK_MLAGENTS") else pytest.skip)(f"run {COMMAND}")
    return found
