"""Running Python in a subprocess, with limits against accidents. It is no security sandbox."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from rewardaudit.errors import UsageError

CPU_SECONDS = 10
WALL_SECONDS = 30.0
"""For code that waits. It is longer, so that a busy machine does not fail right answers."""
MEMORY_BYTES = 2 << 30
FILE_BYTES = 16 << 20

_HARNESS = Path(__file__).with_name("execution_harness.py")
_REPORT_BYTES = 500


@dataclass(frozen=True)
class Outcome:
    status: Literal["passed", "raised", "exited", "timed out"]
    error: str = ""
    """The class of what was raised."""
    module: str = ""
    """The module that could not be found, if that was the error."""


def run_python(*sources: str) -> Outcome:
    """Run the sources in turn as one module. They pass only if the last runs to its end."""
    token = secrets.token_hex()
    limits = {"RLIMIT_CPU": CPU_SECONDS, "RLIMIT_AS": MEMORY_BYTES, "RLIMIT_FSIZE": FILE_BYTES}
    with (
        tempfile.TemporaryDirectory(prefix="rewardaudit-", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as job,
        tempfile.TemporaryFile() as report,
    ):
        job.write(json.dumps({"sources": sources, "limits": limits, "token": token}).encode())
        job.seek(0)
        timed_out = _run_harness(folder, job, report)
        report.seek(0)
        started, _, ending = report.read(_REPORT_BYTES).decode(errors="replace").partition("\n")
    if not started:
        raise UsageError(
            f"{sys.executable} does not start with an empty environment, so no code can be run."
        )
    if ending == token:
        return Outcome("passed")
    if timed_out:
        return Outcome("timed out")
    error, _, module = ending.partition(" ")
    return Outcome("raised", error, module) if error else Outcome("exited")


def _run_harness(folder: str, job: IO[bytes], report: IO[bytes]) -> bool:
    """Whether it ran out of time. Nothing in its process group outlives this call."""
    process = subprocess.Popen(
        [sys.executable, "-I", "-B", "-X", "utf8", _HARNESS],
        stdin=job,
        stdout=report,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        env={},
        start_new_session=True,
    )
    try:
        return process.wait(WALL_SECONDS) == -signal.SIGXCPU
    except subprocess.TimeoutExpired:
        return True
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
