"""A limit on the requests that leave, shared by every client that is made while it holds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rewardaudit.cache import upkeep
from rewardaudit.errors import ScoringError, UsageError
from rewardaudit.plurals import counted


class CapReachedError(ScoringError):
    """One more request was needed than was allowed."""


class Cap:
    def __init__(self, most: int | None) -> None:
        self.most = most
        self.has_progressed = False
        """Whether any answer has gone into the cache."""
        self.remaining = "Finishing takes more"
        """The best that is known of the requests still to be made, as a clause."""
        self._made = 0
        self._lock = threading.Lock()

    def spend(self) -> None:
        """Call this just before a request is sent."""
        with self._lock:
            if self._made == self.most:
                raise CapReachedError("The cap on requests has been reached.")
            self._made += 1

    def explain(self) -> str:
        stopped = (
            f"Stopped at --max-requests, after {counted(self._made, 'request')}. "
            f"{self.remaining}. Nothing was written"
        )
        if self.has_progressed:
            return f"{stopped}, but the answers are cached: run the same command again to go on."
        return (
            f"{stopped} or cached: every request was a probe, a retry or refused, and another run "
            "would make those again. Raise --max-requests."
        )


_current: ContextVar[Cap] = ContextVar("cap")


def current() -> Cap:
    return _current.get(None) or Cap(None)


@contextmanager
def capped(most: int | None, use_cache: bool) -> Iterator[None]:
    """Make the clients in this block, and they send at most `most` requests between them."""
    if most is None:
        yield
        return
    if not str(most).isdecimal():
        raise UsageError(f"--max-requests must be a whole number, 0 or more, not {most}.")
    if not use_cache:
        raise UsageError(
            "--max-requests needs the cache, or a run that it stops would lose all that it paid "
            "for. Drop --no-cache."
        )
    if int(most):
        upkeep.check_writable()  # For the same reason.
    cap = Cap(int(most))
    token = _current.set(cap)
    try:
        yield
    except CapReachedError:
        raise CapReachedError(cap.explain()) from None
    finally:
        _current.reset(token)
