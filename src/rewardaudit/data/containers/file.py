"""Opening a file, and telling from its content which container it is."""

import gzip
import io
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Set
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, cast

from rewardaudit.data import limits
from rewardaudit.data.containers.delimited import read_delimited
from rewardaudit.data.containers.encoding import NULS_OF_WIDE_TEXT, guess_encoding
from rewardaudit.data.containers.json_text import Unwrap, read_json
from rewardaudit.data.containers.parquet import read_parquet
from rewardaudit.data.containers.workbook import read_workbook
from rewardaudit.data.paths import suffix
from rewardaudit.data.table import Record, Table
from rewardaudit.errors import DataError

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_REFUSED = {
    rb"version https://git-lfs": 'a Git LFS pointer, not the data. Run "git lfs pull" there.',
    rb"(?i)\s*<(!doctype html|html[ >])": "a web page, not the data. Download the raw file.",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip.",
    rb"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip.",
    rb"BZh91AY": "compressed with bzip2. Unpack it, or use gzip.",
    _GZIP: "compressed with gzip twice. Unpack it once.",
    rb"(?s).{257}ustar(  )?\0": "a tar archive. Unpack it.",
    rb"ARROW1|\xff{4}": "an Arrow file. Save the data set as Parquet or JSONL.",
    rb"\x80[\x02-\x05]": "a pickle, which could run code. Save the data set as Parquet or JSONL.",
}
"""By a pattern for the start of the file, once it is unpacked."""
_JSON_START = re.compile(r'\s*(\{\s*["\'}]|\[\s*[{\]])')


def read_file(
    path: Path,
    name: str,
    headers: Set[str] = frozenset(),
    encoding: str | None = None,
    unwrap: Unwrap | None = None,
) -> Table:
    """The file's table. `headers` are folded names by which to find a spreadsheet's header row."""
    table = Table(name)
    table.records = _records(path, table, headers, encoding, unwrap)
    return table


def _records(
    path: Path, table: Table, headers: Set[str], encoding: str | None, unwrap: Unwrap | None
) -> Iterator[Record]:
    try:
        with ExitStack() as stack:
            stream: BinaryIO = stack.enter_context(path.open("rb"))
            size = path.stat().st_size
            if zipped := _peek(stream).startswith(_GZIP):
                stream = cast(BinaryIO, stack.enter_context(gzip.open(stream)))
                _check_gzip(stream, table, size)
            start = _peek(stream)
            for magic, problem in _REFUSED.items():
                if re.match(magic, start):
                    raise DataError(f"{table.name}: this is {problem}")
            if zipped and start.startswith((_PARQUET, *_WORKBOOKS)):
                # These are read from the end, and seeking in gzip starts over each time.
                unpacked = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(stream, unpacked)
                unpacked.seek(0)
                stream = unpacked
            if start.startswith(_PARQUET):
                yield from read_parquet(stream, table, size)
            elif start.startswith(_WORKBOOKS):
                yield from read_workbook(stream, table, headers, size)
            else:
                yield from _text_records(stream, suffix(path), table, headers, encoding, unwrap)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(
            f"{table.name}: the gzip file is cut short or damaged. Download or compress it again."
        ) from error
    except UnicodeError as error:
        raise DataError(f"{table.name}: {error}. Name the right one with --encoding.") from error
    except OSError as error:
        raise DataError(f"{table.name}: cannot be read ({error.strerror or error}).") from error


def _text_records(
    stream: BinaryIO,
    extension: str,
    table: Table,
    headers: Set[str],
    encoding: str | None,
    unwrap: Unwrap | None,
) -> Iterator[Record]:
    table.unit = "line"
    encoding = encoding or guess_encoding(stream, table)
    # Bytes that do not decode are let through, to spoil only the row that holds them.
    with io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="") as text:
        start = text.read(4096).lstrip("\ufeff")
        text.seek(0)
        if start.count("\0", 0, 100) >= NULS_OF_WIDE_TEXT:
            raise DataError(
                f"{table.name}: not text, Parquet or xlsx. If it is text, give its --encoding."
            )
        if _JSON_START.match(start) or extension in (".json", ".jsonl", ".ndjson"):
            yield from read_json(text, table, headers, unwrap)
        else:
            yield from read_delimited(text, table, headers)


def _check_gzip(stream: BinaryIO, table: Table, packed: int) -> None:
    """Unpacking is far faster than reading rows, and the size that gzip states wraps at 4 GB."""
    unpacked = 0
    while chunk := stream.read(1 << 20):
        unpacked += len(chunk)
        limits.check_unpacked(table.name, packed, unpacked)
    stream.seek(0)


def _peek(stream: BinaryIO) -> bytes:
    start = stream.read(512)
    stream.seek(0)
    return start
