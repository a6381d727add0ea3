"""CSV and TSV, with any of the usual separators."""

import csv
import io
from collections.abc import Iterator, Set
from itertools import chain, islice
from typing import Any, TextIO

from rewardaudit.data.containers.encoding import undecodable
from rewardaudit.data.containers.grid import HEAD_ROWS, Cells, header_likeness, read_grid
from rewardaudit.data.table import Record, RowError, Table
from rewardaudit.errors import DataError

_SEPARATORS = ",\t;|"
_SAMPLE_CHARACTERS = 1 << 18
_LARGEST_CELL = 2**31 - 1


def read_delimited(text: TextIO, table: Table, headers: Set[str]) -> Iterator[Record]:
    csv.field_size_limit(_LARGEST_CELL)  # The default refuses a long response.
    sample = (text.read(_SAMPLE_CHARACTERS) + text.readline()).lstrip("\ufeff")
    dialect = _sniff(sample, headers)
    if dialect["delimiter"] == ";":
        table.decimal_mark = ","
    if dialect["delimiter"] == "\t" and _is_unquoted(sample):
        dialect["quoting"] = csv.QUOTE_NONE
    lines = chain(io.StringIO(sample, newline=""), text)
    return read_grid(_rows(lines, dialect, table), table, headers)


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


def _is_unquoted(sample: str) -> bool:
    """Text joined with tabs has a row on every line, and quotes that no CSV writer would leave."""
    rows = [line.rstrip("\r\n").split("\t") for line in io.StringIO(sample) if line.strip()]
    if len({len(cells) for cells in rows}) > 1:
        return False
    quoted = (cell for cells in rows for cell in cells if cell.startswith('"'))
    return any(not cell[1:].endswith('"') or '"' in cell[1:-1].replace('""', "") for cell in quoted)


def _rows(
    lines: Iterator[str], dialect: dict[str, Any], table: Table
) -> Iterator[tuple[int, Cells | RowError]]:
    reader = csv.reader(lines, strict=True, **dialect)
    first_line = 1
    try:
        for cells in reader:
            yield first_line, undecodable("".join(cells)) or cells
            first_line = reader.line_num + 1
    except csv.Error:
        # There is no telling where the next row starts, so this cannot be skipped.
        raise DataError(
            f"{table.place(first_line)}: a quoted cell in this row is not closed properly "
            f'(noticed on line {reader.line_num}). Close it, and write a quote within it as "".'
        ) from None
