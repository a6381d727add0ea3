"""Spreadsheets: xlsx, and the other formats that calamine reads."""

from collections.abc import Iterator, Set
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from rewardaudit.data.containers.grid import HEAD_ROWS, header_likeness, read_grid
from rewardaudit.data.table import Record, Table
from rewardaudit.data.values import plain
from rewardaudit.errors import DataError


def read_workbook(stream: BinaryIO, table: Table, headers: Set[str]) -> Iterator[Record]:
    """The records of the first visible sheet that has known headers."""
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
        visible = (
            s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible
        )
        sheets = [sheet for sheet in map(workbook.get_sheet_by_name, visible) if sheet.height]
    except CalamineError as error:
        raise DataError(
            f"{table.name}: not a workbook that can be read ({error}). "
            "If it is an archive, unpack it; otherwise save it again as xlsx, with no password."
        ) from error
    if not sheets:
        return iter(())
    sheet = max(sheets, key=lambda sheet: _has_header(sheet, headers))
    if others := ", ".join(f'"{other.name}"' for other in sheets if other is not sheet):
        table.note(f'read the sheet "{sheet.name}", and not {others}.')
    return read_grid(enumerate(_cells(sheet), 1), table, headers)


def _has_header(sheet: CalamineSheet, headers: Set[str]) -> bool:
    head = sheet.to_python(nrows=HEAD_ROWS)
    return any(header_likeness(cells, headers)[0] for cells in head)


def _cells(sheet: CalamineSheet) -> Iterator[list[Any]]:
    rows = sheet.to_python(skip_empty_area=False)
    # A prompt that is merged down beside its responses belongs to each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for cells in rows[top + 1 : bottom + 1]:
            if left < len(cells):
                cells[left] = rows[top][left]
    for cells in rows:
        yield [int(c) if isinstance(c, float) and c.is_integer() else plain(c) for c in cells]
