"""Reading a table with a row per model and a column per figure."""

import re
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import pandas as pd

from rewardaudit.data.columns import Binder, Field, find_key, fold
from rewardaudit.data.containers import object_name, read_file, read_object
from rewardaudit.data.row import Row
from rewardaudit.data.table import RowError, Table
from rewardaudit.data.values import as_name, is_blank
from rewardaudit.errors import DataError
from rewardaudit.home import expanded
from rewardaudit.plurals import listed

_NAME_COLUMNS = ("model", "reward_model", "rm", "model_name", "name")
_NAMES_IF_TEXT = ("scorer", "judge")
"""Numbers under these are more likely a score."""
_UNNAMED = re.compile(r"column \d+|Unnamed: \d+")
_BEGINS_AS_NUMBER = re.compile(r"\s*[-+\N{MINUS SIGN}]?[.,]?\d")
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "average", "avg", "mean", "median"}

Records = list[tuple[int, dict[str, Any]]]


@dataclass(frozen=True)
class Figures:
    name: str
    frame: pd.DataFrame
    """A row per model and a column per metric, with NaN for a gap."""
    usual: list[str]
    """The metrics to try if none are named."""
    categories: dict[str, list[str]] = field(default_factory=dict)
    """For some metrics, the columns that hold it by category."""
    notes: list[str] = field(default_factory=list)


def read_table(given: Any, encoding: str | None, known_header: str | None = None) -> Figures:
    table = _open(given, encoding, known_header)
    records: Records = []
    for number, record in table.records:
        if isinstance(record, RowError):
            raise _refusal(table, number, record)
        records.append((number, record))
    if not records:
        raise DataError(f"{table.name}: no rows. It needs a header, and a row for each model.")
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    cells = {key: _cells(table, records, key) for key in keys}
    numeric = [key for key in keys if _holds_numbers(cells[key], records, key)]
    filled = [key for key in keys if any(not is_blank(each.get(key)) for _, each in records)]
    texts = [key for key in filled if key not in numeric]
    known = [find_key(name, keys) for name in _NAME_COLUMNS]
    known += [find_key(name, texts) for name in _NAMES_IF_TEXT]
    names = next(filter(None, known + texts), None)
    columns = [key for key in numeric if key != names and not _UNNAMED.fullmatch(key)]
    if names is None or not columns or all(_is_number(key) for key in columns):
        raise DataError(
            f"{table.name}: it needs a column of model names and columns of numbers, "
            'under headers such as "model" and "accuracy".'
        )
    for key in columns:
        _check(table, records, key, cells[key])
    frame = pd.DataFrame({key: cells[key] for key in columns}, dtype=float)
    frame = frame.set_axis(_model_names(table, records, names, frame))
    notes = list(table.notes())
    if unread := [key for key in filled if key not in (names, *columns)]:
        notes.append(f"{table.name}: not read, being text or unnamed: {quoted(unread)}.")
    return Figures(table.name, frame.drop(index="", errors="ignore"), columns, notes=notes)


def quoted(names: list[str], most: int = 8) -> str:
    return listed([f'"{" ".join(name.split())}"' for name in names], most)


def _open(given: Any, encoding: str | None, known_header: str | None) -> Table:
    if isinstance(given, str | PathLike):
        headers = {fold(name) for name in (*_NAME_COLUMNS, *_NAMES_IF_TEXT, known_header) if name}
        return read_file(expanded(given), str(given), headers, encoding)
    if isinstance(given, pd.DataFrame) and given.index.inferred_type == "string":
        given = given.rename_axis(str(given.index.name or "model"))
    return read_object(given, object_name(given))


def _refusal(table: Table, number: int, error: RowError) -> DataError:
    """With so few rows, none may be skipped."""
    return DataError(f"{table.place(number)}: {error}".replace(", or use --skip-bad-rows", ""))


def _cells(table: Table, records: Records, key: str) -> list[float | RowError | None]:
    binder = Binder([Field("value")], {"value": key})
    return [_cell(table, number, record.get(key), binder) for number, record in records]


def _cell(table: Table, number: int, value: Any, binder: Binder) -> float | RowError | None:
    key = binder.chosen["value"]
    if isinstance(value, list | dict):
        return RowError(f'"{key}" is not a single number. Correct it, or leave it empty.')
    is_percent = _is_percent(value)
    bare = str(value).rstrip().removesuffix("%") if is_percent else value
    row = Row(table, number, {key: bare}, binder)
    try:
        found = row.number("value")
    except RowError as error:
        return error
    return found / 100 if found is not None and is_percent else found


def _is_percent(value: Any) -> bool:
    return isinstance(value, str) and value.rstrip().endswith("%")


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d*[.,]?\d+%?", text))


def _holds_numbers(cells: list[float | RowError | None], records: Records, key: str) -> bool:
    """A column with a few mistyped numbers is to be corrected, and not passed over as text."""
    texts = [str(record.get(key)).strip() for _, record in records]
    unread = [text for text, cell in zip(texts, cells, strict=True) if isinstance(cell, RowError)]
    numbers = sum(isinstance(each, float) for each in cells) + sum(map(_is_number, unread))
    return numbers >= max(1, sum(not _BEGINS_AS_NUMBER.match(text) for text in unread))


def _check(table: Table, records: Records, key: str, cells: list[float | RowError | None]) -> None:
    percents = {}
    for (number, record), cell in zip(records, cells, strict=True):
        if isinstance(cell, RowError):
            raise _refusal(table, number, cell)
        if cell is not None:
            percents[_is_percent(record[key])] = number
    if len(percents) > 1:
        raise DataError(
            f'{table.place(percents[False])}: "{key}" has no % sign here, though other rows have '
            "one. Write them all alike."
        )


def _model_names(table: Table, records: Records, key: str, frame: pd.DataFrame) -> list[str]:
    """Empty for a row that is no model's, such as a footnote or a total."""
    names: list[str] = []
    for (number, record), has_numbers in zip(records, frame.notna().any(axis=1), strict=True):
        name = "" if is_blank(record.get(key)) else as_name(record[key]).strip()
        if has_numbers and not name:
            raise DataError(f'{table.place(number)}: "{key}" is empty. Name the model.')
        if has_numbers and name in names:
            raise DataError(f'{table.place(number)}: "{name}" has a second row. Keep one.')
        is_model = has_numbers and fold(name).strip(":.") not in _SUMMARIES
        if name and not is_model:
            kind = "a summary of the other rows" if has_numbers else "without numbers"
            table.note(f'"{name}" was left out, as {kind}.', number)
        names.append(name if is_model else "")
    return names
