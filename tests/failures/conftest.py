import sys
import tempfile
from contextlib import contextmanager

import pytest


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))


@pytest.fixture
def full_disk(monkeypatch):
    """In `with full_disk(size):`, the system lets no file grow beyond so many bytes."""
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python would keep a part of a .pyc.

    @contextmanager
    def limited(size):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited


@pytest.fixture
def reward(tmp_path):
    """The spec of a cached function that gives a response its number, and a half."""
    (tmp_path / "reward.py").write_text(
        "def reward(prompt, response): return float(response) + 0.5\nother = reward"
    )
    return "python:reward.py:reward,version=1"
