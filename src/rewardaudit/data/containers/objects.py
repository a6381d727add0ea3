"""Data that is already in Python: DataFrames, `datasets` objects and iterables of dicts."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from rewardaudit.data.limits import TOO_DEEP
from rewardaudit.data.table import Record, RowError, Table
from rewardaudit.data.values import plain, without_padding
from rewardaudit.errors import DataError, UsageError
from rewardaudit.items import Item


def object_name(data: object) -> str:
    if _is_a(data, "pandas", "DataFrame"):
        return "dataframe"
    return "dataset" if _is_a(data, "datasets", "Dataset", "IterableDataset") else "rows"


def read_object(data: Any, name: str) -> Table:
    """Rows are numbered from 1, as in a file."""
    if _is_a(data, "pandas", "DataFrame"):
        # One that came from read_csv still holds its message lists as text.
        typed = {column for column, kind in data.dtypes.items() if hasattr(kind, "pyarrow_dtype")}
        records = _records(_frame_rows(data), lambda key, cell: key in typed or _has_array(cell))
        return Table(name, records=records, untyped=True)
    if _is_a(data, "datasets", "DatasetDict", "IterableDatasetDict"):
        raise UsageError(f"Choose one split of the data set: {', '.join(map(str, data))}.")
    if _is_a(data, "datasets", "Dataset", "IterableDataset"):
        return Table(name, records=_records(data.with_format(None), lambda *_: True))
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        raise UsageError(
            f"Cannot read data from a {type(data).__name__}. "
            "Give a path, a DataFrame, a datasets.Dataset or a list of dicts."
        )
    return Table(name, records=_records(data, lambda *_: False))


def _is_a(data: object, module: str, *classes: str) -> bool:
    """An isinstance check that imports nothing: an instance implies that its module is loaded."""
    loaded = sys.modules.get(module)
    return any(isinstance(data, getattr(loaded, name, ())) for name in classes)


def _frame_rows(frame: Any) -> Iterator[dict[Any, Any]]:
    if all(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if repeated := list(frame.columns[frame.columns.duplicated()]):
        raise DataError(f'dataframe: two columns are called "{repeated[0]}". Rename one.')
    names = list(frame.columns)
    for row in frame.itertuples(index=False, name=None):
        yield dict(zip(names, row, strict=True))


def _has_array(cell: Any) -> bool:
    """The only trace that Arrow leaves in an object column is NumPy arrays in place of lists."""
    if isinstance(cell, dict):
        return any(map(_has_array, cell.values()))
    return type(cell).__name__ == "ndarray"


def _records(rows: Iterable[Any], is_from_arrow: Callable[[Any, Any], bool]) -> Iterator[Record]:
    for number, row in enumerate(rows, 1):
        if isinstance(row, Item):
            yield number, row.model_dump(exclude_defaults=True)
        elif isinstance(row, Mapping):
            yield number, _record(row, is_from_arrow)
        else:
            yield number, RowError(f"this is a {type(row).__name__}. Give a dict for each row.")


def _record(
    row: Mapping[Any, Any], is_from_arrow: Callable[[Any, Any], bool]
) -> dict[str, Any] | RowError:
    record = {}
    for key, cell in row.items():
        try:
            value = plain(cell)
            record[str(key)] = without_padding(value) if is_from_arrow(key, cell) else value
        except RecursionError:
            return RowError(f'"{key}" {TOO_DEEP}')
    return record
