"""Grouping rows that may be far apart, with their texts on disk and not in memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from pydantic_core import from_json

from rewardaudit.data import limits
from rewardaudit.data.values import preview
from rewardaudit.errors import DataError


class Spill:
    """JSON values by key."""

    def __init__(self, name: str) -> None:
        self._name = name
        # An unnamed database is a temporary file.
        self._database = sqlite3.connect("", check_same_thread=False)
        with self._explained():
            self._database.execute("CREATE TABLE rows (key BLOB, value TEXT)")

    def add(self, rows: Iterable[tuple[bytes, str]]) -> None:
        with self._explained():
            self._database.executemany("INSERT INTO rows VALUES (?, ?)", rows)

    def largest_group(self) -> tuple[int, Any]:
        """Its size and its first value."""
        sizes = "SELECT count(*), min(rowid) FROM rows GROUP BY key ORDER BY 1 DESC LIMIT 1"
        with self._explained():
            for size, first in self._database.execute(sizes):
                [(value,)] = self._database.execute(
                    "SELECT value FROM rows WHERE rowid = ?", [first]
                )
                return size, from_json(value)
        return 0, {}

    def groups(self) -> Iterator[list[Any]]:
        """The values of each key, in order of first appearance. Call this once."""
        keys = "SELECT key FROM rows GROUP BY key ORDER BY min(rowid)"
        values = "SELECT value FROM rows WHERE key = ? ORDER BY rowid"
        with self._explained():
            self._database.execute("CREATE INDEX by_key ON rows (key)")
            for key in self._database.execute(keys):
                yield [from_json(value) for (value,) in self._database.execute(values, key)]

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise DataError(
                f"{self._name}: cannot group the rows on disk ({error}). "
                "Point TMPDIR at a folder with more room."
            ) from error


def grouped(name: str, rows: Iterable[tuple[bytes, str]]) -> Iterator[list[Any]]:
    """The items, given as JSON, that have each key."""
    with closing(Spill(name)) as spill:
        spill.add(rows)
        size, item = spill.largest_group()
        limits.check_group(name, preview(item.get("prompt")), size)
        yield from spill.groups()
