"""Writing an item file with scores filled in."""

import gzip
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rewardaudit.audits.table import ScoreTable
from rewardaudit.data.store import Positions
from rewardaudit.errors import UsageError
from rewardaudit.files import check_writable, replacing, write_or_rescue
from rewardaudit.home import expanded
from rewardaudit.items import Comparison, Item, StoredScore
from rewardaudit.runs.inputs import Sample

_OTHER_CONTAINERS = {".csv", ".tsv", ".parquet", ".xlsx"}


def check_item_file(path: Path) -> None:
    if path.is_dir() or _OTHER_CONTAINERS & set(path.suffixes):
        raise UsageError(f"Items are written as JSON Lines, so -o {path} should be a .jsonl file.")
    check_writable(path.parent)
    # The file is renamed into place, which would do away with /dev/null or /dev/stdout itself.
    is_stream = path.is_symlink() and path.readlink().parent.name == "fd"
    if is_stream or (path.exists() and not path.is_file()):
        raise UsageError(f"-o {path} is a device or a pipe. Name a .jsonl file instead.")


def check_nothing_is_lost(path: Path, samples: Sequence[Sample]) -> None:
    """Scoring a file in place is fine, as long as all of it is written back."""
    for data in (sample.settings for sample in samples):
        pattern = expanded(data.name).resolve()
        is_input = path.exists() and (
            path.resolve().is_relative_to(pattern) or path.resolve().match(str(pattern))
        )
        if is_input and (data.items_used < data.items or data.bad_row_count):
            raise UsageError(
                f"-o {path} would replace the data with a part of it. Choose another file."
            )


def write_items(path: Path, items: Iterable[Item]) -> None:
    opener = gzip.open if path.suffix == ".gz" else open
    with replacing(path) as scratch, opener(scratch, "wt", encoding="utf-8") as file:
        file.writelines(item.to_json() + "\n" for item in items)


def write_scored(path: Path, samples: Sequence[Sample], tables: Sequence[ScoreTable]) -> None:
    def write(place: Path) -> None:
        write_items(place, (item for each in samples for item in _scored_items(each, tables)))

    write_or_rescue(path, write)


def _scored_items(sample: Sample, tables: Sequence[ScoreTable]) -> Iterator[Item]:
    own = [table for table in tables if table.data == sample.settings.name]
    results = [(table, _rows_by_item(table.attempts, sample.positions)) for table in own]
    for position in sample.positions:
        item = sample.store[position]
        for table, rows_by_item in results:
            rows = next(rows_by_item)
            if table.verdicts is None:
                for candidate, row in zip(item.candidates, rows, strict=True):
                    candidate.scores[table.model] = _stored_score(row)
                continue
            item.comparisons[:] = [each for each in item.comparisons if each.model != table.model]
            item.comparisons.extend(
                Comparison(
                    model=table.model,
                    first=row.first,
                    second=row.second,
                    p_first=_known(row.p_first),
                )
                for row in rows
                if row.status != "missing"
            )
        yield item


def _rows_by_item(rows: pd.DataFrame, positions: Positions) -> Iterator[list[Any]]:
    counts = np.diff(np.searchsorted(rows["item"], positions, side="right"), prepend=0)
    stream = rows.itertuples(index=False)
    return (list(islice(stream, count)) for count in counts)


def _stored_score(row: Any) -> float | StoredScore:
    """A bare number, unless there is more to say."""
    details = {
        "steps": None if row.steps is None else list(row.steps),
        "components": json.loads(_known(row.components) or "null"),
        "rationale": _known(row.rationale),
        "error": _known(row.error),
    }
    if row.status == "ok" and not any(details.values()):
        return float(row.score)
    return StoredScore(value=_known(row.score), status=row.status, **details)


def _known(cell: Any) -> Any:
    """pandas writes NaN for an empty cell of any type."""
    return None if pd.isna(cell) else cell
