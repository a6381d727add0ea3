"""Reading and writing the cache, such that a full disk or a damaged page never ends a run."""

import logging
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rewardaudit.cache.database import FAILURES, checksum, connect, explain, today

_KEYS_PER_QUERY = 500
_HITS_PER_WRITE = 20_000
_SECONDS_BETWEEN_RETRIES = 30
_MOST_UNSAVED = 500_000

_INSERT = "INSERT OR IGNORE INTO answers SELECT ?, ?, ?, id, ? FROM models WHERE name = ?"


class Entry(NamedTuple):
    text: str
    model: str


class TolerantStore:
    """What cannot be read is a miss. What cannot be written waits in memory for another try."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._unsaved: dict[bytes, Entry] = {}
        self._outdated: set[bytes] = set()
        self._hits: set[bytes] = set()
        self._next_try = 0.0

    def get(self, keys: Sequence[bytes]) -> dict[bytes, str]:
        found: dict[bytes, str] = {}
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            with self._tolerating():
                found |= self._read(keys[start : start + _KEYS_PER_QUERY])
        if len(self._hits) >= _HITS_PER_WRITE:
            self._save()
        return found | {key: self._unsaved[key].text for key in keys if key in self._unsaved}

    def put(self, entries: Mapping[bytes, Entry], overwrite: bool) -> None:
        if len(self._unsaved) < _MOST_UNSAVED:
            for key, entry in entries.items():
                if overwrite:
                    self._outdated.add(key)
                if overwrite or key not in self._unsaved:
                    self._unsaved[key] = entry
        self._save()

    def close(self) -> None:
        self._next_try = 0.0
        self._save()
        self._disconnect()

    def _read(self, keys: Sequence[bytes]) -> dict[bytes, str]:
        query = (
            "SELECT key, CAST(value AS BLOB), checksum, day_used FROM answers "
            f"WHERE key IN ({','.join('?' * len(keys))})"
        )
        found, day = {}, today()
        for key, value, expected, day_used in self._database().execute(query, keys):
            if value is None or checksum(key, value) != expected:
                self._outdated.add(key)
                _warn_once(f"The cache {self._path} has damaged entries. They are computed again.")
                continue
            found[key] = value.decode()
            if day_used != day:
                self._hits.add(key)
        return found

    def _save(self) -> None:
        if (self._unsaved or self._hits) and time.monotonic() >= self._next_try:
            # Merely reading a read-only cache is no cause for a warning.
            with self._tolerating(warn=bool(self._unsaved)):
                self._write()
        self._hits.clear()

    def _write(self) -> None:
        day, models, rows = today(), set(), []
        for key, (text, model) in self._unsaved.items():
            models.add(model)
            rows.append((key, text, checksum(key, text.encode()), day, model))
        replaced = self._outdated & self._unsaved.keys()
        with self._database() as database:
            for model in models:
                database.execute("INSERT OR IGNORE INTO models (name) VALUES (?)", [model])
            for key in replaced:
                database.execute("DELETE FROM answers WHERE key = ?", [key])
            for key in self._hits:
                database.execute("UPDATE answers SET day_used = ? WHERE key = ?", [day, key])
            database.executemany(_INSERT, rows)
        self._outdated -= replaced
        self._unsaved.clear()

    def _database(self) -> sqlite3.Connection:
        self._connection = self._connection or connect(self._path)
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    @contextmanager
    def _tolerating(self, warn: bool = True) -> Iterator[None]:
        try:
            yield
        except FAILURES as error:
            self._disconnect()  # The file may be moved or mended before the next try.
            self._next_try = time.monotonic() + _SECONDS_BETWEEN_RETRIES
            if warn:
                _warn_once(
                    f"{explain(self._path, error)} This run goes on, but until that is mended, "
                    "stopping it loses its new scores."
                )


@cache  # One command opens the cache several times.
def _warn_once(message: str) -> None:
    logging.getLogger("rewardaudit").warning("Warning: %s", message)
