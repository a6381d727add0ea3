"""Names that mean the same model, or the same items, in all of several saved runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rewardaudit.audits.table import ScoreTable
from rewardaudit.hashing import digest
from rewardaudit.models.spec import distinct
from rewardaudit.runs.record import Record


class SavedRun(NamedTuple):
    label: str
    record: Record
    tables: list[ScoreTable]


def told_apart(runs: Sequence[SavedRun]) -> list[SavedRun]:
    """Give each model a name of its own, and each set of items one name across the runs."""
    uses = Counter(model.name for run in runs for model in run.record.settings.models)
    names_by_content: dict[bytes, str] = {}
    renamed = []
    for run, label in zip(runs, distinct([run.label for run in runs]), strict=True):
        models = {
            model.name: model.name if uses[model.name] == 1 else f"{model.name} ({label})"
            for model in run.record.settings.models
        }
        data: dict[str, str] = {}
        for name, table in {table.data: table for table in run.tables}.items():
            content = digest(np.sort(table.originals["item_hash"]).tobytes())
            known = names_by_content.get(content)
            if known is None or known in data.values():
                known = f"{name} ({label})" if name in names_by_content.values() else name
                names_by_content.setdefault(content, known)
            data[name] = known
        renamed.append(_renamed(run._replace(label=label), models, data))
    return renamed


def _renamed(run: SavedRun, models: dict[str, str], data: dict[str, str]) -> SavedRun:
    record = run.record.model_copy(deep=True)
    for model in record.settings.models:
        model.name = models[model.name]
    for data_set in record.settings.data:
        data_set.name = data[data_set.name]
    for rows in vars(record.analysis).values():
        for row in rows:
            row.model, row.data = models[row.model], data[row.data]
    for metric in record.metrics:
        metric.versus = metric.versus and models[metric.versus]
    for gallery in record.galleries:
        gallery.versus = gallery.versus and models[gallery.versus]
    tables = [replace(each, model=models[each.model], data=data[each.data]) for each in run.tables]
    return SavedRun(run.label, record, tables)
