"""Workers on this machine, without Ray."""

import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, cast

from rewardaudit.engine.spread.pool import Call

_STDOUT, _STDERR = 1, 2


class ProcessWorker:
    """Not multiprocessing's, which would run the user's script again in each child."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment},
            start_new_session=True,  # Ctrl-C is for the parent, which then closes its workers.
        )
        self._calls = cast(IO[bytes], self._process.stdin)
        self._results = cast(IO[bytes], self._process.stdout)
        self._thread = ThreadPoolExecutor(1)

    def submit(self, call: Call) -> Future[Any]:
        return self._thread.submit(self._ask, pickle.dumps(call))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._thread.shutdown(cancel_futures=True)
        self._results.close()
        with suppress(BrokenPipeError):
            self._calls.close()

    def _ask(self, call: bytes) -> Any:
        try:
            self._calls.write(call)
            self._calls.flush()
            return pickle.load(self._results)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise ChildProcessError(f"It exited with status {self._process.wait()}.") from None


def _serve() -> None:
    """Until the parent goes."""
    results = os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(_STDERR, _STDOUT)  # Libraries print.
    with suppress(EOFError, BrokenPipeError), results:
        while True:
            results.write(pickle.dumps(pickle.load(sys.stdin.buffer)()))
            results.flush()


if __name__ == "__main__":
    _serve()
