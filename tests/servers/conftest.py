from contextlib import ExitStack

import pytest
from stand_in import StandIn

from rewardaudit.llm import http


@pytest.fixture(autouse=True)
def no_back_off(monkeypatch):
    monkeypatch.setattr(http, "FIRST_WAIT_SECONDS", 0)


@pytest.fixture
def serve():
    """Starts a stand-in for a handler; it stops with the test."""
    with ExitStack() as running:
        yield lambda handler: running.enter_context(StandIn(handler))
