"""Parquet, a batch at a time."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from rewardaudit.data import limits
from rewardaudit.data.table import Record, Table
from rewardaudit.data.values import plain, without_padding
from rewardaudit.errors import DataError

_BATCH_ROWS = 512


def read_parquet(stream: BinaryIO, table: Table, packed: int) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        columns = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
        batches = _batches(file, columns, table, packed)
        rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
        for number, row in enumerate(rows, 1):
            yield number, {name: without_padding(plain(value)) for name, value in row.items()}
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise DataError(
            f"{table.name}: the Parquet file is cut short or damaged. Download or write it again."
        ) from error


def _batches(file: Any, columns: list[str], table: Table, packed: int) -> Iterator[Any]:
    sizes = [file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)]
    limits.check_unpacked(table.name, packed, sum(sizes))
    # Those sizes count a repeated value once, so any row may be as large as its whole group.
    rows = min(_BATCH_ROWS, limits.unpacked_allowance(packed) // max([1, *sizes]))
    unpacked = 0
    for batch in file.iter_batches(max(rows, 1), columns=columns):
        unpacked += batch.nbytes
        limits.check_unpacked(table.name, packed, unpacked)
        yield batch
