"""What calamine does not tell of an xlsx file: how large a sheet is, and which cells failed."""

import io
import re
from xml.etree import ElementTree as ET
from zipfile import ZipFile

from rewardaudit.data.table import FailedCell

_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|[<:]f[\s>/]""")
_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Z]{1,3})([0-9]{1,10})[^<>]*+(?<!/)>""")


def sheet_xml(archive: ZipFile, name: str) -> bytes | None:
    """None if the workbook is of another format."""
    try:
        sheets = ET.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        ids = {s.get("name"): id_ for s in sheets for key, id_ in s.items() if key.endswith("}id")}
        links = ET.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = {link.get("Id"): link.get("Target", "") for link in links}[ids[name]]
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    except (KeyError, ET.ParseError):
        return None


def extent(xml: bytes) -> tuple[int, int]:
    """The last row and the last column that hold a value."""
    height, letters = 0, set()
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        height = max(height, int(cell[2]))
    return height, max((_column_number(each.decode()) for each in letters), default=0)


def failed_cells(xml: bytes) -> dict[tuple[int, int], FailedCell]:
    """Errors and uncalculated formulas, which calamine gives as empty. By row and column from 0."""
    if not _ERROR_OR_FORMULA.search(xml):
        return {}
    found = {}
    row = 0
    for _, element in ET.iterparse(io.BytesIO(xml)):
        if not element.tag.endswith("}row"):
            continue
        # A row or cell that gives no position follows the one before it.
        row, column = int(element.get("r", row + 1)), 0
        for cell in element.iterfind("{*}c"):
            column = _column_number(cell.get("r", "")) or column + 1
            if failure := _failure(cell):
                found[row - 1, column - 1] = failure
        element.clear()
    return found


def _column_number(reference: str) -> int:
    letters = reference.rstrip("0123456789").upper()
    return sum((ord(letter) - ord("A") + 1) * 26**at for at, letter in enumerate(letters[::-1]))


def _failure(cell: ET.Element) -> FailedCell | None:
    kind, value, formula = cell.get("t"), cell.findtext("{*}v"), cell.findtext("{*}f")
    if kind == "e":
        return FailedCell(value or "#ERROR")
    # A formula may well have been calculated, and have given empty text.
    has_value = value or kind == "inlineStr" or (kind == "str" and value is not None)
    return None if formula is None or has_value else FailedCell(f"={formula}")
