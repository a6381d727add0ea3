"""Looking into the cache, and pruning it. Unlike scoring, these stop at any trouble."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, date, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from rewardaudit.cache import cache_folder, model_label
from rewardaudit.cache.database import (
    FAILURES,
    FILE,
    FORMAT,
    SECONDS_PER_DAY,
    connect,
    explain,
    is_unreadable,
    today,
)
from rewardaudit.errors import UsageError, unknown_name

_HOLDINGS = """
SELECT name, count(*), sum(length(key) + length(value)) AS size, max(day_used)
FROM answers JOIN models ON model = id GROUP BY id ORDER BY size DESC, name"""


class Holding(NamedTuple):
    model: str
    entries: int
    bytes: int
    """Of the keys and values, without the file's own bookkeeping."""
    last_used: date


def cache_file() -> Path:
    return cache_folder() / FILE


def size() -> int:
    return cache_file().stat().st_size if cache_file().is_file() else 0


def check_readable() -> None:
    """A damaged cache may hold much that was paid for, so a run does not start without it."""
    try:
        if size():
            connect(cache_file()).close()
    except FAILURES as error:
        if is_unreadable(error):
            raise UsageError(explain(cache_file(), error)) from error


def check_writable() -> None:
    with _opened() as database:
        database.execute(f"PRAGMA user_version = {FORMAT}")


def holdings() -> list[Holding]:
    """The largest first."""
    if not size():
        return []
    with _opened() as database:
        return [
            Holding(name, entries, held, datetime.fromtimestamp(day * SECONDS_PER_DAY, UTC).date())
            for name, entries, held, day in database.execute(_HOLDINGS)
        ]


def prune(models: Sequence[str], older_than: int | None) -> int:
    """Remove the entries that are of these models, if any are named, and so old. Count them."""
    known = [each.model for each in holdings()]
    chosen = [name for each in models for name in _matching(each, known)] if models else known
    if not chosen:
        return 0
    before = today() - min(older_than or 0, today())
    with _opened() as database:
        with database:
            removed = database.execute(
                "DELETE FROM answers WHERE (? OR day_used < ?) AND model IN "
                f"(SELECT id FROM models WHERE name IN ({','.join('?' * len(chosen))}))",
                [older_than is None, before, *chosen],
            ).rowcount
            database.execute("DELETE FROM models WHERE id NOT IN (SELECT model FROM answers)")
        # Shrinking the file takes room for a copy. Without it, new entries reuse the space.
        with suppress(sqlite3.OperationalError):
            database.execute("VACUUM")
    return removed


def delete() -> None:
    """Without opening it, so that this works on a damaged file and on a full disk."""
    path = cache_file()
    try:
        for each in (path, path.with_name(f"{FILE}-journal")):
            each.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot delete {path}: {error.strerror}. Ask its owner.") from error


def _matching(pattern: str, known: Sequence[str]) -> list[str]:
    labels = {pattern, model_label(pattern)}
    exact = [name for name in known if name in labels]
    if found := exact or [name for name in known if fnmatchcase(name, pattern)]:
        return found
    if not known:
        raise UsageError(f"The cache {cache_file()} is empty. Check REWARDAUDIT_CACHE.")
    raise unknown_name("cached model", pattern, known)


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    try:
        with closing(connect(cache_file())) as database:
            yield database
    except FAILURES as error:
        is_full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        remedy = ' On a full disk, "rewardaudit cache prune --all" still works.' * is_full
        raise UsageError(explain(cache_file(), error) + remedy) from error
