import os
import signal
import sys
from pathlib import Path

import pytest

from rewardaudit.cli import main

# Tiny models gain nothing from threads, and on a busy machine threads wait for one another.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# The tests expect exact scores, also where the hardware would choose bfloat16.
os.environ["REWARDAUDIT_DTYPE"] = "float32"


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    """Every test starts with an empty score cache, and never touches the user's."""
    folder = tmp_path / "score-cache"
    monkeypatch.setenv("REWARDAUDIT_CACHE", str(folder))
    return folder


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a command line; gives (status, stdout, stderr)."""

    def run(line):
        monkeypatch.setattr(sys, "argv", ["rewardaudit", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def interruptible():
    """A shell's background job ignores Ctrl-C, and its children would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which are not part of the repository."""
    folder = os.environ.get("REWARDAUDIT_TEST_DATA")
    if not folder:
        pytest.skip("needs the public data sets: set REWARDAUDIT_TEST_DATA to their folder")
    return Path(folder)
