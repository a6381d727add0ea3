import gc

import pytest

from rewardaudit.data import Source


@pytest.fixture(scope="session")
def rewardbench(real_data):
    return list(Source(real_data / "rewardbench").items())


@pytest.fixture(scope="module", autouse=True)
def _fewer_collections():
    """Syntax trees are many small objects, and each full collection walks all that is loaded."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*usual)
