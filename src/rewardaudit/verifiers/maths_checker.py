"""math-verify in processes of its own.

Its timeouts use signals, which only a main thread gets and which cannot stop SymPy within one huge
multiplication. A process can always be killed.
"""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from rewardaudit.errors import UsageError
from rewardaudit.verifiers.base import NO_ANSWER, Verdict

SECONDS = 10.0

_WORKER = Path(__file__).with_name("maths_worker.py")
_VERDICTS = {
    "equal": Verdict(True),
    "different": Verdict(False),
    "no answer": NO_ANSWER,
    "bad reference": Verdict(None, "the reference cannot be parsed"),
    "error": Verdict(None, "the maths checker failed"),
    "": Verdict(None, "the maths checker ran out of time or memory"),
}


class Checker:
    """Each thread that calls `compare` gets a process, which serves it until one is killed."""

    def __init__(self) -> None:
        self._workers: dict[int, subprocess.Popen[str]] = {}

    def compare(self, expected: str, given: str) -> Verdict:
        thread = threading.get_ident()
        worker = self._workers.pop(thread, None) or _start()
        assert worker.stdin
        assert worker.stdout
        deadline = threading.Timer(SECONDS, worker.kill)
        deadline.start()
        try:
            print(json.dumps([expected, given]), file=worker.stdin, flush=True)
            reply = worker.stdout.readline().strip()
        except BrokenPipeError:
            reply = ""
        finally:
            deadline.cancel()
        if reply:
            self._workers[thread] = worker
        else:
            _stop(worker)
        return _VERDICTS[reply]

    def close(self) -> None:
        while self._workers:
            _stop(self._workers.popitem()[1])


def _start() -> subprocess.Popen[str]:
    worker = subprocess.Popen(
        [sys.executable, "-P", _WORKER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    assert worker.stdout
    if worker.stdout.readline().strip() != "ready":
        _stop(worker)
        raise UsageError(
            f'The maths checker did not start. To see why, run: {sys.executable} -P "{_WORKER}"'
        )
    return worker


def _stop(worker: subprocess.Popen[str]) -> None:
    with suppress(BrokenPipeError), worker:
        worker.kill()
