"""The rows of a JSON file that is one object."""

from collections.abc import Set
from typing import Any

from rewardaudit.data.columns import SLICING_COLUMNS, fold
from rewardaudit.data.table import Table
from rewardaudit.errors import DataError

_WRAPPERS = ("data", "rows", "records", "items", "examples", "instances", "pairs", "results")
_OF_A_WHOLE_FILE = frozenset(map(fold, SLICING_COLUMNS))


def document_rows(document: dict[str, Any], table: Table, headers: Set[str]) -> list[Any] | None:
    """None if the object is itself a row."""
    return _from_pandas(document) or _unwrapped(document, headers) or _transposed(document, table)


def _from_pandas(document: dict[str, Any]) -> list[Any] | None:
    """What `to_json` writes with an `orient` of columns, index, split or table."""
    values = list(document.values())
    if values and all(isinstance(each, dict) for each in values):
        if "".join(document).isdecimal():
            return values
        if all("".join(column).isdecimal() for column in values):
            return [{name: c.get(index) for name, c in document.items()} for index in values[0]]
    names, schema, rows = map(document.get, ("columns", "schema", "data"))
    if not isinstance(rows, list):
        return None
    if isinstance(names, list) and all(isinstance(r, list) and len(r) == len(names) for r in rows):
        return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    is_numbered = isinstance(schema, dict) and schema.get("primaryKey") == ["index"]
    if is_numbered and all(isinstance(row, dict) for row in rows):
        return [{name: cell for name, cell in row.items() if name != "index"} for row in rows]
    return None


def _unwrapped(document: dict[str, Any], headers: Set[str]) -> list[Any] | None:
    """The list in `{"data": [...]}`, but not the few-shot `examples` of a file's only row."""

    def known(record: dict[str, Any]) -> int:
        return len(set(map(fold, record)) & headers - _OF_A_WHOLE_FILE)

    for key in _WRAPPERS:
        rows = document.get(key)
        is_rows = isinstance(rows, list) and rows and isinstance(rows[0], dict)
        if is_rows and known(document) < max(2, known(document[key][0])):
            return rows
    return None


def _transposed(document: dict[str, Any], table: Table) -> list[Any] | None:
    """Parallel arrays, known by a list of ids or by having nothing else. The rest is in each."""
    arrays = {name: value for name, value in document.items() if isinstance(value, list)}
    if "id" in arrays:
        for name, array in arrays.items():
            if len(array) != len(arrays["id"]):
                raise DataError(
                    f'{table.name}: "id" has {len(arrays["id"]):,} values and "{name}" has '
                    f"{len(array):,}, so the rows cannot be told apart. "
                    "Download or write the file again."
                )
    elif arrays != document or not _are_columns(list(arrays.values())):
        return None
    rows = zip(*arrays.values(), strict=True)
    return [document | dict(zip(arrays, row, strict=True)) for row in rows]


def _are_columns(arrays: list[list[Any]]) -> bool:
    """One row may be nothing but lists too: of chat messages, or of scores."""
    kinds = {type(array[0]) for array in arrays if array}
    are_parallel = len(arrays) > 1 and len(set(map(len, arrays))) == 1
    return are_parallel and dict not in kinds and bool(kinds & {str, list})
