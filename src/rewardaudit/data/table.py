"""What containers hand to layouts: numbered records, and what is known about their cells."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any


class RowError(Exception):
    """What is wrong with one row, and the remedy. The source adds the file and line."""


class FailedCell(str):
    """A spreadsheet cell that has no value: its error, as `#REF!`, or its formula, as `=A1`."""

    __slots__ = ()


Record = tuple[int, dict[str, Any] | RowError]
"""A line or row number, with the values found there or the reason that there are none."""


@dataclass
class Table:
    """One file, sheet or object. A container sets it up, then fills `records` lazily."""

    name: str
    unit: str = "row"
    records: Iterator[Record] = field(default_factory=lambda: iter(()))
    untyped: bool = False
    """Whether text may stand for a number or a list, as it does in a CSV cell."""
    decimal_mark: str = "."
    tags: dict[str, str] = field(default_factory=dict)
    """Tags for every item of the table."""
    short_name: str | None = None
    """A file's name without extensions, with as much of its folder as tells it apart."""
    sides: list["Table"] = field(default_factory=list)
    """The other files of a data set that has several, for a `JoinedLayout`."""
    is_near_bundle: bool = False
    """Whether such a data set is among the files named, so that this may be a leftover of it."""
    _first_seen: dict[str, int | None] = field(default_factory=dict)
    _times_seen: Counter[str] = field(default_factory=Counter)

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def note(self, text: str, number: int | None = None) -> None:
        """Record something for the reader of the report, about the table or one of its rows."""
        self._first_seen.setdefault(text, number)
        self._times_seen[text] += 1

    def notes(self) -> Iterator[str]:
        for text, number in self._first_seen.items():
            if number is None:
                yield f"{self.name}: {text}"
            else:
                others = self._times_seen[text] - 1
                yield f"{self.place(number)}{f' and {others:,} more' if others else ''}: {text}"
