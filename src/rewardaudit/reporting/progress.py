"""Progress on stderr: a live bar in a terminal, and an occasional line in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from rewardaudit.reporting.wording import plain
from rewardaudit.runs.scoring import Progress

_SECONDS_BETWEEN_LOG_LINES = 20


class _Tracker:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._started = self._logged = time.monotonic()

    def __call__(self, task: str, done: float) -> None:
        now = time.monotonic()
        if done == 0:
            self._started = now
        label = Text(plain(task))
        state = Text(_state(done, now - self._started))
        if self._live.console.is_interactive:
            line = Table.grid(padding=(0, 1))
            line.add_row(ProgressBar(total=1, completed=done, width=30), state)
            self._live.update(Group(label, line))
        elif done and now - self._logged >= _SECONDS_BETWEEN_LOG_LINES:
            self._live.console.print(label + ": " + state, soft_wrap=True)
            self._logged = now


@contextmanager
def showing_progress(wanted: bool) -> Iterator[Progress]:
    if not wanted:
        yield lambda task, done: None
        return
    waiting = Spinner("dots", "Reading the data and opening the models")
    with Live(waiting, console=Console(stderr=True), transient=True, redirect_stdout=False) as live:
        yield _Tracker(live)


def _state(done: float, seconds: float) -> str:
    if done == 0:
        return "starting"
    return f"{done:.0%}, ETA {timedelta(seconds=round(seconds * (1 - done) / done))}"
