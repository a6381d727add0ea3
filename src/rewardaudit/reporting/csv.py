"""A record's rows, for spreadsheets."""

import csv
import io
import json
import unicodedata
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from rewardaudit.audits.results import Metric
from rewardaudit.reporting.wording import plain
from rewardaudit.runs.record import Record

_BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel does not read UTF-8."""
_FINDING_COLUMNS = ("model", "data", "audit", "key", "severity", "summary", "advice")
_STARTS_A_FORMULA = ("=", "+", "-", "@")


def metrics_csv(record: Record) -> str:
    return _csv(record.metrics, list(Metric.model_fields))


def findings_csv(record: Record) -> str:
    return _csv(record.findings, _FINDING_COLUMNS)


def _csv(rows: Iterable[BaseModel], columns: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([_cell(getattr(row, name)) for name in columns] for row in rows)
    return _BYTE_ORDER_MARK + text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    text = plain(value)
    # Some spreadsheets trim a cell first, and some take the full-width signs too.
    would_run = unicodedata.normalize("NFKC", text).lstrip().startswith(_STARTS_A_FORMULA)
    return f"'{text}" if would_run else text
