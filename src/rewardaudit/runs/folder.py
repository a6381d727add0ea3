"""The run folder: `result.json`, `scores.parquet` and `report.html`."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from rewardaudit.audits.table import CATEGORY, COLUMNS, TAG_PREFIX, ScoreTable, tag_names
from rewardaudit.errors import DataError
from rewardaudit.files import replacing
from rewardaudit.runs.record import FORMAT, Record

RESULT = "result.json"
SCORES = "scores.parquet"
REPORT = "report.html"


def run_folder(path: Path) -> Path:
    """The folder, given it or one of its files."""
    return path.parent if path.name in (RESULT, SCORES, REPORT) else path


def write_run(folder: Path, record: Record, tables: Sequence[ScoreTable], html: str) -> None:
    """No file of an earlier run is replaced until all three new ones are whole."""
    with ExitStack() as stack:
        result, scores, report = (
            stack.enter_context(replacing(folder / name)) for name in (RESULT, SCORES, REPORT)
        )
        result.write_text(record.to_json(), encoding="utf-8")
        report.write_text(html, encoding="utf-8")
        schema = _schema(tables)
        with pq.ParquetWriter(scores, schema, compression="zstd") as writer:
            for table in tables:
                writer.write_table(_to_arrow(table, schema))


def read_run(folder: Path) -> tuple[Record, list[ScoreTable]]:
    record = _read_record(folder / RESULT)
    try:
        rows = pq.read_table(folder / SCORES).to_pandas()
        tables = [
            ScoreTable(str(model), str(data), part.drop(columns=["model", "data"]))
            for (model, data), part in rows.groupby(["model", "data"], sort=False, observed=True)
        ]
    except (OSError, pa.ArrowException, KeyError) as error:
        raise DataError(
            f"Cannot read {folder / SCORES}: {error}. Copy the whole run folder, or audit again."
        ) from error
    return record, tables


def all_rows(tables: Sequence[ScoreTable]) -> pd.DataFrame:
    """The contents of `scores.parquet`."""
    schema = _schema(tables)
    rows: pd.DataFrame = pa.concat_tables(_to_arrow(each, schema) for each in tables).to_pandas()
    return rows


def _schema(tables: Sequence[ScoreTable]) -> pa.Schema:
    tags = sorted({TAG_PREFIX + tag for table in tables for tag in tag_names(table.rows)})
    return pa.schema(
        {"model": CATEGORY, "data": CATEGORY} | COLUMNS | dict.fromkeys(tags, CATEGORY)
    )


def _to_arrow(table: ScoreTable, schema: pa.Schema) -> pa.Table:
    size = len(table.rows)
    columns = [
        pa.array(table.rows[field.name]).cast(field.type)
        if field.name in table.rows
        else pa.array([table.about.get(field.name)], field.type).take(pa.repeat(0, size))
        for field in schema
    ]
    return pa.table(columns, schema=schema)


def _read_record(path: Path) -> Record:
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
