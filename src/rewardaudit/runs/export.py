"""Writing an item file with scores filled in."""

import gzip
from collections.abc import Iterator, Sequence
from pathlib import Path

from rewardaudit.audits.table import ScoreTable
from rewardaudit.errors import UsageError
from rewardaudit.files import check_writable, replacing
from rewardaudit.items import Item, StoredScore
from rewardaudit.runs.inputs import Sample

_OTHER_CONTAINERS = {".csv", ".tsv", ".parquet", ".xlsx"}


def check_item_file(path: Path) -> None:
    if path.is_dir() or _OTHER_CONTAINERS & set(path.suffixes):
        raise UsageError(f"Items are written as JSON Lines, so -o {path} should be a .jsonl file.")
    check_writable(path.parent)


def write_scored(path: Path, samples: Sequence[Sample], tables: Sequence[ScoreTable]) -> None:
    opener = gzip.open if path.suffix == ".gz" else open
    with replacing(path) as scratch, opener(scratch, "wt", encoding="utf-8") as file:
        for sample in samples:
            own = [table for table in tables if table.data == sample.settings.name]
            file.writelines(item.to_json() + "\n" for item in _scored_items(sample, own))


def _scored_items(sample: Sample, tables: Sequence[ScoreTable]) -> Iterator[Item]:
    rows_by_model = {
        table.model: table.originals[["score", "status", "error"]].itertuples(index=False)
        for table in tables
    }
    for position in sample.positions:
        item = sample.store[position]
        for candidate in item.candidates:
            for model, rows in rows_by_model.items():
                score, status, error = next(rows)
                candidate.scores[model] = (
                    score if status == "ok" else StoredScore(status=status, error=error)
                )
        yield item
