"""How much is read before refusing. Each limit is far above what real data holds."""

from collections.abc import Iterator
from typing import Any, TextIO

from rewardaudit.data.table import Record, RowError, Table
from rewardaudit.errors import DataError

TEXT_CHARACTERS = 10_000_000
"""A context of a million tokens holds about four million."""
ROW_CHARACTERS = 200_000_000
"""Also the limit of a JSON file that is one object, since that is parsed whole."""
CANDIDATES = 16_384
DEPTH = 100
"""Pydantic cannot read back an item that is 200 deep."""
UNPACKED_BYTES = 250_000_000
UNPACKED_TIMES = 200
"""Text packs to about a quarter of its size, and one byte repeated to a thousandth."""
WORKBOOK_BYTES = 1_000_000_000
SHEET_CELLS = 30_000_000

TOO_DEEP = f"is nested more than {DEPTH} deep. Flatten it, or use --skip-bad-rows."


def checked(records: Iterator[Record]) -> Iterator[Record]:
    """With an error in place of each record whose texts or nesting are past a limit."""
    for number, record in records:
        yield number, (_excess(record) or record) if isinstance(record, dict) else record


def _excess(record: dict[str, Any]) -> RowError | None:
    total = 0
    for field, value in record.items():
        if isinstance(value, str):
            longest = characters = len(value)
        elif isinstance(value, dict | list):
            depth, longest, characters = _measure(value)
            if depth > DEPTH:
                return RowError(f'"{field}" {TOO_DEEP}')
        else:
            continue
        if longest > TEXT_CHARACTERS:
            return RowError(
                f'"{field}" holds a text of {longest:,} characters, and the limit is '
                f"{TEXT_CHARACTERS:,}. Shorten it, or use --skip-bad-rows."
            )
        total += characters
    if total > ROW_CHARACTERS:
        return RowError(
            f"the row holds {total:,} characters, and the limit is {ROW_CHARACTERS:,}. "
            "Split it, or use --skip-bad-rows."
        )
    return None


def is_too_deep(value: Any) -> bool:
    return _measure(value)[0] > DEPTH


def _measure(value: Any) -> tuple[int, int, int]:
    """The depth, up to one past the limit; the longest text; and the length of all texts."""
    depth, lengths = 0, [0]
    level = [value] if isinstance(value, dict | list) else []
    while level and depth <= DEPTH:
        depth += 1
        outers, level = level, []
        for outer in outers:
            for inner in outer.values() if type(outer) is dict else outer:
                if type(inner) is str:
                    lengths.append(len(inner))
                elif type(inner) is dict or type(inner) is list:
                    level.append(inner)
    return depth, max(lengths), sum(lengths)


def check_candidates(count: int) -> None:
    if count > CANDIDATES:
        raise RowError(f"{_too_many(count)} Keep a sample of them, or use --skip-bad-rows.")


def check_group(name: str, prompt: str, count: int) -> None:
    """For an item that is made of many rows, of which no one is the bad one."""
    if count > CANDIDATES:
        raise DataError(
            f"{name}: the prompt {prompt} has {_too_many(count)} Keep a sample of them. "
            "If they answer different prompts, use --column prompt=COLUMN."
        )


def _too_many(count: int) -> str:
    return f"{count:,} candidates, and the limit for one item is {CANDIDATES:,}."


def lines(text: TextIO, table: Table) -> Iterator[str]:
    """The lines of a file, without ever holding more of one than a row may have."""
    number = 0
    while line := text.readline(ROW_CHARACTERS + 1):
        number += 1
        check_unparsed(table, number, len(line))
        yield line


def check_unparsed(table: Table, number: int, characters: int) -> None:
    if characters > ROW_CHARACTERS:
        raise DataError(
            f"{table.place(number)}: no end to this row or JSON object within the limit of "
            f"{ROW_CHARACTERS:,} characters. Save the data as JSON Lines, with a row on each line."
        )


def unpacked_allowance(packed: int) -> int:
    return max(UNPACKED_BYTES, UNPACKED_TIMES * packed)


def check_unpacked(name: str, packed: int, unpacked: int) -> None:
    if unpacked > (allowance := unpacked_allowance(packed)):
        raise DataError(
            f"{name}: its {packed:,} bytes unpack to more than the limit of {allowance:,}. "
            "If that is all data, save it as JSON Lines with no compression."
        )


def check_workbook(name: str, packed: int, unpacked: int) -> None:
    """A workbook is loaded whole, so no size of file earns it more."""
    check_unpacked(name, packed, unpacked)
    if unpacked > WORKBOOK_BYTES:
        raise DataError(
            f"{name}: the workbook unpacks to {unpacked:,} bytes, and the limit is "
            f"{WORKBOOK_BYTES:,}. Save the sheet as CSV."
        )


def check_sheet(name: str, sheet: str, rows: int, columns: int) -> None:
    if rows * columns > SHEET_CELLS:
        raise DataError(
            f'{name}: the sheet "{sheet}" spans {rows:,} rows and {columns:,} columns, and the '
            f"limit is {SHEET_CELLS:,} cells. Delete any stray cells, or save the sheet as CSV."
        )
