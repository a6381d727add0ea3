"""The metrics of saved runs, as a table with a row per model."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rewardaudit.audits.opinions.metrics import AGREEMENT, FRIEDMAN, MEAN_RANK
from rewardaudit.audits.preference.categories import PPE_CATEGORIES
from rewardaudit.audits.preference.metrics import LOW_QUANTILE
from rewardaudit.audits.results import Metric
from rewardaudit.downstream.validation.tables import Figures, quoted
from rewardaudit.errors import DataError
from rewardaudit.home import expanded
from rewardaudit.run import Run
from rewardaudit.runs.folder import read_record, run_folder
from rewardaudit.runs.record import Record

_SWEPT = ("preference.accuracy", "correctness.accuracy")
_PPE_SWEPT = PPE_CATEGORIES[:6]
_RELATIVE = {each.name for each in (LOW_QUANTILE, MEAN_RANK, FRIEDMAN, AGREEMENT)}
"""These depend on which models were audited together, so two runs' are not on one scale."""


def read_runs(runs: Sequence[Any]) -> Figures:
    records = [_record(each) for each in runs]
    found = [each for record in records for each in record.metrics if each.versus is None]
    if len(records) > 1:
        found = [each for each in found if each.name not in _RELATIVE]
    has_several = len({each.data for each in found}) > 1
    models = [model.name for record in records for model in record.settings.models]
    columns: dict[str, dict[str, float]] = {}
    samples: dict[str, Metric] = {}
    for each in found:
        if each.value is None or each.model not in models:
            continue
        label = _label(each, has_several)
        samples[label] = each
        if columns.setdefault(label, {}).setdefault(each.model, each.value) != each.value:
            raise DataError(
                f'Two runs give "{each.model}" different values of {label}. '
                "Leave one out, or audit different models under different names (name=)."
            )
    if not columns:
        raise DataError("These runs hold no metrics. Name folders that audits of models wrote.")
    usual = [label for label, each in samples.items() if not each.slice]
    categories = {
        label: parts
        for label in usual
        if samples[label].name in _SWEPT and (parts := _categories(samples[label], samples))
    }
    frame = pd.DataFrame(columns, index=list(dict.fromkeys(models)), dtype=float)
    return Figures("the runs", frame, usual, categories, _unlike(records))


def _record(run: Any) -> Record:
    if isinstance(run, Run):
        return run._record
    return read_record(run_folder(expanded(run)))


def _label(metric: Metric, with_data: bool) -> str:
    """Such as "preference.accuracy:subset=math@pairs.jsonl"."""
    tags = "".join(f":{key}={value}" for key, value in sorted(metric.slice.items()))
    return metric.name + tags + f"@{metric.data}" * with_data


def _categories(whole: Metric, samples: dict[str, Metric]) -> list[str]:
    own = {
        label: each.slice
        for label, each in samples.items()
        if (each.name, each.data) == (whole.name, whole.data)
    }
    flagged = [label for label, part in own.items() if part in _PPE_SWEPT]
    tagged = (
        [label for label, part in own.items() if list(part) == [tag]]
        for tag in ("subset", "category")
    )
    return next((labels for labels in (flagged, *tagged) if len(labels) > 1), [])


def _unlike(records: list[Record]) -> list[str]:
    """Differences between the runs that would pass for differences between the models."""
    notes = []
    if len({frozenset(data.name for data in each.settings.data) for each in records}) > 1:
        notes.append(
            "The runs name different data sets. A metric is compared only among the models that "
            "were audited on data of the same name."
        )
    samples: dict[str, set[tuple[int, int | None]]] = {}
    for settings in (each.settings for each in records):
        for data in settings.data:
            seed = settings.seed if data.items_used < data.items else None
            samples.setdefault(data.name, set()).add((data.items_used, seed))
    if differing := [name for name, kinds in samples.items() if len(kinds) > 1]:
        notes.append(f"The runs used different samples of {quoted(differing)}, which adds noise.")
    return notes
