"""Parquet, a batch at a time."""

from collections.abc import Iterator
from typing import BinaryIO

from rewardaudit.data.table import Record, Table
from rewardaudit.data.values import plain, without_padding
from rewardaudit.errors import DataError

_BATCH_ROWS = 512


def read_parquet(stream: BinaryIO, table: Table) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        columns = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
        batches = file.iter_batches(_BATCH_ROWS, columns=columns)
        rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
        for number, row in enumerate(rows, 1):
            yield number, {name: without_padding(plain(value)) for name, value in row.items()}
    except (pa.ArrowException, OSError) as error:
        raise DataError(
            f"{table.name}: the Parquet file is cut short or damaged. Download or write it again."
        ) from error
