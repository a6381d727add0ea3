"""The run folder: the record, the rows behind it, and the report."""

import gzip
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from rewardaudit.audits.table import (
    CATEGORY,
    COLUMNS,
    COMPARISON_COLUMNS,
    FEATURE_PREFIX,
    ItemTexts,
    ScoreTable,
)
from rewardaudit.cache import file_identity
from rewardaudit.errors import DataError
from rewardaudit.files import TakenError, UnwritableError, claimed, write_or_rescue
from rewardaudit.home import expanded
from rewardaudit.runs.record import FORMAT, Record
from rewardaudit.runs.swapping import finish_swap, swapping

RESULT = "result.json"
SCORES = "scores.parquet"
COMPARISONS = "comparisons.parquet"
EXAMPLES = "examples.jsonl.gz"
REPORT = "report.html"
SUMMARY = "summary.md"
METRICS_CSV = "metrics.csv"
FINDINGS_CSV = "findings.csv"

_FILES = (RESULT, SCORES, COMPARISONS, EXAMPLES, REPORT, SUMMARY, METRICS_CSV, FINDINGS_CSV)


def run_folder(path: Path) -> Path:
    """The folder, given it or one of its files."""
    return path.parent if path.name in _FILES else path


def holds_run(folder: Path) -> bool:
    """Other tools write a result.json too. Ours has scores beside it, or at least can be read."""
    finish_swap(folder, _FILES)
    if (folder / RESULT).exists() and (folder / SCORES).exists():
        return True
    with suppress(DataError):
        read_record(folder)
        return True
    return False


@contextmanager
def claimed_run_folder(output: Path | None) -> Iterator[Path]:
    """Hold `output`, or else a new folder in runs/, from before the scoring until it is saved."""
    if output is not None:
        with claimed(folder := expanded(output)):
            _check_replaceable(folder)
            yield folder
        return
    stamp = datetime.now().strftime("%Y-%m-%d-%H%M%S")
    for number in count(1):
        folder = Path("runs", stamp if number == 1 else f"{stamp}-{number}")
        with ExitStack() as stack:
            try:
                stack.enter_context(claimed(folder))
            except TakenError:
                continue
            if not any(folder.glob("[!.]*")):
                yield folder
                return


def write_run(
    folder: Path, record: Record, tables: Sequence[ScoreTable], views: Mapping[str, str]
) -> None:
    """All or nothing. `views` has, by file name, the texts that are never read back."""

    def write(place: Path) -> None:
        with swapping(place, _FILES) as staging:
            _check_replaceable(place)
            for name, text in {RESULT: record.to_json(), **views}.items():
                (staging / name).write_text(text, encoding="utf-8", newline="")
            _write_rows(staging, tables)

    write_or_rescue(folder, write)


def _check_replaceable(folder: Path) -> None:
    """A trainer's metrics.csv, or data called scores.parquet, is not ours to replace."""
    is_run = holds_run(folder)
    for path in (folder / name for name in _FILES):
        if path.is_dir() or (path.exists() and not is_run):
            raise UnwritableError(
                f"{path} would be replaced, and is not part of a run. Choose another -o."
            )


def _write_rows(folder: Path, tables: Sequence[ScoreTable]) -> None:
    if kept := {key: texts for table in tables for key, texts in table.kept.items()}:
        lines = "".join(f"{texts.model_dump_json()}\n" for texts in kept.values())
        (folder / EXAMPLES).write_bytes(gzip.compress(lines.encode(), compresslevel=6, mtime=0))
    judged = any(table.comparisons is not None for table in tables)
    for name in (SCORES, COMPARISONS) if judged else (SCORES,):
        schema = _schema(tables, name)
        with pq.ParquetWriter(folder / name, schema, compression="zstd") as writer:
            for part in _parts(tables, name, schema):
                writer.write_table(part)


def read_run(folder: Path) -> tuple[Record, list[ScoreTable]]:
    finish_swap(folder, _FILES)
    before = _identity(folder)
    run = _read_run(folder)
    if _identity(folder) != before:
        raise DataError(f"Another run replaced {folder} while it was being read. Try again.")
    return run


def _identity(folder: Path) -> bytes | None:
    with suppress(OSError):
        return file_identity(folder / RESULT)
    return None


def _read_run(folder: Path) -> tuple[Record, list[ScoreTable]]:
    record = read_record(folder)
    comparable = {model.name: model.comparable for model in record.settings.models}
    judges = {name for name, where in comparable.items() if where == "pairwise"}
    keys = [
        (model.name, data.name) for model in record.settings.models for data in record.settings.data
    ]
    scores = _read_parts(folder / SCORES, keys)
    comparisons = _read_parts(folder / COMPARISONS, keys) if judges else {}
    seed, kept = record.settings.seed, _read_texts(folder / EXAMPLES)
    return record, [
        ScoreTable(
            *key,
            rows,
            comparisons[key] if key[0] in judges else None,
            comparable=comparable[key[0]],
            seed=seed,
            kept=kept,
        )
        for key, rows in scores.items()
        if len(rows)
    ]


def as_frame(tables: Sequence[ScoreTable], name: str) -> pd.DataFrame:
    """The contents of one of the two Parquet files."""
    schema = _schema(tables, name)
    rows: pd.DataFrame = pa.concat_tables(
        [schema.empty_table(), *_parts(tables, name, schema)]
    ).to_pandas()
    return rows


def _schema(tables: Sequence[ScoreTable], name: str) -> pa.Schema:
    others = {
        column: pa.float64() if column.startswith(FEATURE_PREFIX) else CATEGORY
        for column in sorted(
            {name for each in tables for name in each.rows.columns} - COLUMNS.keys()
        )
    }
    own = COLUMNS | others if name == SCORES else COMPARISON_COLUMNS
    return pa.schema({"model": CATEGORY, "data": CATEGORY} | own)


def _parts(tables: Sequence[ScoreTable], name: str, schema: pa.Schema) -> Iterator[pa.Table]:
    for table in tables:
        rows = table.rows if name == SCORES else table.comparisons
        if rows is not None:
            yield pa.table([_column(table, rows, field) for field in schema], schema=schema)


def _column(table: ScoreTable, rows: pd.DataFrame, field: pa.Field) -> pa.Array:
    if field.name in rows:
        return pa.array(rows[field.name]).cast(field.type)
    return pa.array([table.about.get(field.name)], field.type).take(pa.repeat(0, len(rows)))


def _read_parts(path: Path, keys: list[tuple[str, str]]) -> dict[tuple[str, str], pd.DataFrame]:
    """The rows of each (model, data)."""
    try:
        rows = pq.read_table(path).to_pandas()
        models, data = rows.pop("model"), rows.pop("data")
    except (OSError, pa.ArrowException, KeyError) as error:
        raise DataError(
            f"Cannot read {path}: {error}. Copy the whole run folder, or audit again."
        ) from error
    return {key: rows[(models == key[0]) & (data == key[1])] for key in keys}


def _read_texts(path: Path) -> dict[int, ItemTexts]:
    try:
        lines = gzip.decompress(path.read_bytes()).splitlines()
        return {texts.item_hash: texts for texts in map(ItemTexts.model_validate_json, lines)}
    except FileNotFoundError:
        return {}
    except (OSError, EOFError, zlib.error, ValidationError) as error:
        raise DataError(
            f"Cannot read {path}. Copy it again, or delete it to do without the examples' texts."
        ) from error


def read_record(folder: Path) -> Record:
    path = folder / RESULT
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise DataError(
            f"Cannot read {path}: {getattr(error, 'strerror', error)}. "
            'Name a folder that "rewardaudit audit" wrote.'
        ) from error
    written_as = content.get("format") if isinstance(content, dict) else None
    if isinstance(written_as, int) and written_as > FORMAT:
        raise DataError(f"{path} has format {written_as}. Upgrade rewardaudit to open it.")
    try:
        return Record.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the top"
        raise DataError(
            f"{path} is not a rewardaudit result. At {place}: {problem['msg']}. Audit again."
        ) from error
