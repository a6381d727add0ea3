"""CSV and TSV, with any of the usual separators."""

import csv
import io
from collections import deque
from collections.abc import Iterator, Set
from itertools import chain, islice
from typing import Any, TextIO

from rewardaudit.data import limits
from rewardaudit.data.containers.encoding import undecodable
from rewardaudit.data.containers.grid import HEAD_ROWS, Cells, header_likeness, read_grid
from rewardaudit.data.table import Record, RowError, Table
from rewardaudit.errors import DataError

_SEPARATORS = ",\t;|"
_SAMPLE_CHARACTERS = 1 << 18


def read_delimited(text: TextIO, table: Table, headers: Set[str]) -> Iterator[Record]:
    # The default refuses a long response. The setting is the whole process's, so it is only raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_CHARACTERS))
    lines = limits.lines(text, table)
    head = _first_lines(lines)
    sample = "".join(line[:_SAMPLE_CHARACTERS] for line in head)
    dialect = _sniff(sample, headers)
    if dialect["delimiter"] == ";":
        table.decimal_mark = ","
    if dialect["delimiter"] == "\t" and _is_unquoted(head):
        dialect["quoting"] = csv.QUOTE_NONE
    return read_grid(_rows(chain(head, lines), dialect, table), table, headers)


def _first_lines(lines: Iterator[str]) -> list[str]:
    head = [next(lines, "").lstrip("\ufeff")]
    size = len(head[0])
    while size < _SAMPLE_CHARACTERS and (line := next(lines, "")):
        head.append(line)
        size += len(line)
    return head


def _sniff(sample: str, headers: Set[str]) -> dict[str, Any]:
    """The separator that reveals a header. `csv.Sniffer` is misled by cells full of prose."""

    def best_row(separator: str) -> list[str]:
        rows = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
        head = list(islice(filter(None, rows), HEAD_ROWS)) or [[]]
        best = max(head, key=lambda cells: header_likeness(cells, headers))
        return best if header_likeness(best, headers)[0] else head[0]

    found = {separator: best_row(separator) for separator in _SEPARATORS}
    separator = max(found, key=lambda separator: header_likeness(found[separator], headers))
    spaced = all(cell.startswith(" ") for cell in found[separator][1:])
    return {"delimiter": separator, "skipinitialspace": spaced}


def _is_unquoted(lines: list[str]) -> bool:
    """Text joined with tabs has a row on every line, and quotes that no CSV writer would leave."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines if line.strip()]
    if len({len(cells) for cells in rows}) > 1:
        return False
    quoted = (cell for cells in rows for cell in cells if cell.startswith('"'))
    return any(not cell[1:].endswith('"') or '"' in cell[1:-1].replace('""', "") for cell in quoted)


def _rows(
    lines: Iterator[str], dialect: dict[str, Any], table: Table
) -> Iterator[tuple[int, Cells | RowError]]:
    last: deque[str] = deque(maxlen=1)
    reader = csv.reader(_remembered(lines, last), strict=True, **dialect)
    ends_in_line_feeds = False
    first_line = 1
    try:
        for cells in reader:
            if first_line == 1:
                ends_in_line_feeds = last[0].endswith("\n")
            elif ends_in_line_feeds and last[0].endswith("\r") and any(cells):
                raise DataError(
                    f"{table.place(first_line)}: a carriage return outside quotes cuts this row "
                    "in two. Save the data with every cell quoted, or as JSONL."
                )
            yield first_line, undecodable("".join(cells)) or cells
            first_line = reader.line_num + 1
    except csv.Error as error:
        # There is no telling where the next row starts, so this cannot be skipped.
        if "field limit" in str(error):
            raise DataError(
                f"{table.place(first_line)}: a cell is longer than the limit of "
                f"{limits.TEXT_CHARACTERS:,} characters. Shorten it, or close its quote."
            ) from None
        raise DataError(
            f"{table.place(first_line)}: a quoted cell in this row is not closed properly "
            f'(noticed on line {reader.line_num}). Close it, and write a quote within it as "".'
        ) from None


def _remembered(lines: Iterator[str], last: deque[str]) -> Iterator[str]:
    for line in lines:
        last.append(line)
        yield line
