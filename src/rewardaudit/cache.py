"""The score cache: one SQLite file that several processes can share."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rewardaudit.errors import UsageError
from rewardaudit.hashing import digest

FORMAT = 1

_KEYS_PER_QUERY = 500
_LOCK_WAIT_SECONDS = 120


def cache_folder() -> Path:
    if named := os.environ.get("REWARDAUDIT_CACHE"):
        return Path(named).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rewardaudit"


def file_identity(path: Path) -> bytes:
    """A key that changes whenever the file does."""
    status = path.stat()
    # The change time catches a copy that kept the size and the modification time.
    identity = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return digest("file", os.fsencode(path.resolve()), repr(identity))


class Cache:
    """JSON values by key. With no folder it keeps nothing. The file is opened on first use."""

    def __init__(self, folder: Path | None) -> None:
        self._path = None if folder is None else folder / "scores.sqlite"
        self._connection: sqlite3.Connection | None = None

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Any]:
        """The values of those keys that are present."""
        if self._path is None:
            return {}
        found: dict[bytes, Any] = {}
        with self._database(self._path) as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT key, value FROM entries WHERE key IN ({','.join('?' * len(some))})"
                found |= {key: json.loads(value) for key, value in database.execute(query, some)}
        return found

    def put(self, values: Mapping[bytes, Any]) -> None:
        """Store and commit, so that a run killed a moment later keeps them."""
        if self._path is None or not values:
            return
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        with self._database(self._path) as database, database:
            database.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", rows)

    def file_hash(self, path: Path) -> str:
        """A file's SHA-256, remembered until the file changes."""
        key = file_identity(path)
        if known := self.get([key]):
            return str(known[key])
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        self.put({key: sha256})
        return sha256

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    @contextmanager
    def _database(self, path: Path) -> Iterator[sqlite3.Connection]:
        try:
            self._connection = self._connection or _connect(path)
            yield self._connection
        except (sqlite3.Error, OSError) as error:
            raise UsageError(
                f"The score cache {path} cannot be used: {error}. "
                "Point REWARDAUDIT_CACHE at another folder, or pass --no-cache."
            ) from error


def _connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    # SQLite's default journal, not WAL, which fails on the network drives of many clusters.
    connection = sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS, isolation_level="IMMEDIATE")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        connection.close()
        raise sqlite3.DatabaseError("it was written by a newer rewardaudit")
    if version == 0:
        connection.executescript(
            f"""BEGIN IMMEDIATE;
            CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value TEXT) WITHOUT ROWID;
            PRAGMA user_version = {FORMAT};
            COMMIT;"""
        )
    return connection
