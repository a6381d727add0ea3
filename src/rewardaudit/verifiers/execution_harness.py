"""A script for `execution`: it reads a job on stdin, and writes how it ended on stdout.

Success is the job's token, not an exit status, so code that exits early cannot pass.
"""

import json
import os
import resource
import sys
from contextlib import suppress
from types import ModuleType


def _limit(limits: dict[str, int]) -> None:
    for name, most in {**limits, "RLIMIT_CORE": 0}.items():
        # At the soft limit on time comes SIGXCPU, which tells a timeout from a crash.
        hard = most + 1 if name == "RLIMIT_CPU" else most
        with suppress(ValueError):  # The limit is lower already, or this system has none.
            resource.setrlimit(getattr(resource, name), (most, hard))


def _run() -> None:
    job = json.load(sys.stdin)
    report = os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    os.environ.clear()  # Python sets LC_CTYPE for itself.
    _limit(job["limits"])
    os.write(report, b"started\n")
    # Not "__main__", so that a demonstration under the usual guard is not run.
    module = sys.modules["solution"] = ModuleType("solution")
    try:
        for source in job["sources"]:
            exec(source, module.__dict__)
        ending = job["token"]
    except SystemExit:
        ending = ""
    except ModuleNotFoundError as error:
        ending = f"ModuleNotFoundError {error.name or ''}"
    except BaseException as error:
        ending = type(error).__name__
    os.write(report, ending.encode())
    os._exit(0)  # Without waiting for threads that the code left running.


if __name__ == "__main__":
    _run()
