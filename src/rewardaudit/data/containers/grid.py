"""From rows of cells to records: the part that CSV files and spreadsheets share."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import chain, islice
from typing import Any

from rewardaudit.data.columns import fold
from rewardaudit.data.table import Record, RowError, Table
from rewardaudit.data.values import as_text, is_blank
from rewardaudit.errors import DataError

Cells = Sequence[Any]

HEAD_ROWS = 50
_INDEX_NAME = re.compile(r"column 1|Unnamed: 0(\.[0-9]+)?")
_EXCEL_CELL_CHARACTERS = 32_767
_CLEAR_DECIMAL = re.compile(r"[-+]?(?:0([.,])[0-9]+|[0-9]+([.,])(?:[0-9]{1,2}|[0-9]{4,}))")


def header_likeness(cells: Cells, headers: Set[str]) -> tuple[int, int]:
    """Sorts the header above titles and data: the most known names, then the most cells."""
    filled = [cell for cell in cells if not is_blank(cell)]
    names = {fold(cell) for cell in filled if isinstance(cell, str) and len(cell) < 100}
    known = len(names & headers)
    return (known, 0) if known > 1 else (0, len(filled))


def read_grid(
    rows: Iterator[tuple[int, Cells | RowError]], table: Table, headers: Set[str]
) -> Iterator[Record]:
    table.untyped = True
    rows = (row for row in rows if isinstance(row[1], RowError) or not all(map(is_blank, row[1])))
    head = list(islice(rows, HEAD_ROWS))
    sound = [() if isinstance(cells, RowError) else cells for _, cells in head]
    if not head:
        return
    at = max(range(len(head)), key=lambda index: header_likeness(sound[index], headers))
    if not header_likeness(sound[at], headers)[0]:  # No known names: pass over lone cells only.
        at = next((i for i, cells in enumerate(sound) if header_likeness(cells, set())[1] > 1), 0)
    if at:
        table.note(f"the header is {table.unit} {head[at][0]}; what is above it was not read.")
    names = _column_names(sound[at], table.place(head[at][0]))
    _learn_decimal_mark(sound[at + 1 :], table)
    indices = [name for name in _row_numbers(names, sound[at + 1 :]) if fold(name) not in headers]
    for number, cells in chain(head[at + 1 :], rows):
        if isinstance(cells, RowError):
            yield number, cells
        elif not _repeats(cells, sound[at]):
            _note_damage(cells, number, table)
            yield number, _record(names, indices, cells, number, table)


def _column_names(header: Cells, place: str) -> list[str]:
    names = [
        as_text(cell).strip("\ufeff \t\r\n\xa0") or f"column {number}"
        for number, cell in enumerate(header, 1)
    ]
    name, times = Counter(names).most_common(1)[0] if names else ("", 0)
    if times > 1:
        raise DataError(f'{place}: {times} columns are called "{name}". Give each its own name.')
    return names


def _row_numbers(names: list[str], rows: list[Cells]) -> Iterator[str]:
    """The columns in which pandas or R saved an index that nobody named."""
    for at, name in enumerate(names):
        cells = (as_text(row[at]).strip("\ufeff") for row in rows if at < len(row))
        if _INDEX_NAME.fullmatch(name) and all(not cell or cell.isdecimal() for cell in cells):
            yield name


def _note_damage(cells: Cells, number: int, table: Table) -> None:
    """What a trip through Excel does to a text cannot be undone, or be told for certain."""
    for cell in cells:
        if type(cell) is not str:
            continue
        if cell == "#NAME?":
            table.note(
                'a cell is "#NAME?", as Excel makes of a text that begins with - or =.', number
            )
        elif len(cell) == _EXCEL_CELL_CHARACTERS:
            table.note("a cell has 32,767 characters, which is where Excel cuts a text.", number)


def _repeats(cells: Cells, header: Cells) -> bool:
    """Files joined end to end keep their headers, and perhaps their byte-order marks."""
    return cells[1:] == header[1:] and fold(as_text(cells[0])) == fold(as_text(header[0]))


def _record(
    names: list[str], indices: list[str], cells: Cells, number: int, table: Table
) -> dict[str, Any] | RowError:
    if not all(map(is_blank, cells[len(names) :])):
        return RowError(
            f"{len(cells)} cells under {len(names)} headers. "
            "Put double quotes around any cell that holds the separator."
        )
    if len(cells) < len(names):
        table.note("fewer cells than headers; the last columns count as missing.", number)
    return {name: cell for name, cell in zip(names, cells, strict=False) if name not in indices}


def _learn_decimal_mark(rows: list[Cells], table: Table) -> None:
    """A number such as 0,5 or 12.25 settles what 1,234 or 1.234 means in the same file."""
    texts = (cell.strip() for cells in rows for cell in cells if isinstance(cell, str))
    marks = {match[1] or match[2] for text in texts if (match := _CLEAR_DECIMAL.fullmatch(text))}
    if len(marks) == 1:
        table.decimal_mark = marks.pop()
