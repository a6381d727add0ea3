"""One record, seen through a layout's field names."""

import math
import shlex
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from rewardaudit.data import values
from rewardaudit.data.columns import SLICING_COLUMNS, Binder, find_key, fold
from rewardaudit.data.table import FailedCell, RowError, Table
from rewardaudit.plurals import joined

_NO_NUMBER = {"na", "n/a", "#n/a", "null", "none", "-"}
_CELL_ERROR = "is a spreadsheet error. Correct the cell, or use --skip-bad-rows."
_UNCALCULATED = "is a formula with no stored value. Open and save the workbook in a spreadsheet."
_TAG_NAMES = {fold(name): name for name in SLICING_COLUMNS}


class Row:
    """Typed access by our names. It remembers what was read, so that the rest can be kept."""

    def __init__(self, table: Table, number: int, record: dict[str, Any], binder: Binder) -> None:
        self.table = table
        self.position = number
        self._record = record
        self._chosen = binder.chosen
        self._columns = binder.bind(tuple(record))
        self._read: set[str] = set()

    @property
    def record(self) -> dict[str, Any]:
        """Every column as it is stored, for data whose columns have no fixed names."""
        return self._record

    def has(self, ours: str) -> bool:
        """Whether the field has a column here, even an empty one."""
        return ours in self._columns

    def has_column(self, name: str) -> bool:
        """Whether there is a column of this name, which need not be one of the layout's fields."""
        return self._key(name) is not None

    def take(self, name: str) -> Any:
        """The value in a column that is not one of the layout's fields, or None."""
        if (key := self._key(name)) is None:
            return None
        self._read.add(key)
        return self._record[key]

    def _key(self, name: str) -> str | None:
        return name if name in self._record else self._keys.get(fold(name))

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {fold(key): key for key in self._record}

    def is_chosen(self, ours: str) -> bool:
        """Whether the user named this field's column."""
        return ours in self._chosen

    def column(self, ours: str) -> str:
        """What the data calls the field."""
        return str(self._columns.get(ours) or self._chosen.get(ours, ours))

    def peek(self, ours: str) -> Any:
        """The value as it is stored, or None, without counting as read."""
        column = self._columns.get(ours)
        if column is None:
            return None
        value = self._record[column.key]
        for step in column.path:
            value = _child(values.parse_structure(value) if isinstance(value, str) else value, step)
        return None if isinstance(value, float) and not math.isfinite(value) else value

    def get(self, ours: str) -> Any:
        """The value as it is stored, or None."""
        if (column := self._columns.get(ours)) and not column.path:
            self._read.add(column.key)
        value = self.peek(ours)
        if isinstance(value, FailedCell):
            raise self.invalid(ours, _UNCALCULATED if value.startswith("=") else _CELL_ERROR)
        return value

    def unread(self, ours: str) -> None:
        """Leave the field's column for `leftovers`, because it went unused after all."""
        self._read.discard(self._columns[ours].key)

    def require(self, ours: str) -> Any:
        value = self.get(ours)
        if value is None:
            raise self.missing(ours)
        return value

    def name(self, ours: str) -> str | None:
        """A short string, such as an id, a tag or the name of a model."""
        value = self.get(ours)
        if isinstance(value, list | dict):
            raise self.invalid(ours, "is not a single value. Name a part of it, as in FIELD.PART.")
        return None if values.is_blank(value) else values.as_name(value)

    def required_name(self, ours: str) -> str:
        if (name := self.name(ours)) is None:
            raise self.missing(ours)
        return name

    def choice(self, ours: str, choices: Sequence[str]) -> str:
        """The one of `choices` that the field holds, in any case, and with 1.0 for 1."""
        name = self.required_name(ours).lower().removesuffix(".0")
        for choice in choices:
            if choice.lower() == name:
                return choice
        raise self.invalid(
            ours, f"is not {joined(choices, ' or ')}. Correct it, or use --skip-bad-rows."
        )

    def number(self, ours: str) -> float | None:
        """A number, with true and false as 1 and 0."""
        if self.peek(ours) == "#N/A":  # The one spreadsheet error that means "no number".
            self._read.add(self._columns[ours].key)
            return None
        value = self.get(ours)
        if values.is_blank(value):
            return None
        text = values.as_text(value).strip()
        if text.lower() in _NO_NUMBER:
            return None
        if (flag := values.as_flag(text)) is not None:
            return float(flag)
        decimal_mark = self.table.decimal_mark if isinstance(value, str) else "."
        try:
            number = values.as_number(text, decimal_mark)
        except ValueError as error:
            raise self.invalid(ours, str(error)) from None
        return number if math.isfinite(number) else None

    def number_in(self, column: str, value: Any) -> float:
        """A value from within a column, which must be a number, though perhaps not finite."""
        try:
            if isinstance(value, str) and value.strip().lower() in _NO_NUMBER:
                return math.nan
            if isinstance(value, str):
                return values.as_number(value, self.table.decimal_mark)
            return float(value)
        except (TypeError, ValueError, OverflowError):
            raise RowError(
                f'"{column}" holds {values.preview(value)}, which is not plainly a number. '
                "Correct it, or use --skip-bad-rows."
            ) from None

    def structure(self, ours: str) -> Any:
        """A list or object, even if it was saved as text; None if the field is empty."""
        value = self.get(ours)
        if values.is_blank(value):
            return None
        return values.parse_structure(value) if isinstance(value, str) else value

    def members(self, family: str) -> dict[str, str]:
        """The fields of a family that the user mapped: `{"team": "tags.team"}`."""
        prefix = f"{family}."
        return {ours.removeprefix(prefix): ours for ours in self._chosen if ours.startswith(prefix)}

    def scores(self, family: str) -> dict[str, float]:
        """Stored scores by model. A column that names no model goes under "stored"."""
        fields = {"stored": family, **self.members(family)}
        found = {model: self.number(ours) for model, ours in fields.items()}
        return {model: score for model, score in found.items() if score is not None}

    def leftovers(self) -> tuple[dict[str, str], dict[str, Any]]:
        """The tags, and every column that has not been read. Call this last."""
        chosen = {tag: self.name(ours) for tag, ours in self.members("tags").items()}
        tags, extra = dict(self.table.tags), {}
        for key, stored in self._record.items():
            if key in self._read or stored == "" or (value := values.plain(stored)) is None:
                continue
            if isinstance(stored, FailedCell):
                self.note(f'"{key}" is a spreadsheet error or uncalculated formula, so left out.')
                continue
            if self.table.untyped and isinstance(value, str):
                value = values.parse_cell(value, self.table.decimal_mark)
            if fold(key) not in _TAG_NAMES or isinstance(value, list | dict):
                extra[key] = value
            elif not values.is_blank(stored):
                tags[_TAG_NAMES[fold(key)]] = values.as_name(stored)
        return tags | {tag: value for tag, value in chosen.items() if value is not None}, extra

    def spare_columns(self) -> list[str]:
        """The columns that mean nothing to the layout."""
        bound = {column.key for column in self._columns.values()}
        return [key for key in self._record if key not in bound and fold(key) not in _TAG_NAMES]

    def note(self, text: str) -> None:
        self.table.note(text, self.position)

    def missing(self, ours: str) -> RowError:
        column = self.column(ours)
        if self.has(ours):
            return RowError(f'"{column}" has no value. Fill it in, or use --skip-bad-rows.')
        spare = self.spare_columns()
        likely = get_close_matches(column, spare, n=1) or spare
        guess = shlex.quote(likely[0]) if len(likely) == 1 else "COLUMN"
        remedy = f"Use --column {ours}={guess}." if spare else "Add it, or use --skip-bad-rows."
        return RowError(f'no "{column}" field (found: {", ".join(self._record)}). {remedy}')

    def invalid(self, ours: str, problem: str) -> RowError:
        shown = values.preview(self.peek(ours))
        return RowError(f'"{self.column(ours)}" is {shown}, which {problem}')


def _child(value: Any, step: str) -> Any:
    if isinstance(value, dict):
        return value.get(find_key(step, value))
    if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
        return value[int(step)]
    return None
