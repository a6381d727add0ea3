"""The cache's file, and what to say when it fails."""

import sqlite3
import time
import zlib
from pathlib import Path

FORMAT = 1
FILE = "scores.sqlite"
FAILURES = (sqlite3.Error, OSError)

SECONDS_PER_DAY = 86400

_LOCK_WAIT_SECONDS = 120
_SCHEMA = f"""BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS models (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS answers (
    key BLOB PRIMARY KEY,
    value TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    model INTEGER NOT NULL,
    day_used INTEGER NOT NULL
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;"""


class NewerFormatError(sqlite3.Error):
    pass


def connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    # SQLite's default journal, not WAL, which fails on the network drives of many clusters.
    database = sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS, isolation_level="IMMEDIATE")
    try:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise NewerFormatError(f"it has format {version}, and this release reads {FORMAT}")
        if not database.execute("PRAGMA table_info(answers)").fetchall():
            database.executescript(_SCHEMA)
    except BaseException:
        database.close()
        raise
    return database


def checksum(key: bytes, value: bytes) -> int:
    """SQLite does not notice a changed digit, which would pass for a score."""
    return zlib.crc32(key + value)


def today() -> int:
    """Days since 1970, in UTC. Noting no finer a time spares most hits a write."""
    return int(time.time() // SECONDS_PER_DAY)


def is_unreadable(error: Exception) -> bool:
    """Whether the file itself is at fault, and not the disk, its permissions or a lock."""
    # sqlite3 gives damage, and nothing else, the bare class.
    return type(error) in (sqlite3.DatabaseError, NewerFormatError)


def explain(path: Path, error: Exception) -> str:
    cause = getattr(error, "strerror", None) or error
    elsewhere = "point REWARDAUDIT_CACHE at another folder, or pass --no-cache."
    if isinstance(error, NewerFormatError):
        return f"The cache {path} cannot be read: {cause}. Upgrade rewardaudit, {elsewhere}"
    if is_unreadable(error):
        return (
            f"The cache {path} is damaged ({cause}), and has been left as it is. "
            f'Delete it with "rewardaudit cache prune --all", {elsewhere}'
        )
    return (
        f"The cache {path} cannot be written: {cause}. "
        f"Check its permissions and the free space, {elsewhere}"
    )
