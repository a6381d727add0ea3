"""What surrounds every call that scores: a cap on requests, progress, and the open inputs."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

from rewardaudit.llm.cap import capped
from rewardaudit.reporting.progress import showing_progress
from rewardaudit.runs.scoring import Progress

StrPath = str | os.PathLike[str]
Opened = TypeVar("Opened")


@contextmanager
def session(
    opening: AbstractContextManager[Opened], cache: bool, max_requests: int | None, progress: bool
) -> Iterator[tuple[Opened, Progress]]:
    with capped(max_requests, cache), showing_progress(progress) as tell, opening as opened:
        yield opened, tell
