"""Finding xlsx cells with an error or an uncalculated formula, which calamine gives as empty."""

import io
import re
from typing import BinaryIO
from xml.etree import ElementTree as ET
from zipfile import BadZipFile, ZipFile

from rewardaudit.data.table import FailedCell

_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|[<:]f[\s>/]""")


def find_failed_cells(stream: BinaryIO, sheet: str) -> dict[tuple[int, int], FailedCell] | None:
    """By row and column, counted from 0. None if the workbook is not one that can be searched."""
    try:
        with ZipFile(stream) as archive:
            xml = archive.read(_sheet_path(archive, sheet))
        return _search(xml) if _ERROR_OR_FORMULA.search(xml) else {}
    except (BadZipFile, KeyError, ET.ParseError):
        return None


def _sheet_path(archive: ZipFile, name: str) -> str:
    sheets = ET.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = {s.get("name"): value for s in sheets for key, value in s.items() if key.endswith("}id")}
    links = ET.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {link.get("Id"): link.get("Target", "") for link in links}[ids[name]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _search(xml: bytes) -> dict[tuple[int, int], FailedCell]:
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
