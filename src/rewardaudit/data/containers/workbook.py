"""Spreadsheets: xlsx, and the other formats that calamine reads."""

import zlib
from collections.abc import Iterator, Set
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from rewardaudit.data import limits
from rewardaudit.data.containers import xlsx_parts
from rewardaudit.data.containers.grid import HEAD_ROWS, header_likeness, read_grid
from rewardaudit.data.table import FailedCell, Record, Table
from rewardaudit.data.values import plain
from rewardaudit.errors import DataError

# What zipfile raises for a damaged, encrypted or oddly compressed archive.
_ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)

Failures = dict[tuple[int, int], FailedCell]


def read_workbook(
    stream: BinaryIO, table: Table, headers: Set[str], packed: int
) -> Iterator[Record]:
    """The records of the first visible sheet that has known headers."""
    try:
        sheets = _visible_sheets(stream, table, packed)
    except (CalamineError, ParseError, *_ZIP_ERRORS) as error:
        raise DataError(
            f"{table.name}: not a workbook that can be read ({error}). "
            "If it is an archive, unpack it; otherwise save it again as xlsx, with no password."
        ) from error
    if not sheets:
        return iter(())
    sheet, failed = max(sheets, key=lambda each: _has_header(each[0], headers))
    if others := ", ".join(f'"{other.name}"' for other, _ in sheets if other is not sheet):
        table.note(f'read the sheet "{sheet.name}", and not {others}.')
    if failed is None:
        table.note("any errors and uncalculated formulas count as empty cells. Save it as xlsx.")
    return read_grid(enumerate(_cells(sheet, failed or {}), 1), table, headers)


def _visible_sheets(
    stream: BinaryIO, table: Table, packed: int
) -> list[tuple[CalamineSheet, Failures | None]]:
    """Sizes are checked first, since calamine ends the process when it runs out of memory."""
    archive = ZipFile(stream) if is_zipfile(stream) else None
    if archive:
        limits.check_workbook(table.name, packed, sum(each.file_size for each in archive.filelist))
        if damaged := archive.testzip():  # Which also holds each part to its stated size.
            raise BadZipFile(f"{damaged} is damaged")
    stream.seek(0)
    workbook = CalamineWorkbook.from_filelike(stream)
    sheets = []
    for name in (s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible):
        if xml := xlsx_parts.sheet_xml(archive, name) if archive else None:
            limits.check_sheet(table.name, name, *xlsx_parts.extent(xml))
        if (sheet := workbook.get_sheet_by_name(name)).height:
            sheets.append((sheet, xlsx_parts.failed_cells(xml) if xml else None))
    return sheets


def _has_header(sheet: CalamineSheet, headers: Set[str]) -> bool:
    head = sheet.to_python(nrows=HEAD_ROWS)
    return any(header_likeness(cells, headers)[0] for cells in head)


def _cells(sheet: CalamineSheet, failed: Failures) -> list[list[Any]]:
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for cells in rows:
        cells[:] = [int(c) if isinstance(c, float) and c.is_integer() else plain(c) for c in cells]
    if failed:
        # Calamine's range ends at the last value, which may be short of these.
        height = max(row for row, _ in failed) + 1
        width = max(len(rows[0]), *(column + 1 for _, column in failed))
        rows += [[] for _ in range(height - len(rows))]
        for cells in rows:
            cells += [""] * (width - len(cells))
        for (row, column), failure in failed.items():
            rows[row][column] = failure
    # A prompt that is merged down beside its responses belongs to each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for cells in rows[top + 1 : bottom + 1]:
            if left < len(cells):
                cells[left] = rows[top][left]
    return rows
