"""Spreadsheets: xlsx, and the other formats that calamine reads."""

from collections.abc import Iterator, Set
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from rewardaudit.data.containers.failed_cells import find_failed_cells
from rewardaudit.data.containers.grid import HEAD_ROWS, header_likeness, read_grid
from rewardaudit.data.table import FailedCell, Record, Table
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
    failed = find_failed_cells(stream, sheet.name)
    if failed is None:
        table.note("any errors and uncalculated formulas count as empty cells. Save it as xlsx.")
    return read_grid(enumerate(_cells(sheet, failed or {}), 1), table, headers)


def _has_header(sheet: CalamineSheet, headers: Set[str]) -> bool:
    head = sheet.to_python(nrows=HEAD_ROWS)
    return any(header_likeness(cells, headers)[0] for cells in head)


def _cells(sheet: CalamineSheet, failed: dict[tuple[int, int], FailedCell]) -> list[list[Any]]:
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
