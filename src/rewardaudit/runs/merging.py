"""Putting saved runs side by side, with paired differences between their models."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from rewardaudit.audits import AUDITS, EDITING_AUDITS
from rewardaudit.audits.base import AuditOptions
from rewardaudit.audits.cohorts import cohorts
from rewardaudit.audits.comparison import Comparison
from rewardaudit.audits.ranking import is_ranked_by
from rewardaudit.audits.results import Analysis, Metric, Remark, Skipped
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.winrates import Winrates
from rewardaudit.hashing import digest
from rewardaudit.models.spec import distinct
from rewardaudit.runs.keeping import with_kept_texts
from rewardaudit.runs.record import Record

_NO_MATCH = "Not compared with the other runs, which have none of the same items."


class SavedRun(NamedTuple):
    label: str
    record: Record
    tables: list[ScoreTable]


def merge(runs: Sequence[SavedRun]) -> tuple[Record, list[ScoreTable]]:
    runs = _sharing_texts(_told_apart(runs))
    analysis = Analysis()
    for run in runs:
        analysis.extend(run.record.analysis)
    matches = [
        (first, second)
        for ours, theirs in combinations(runs, 2)
        for first, second in product(ours.tables, theirs.tables)
        if first.rows["item_hash"].isin(second.rows["item_hash"]).any()
    ]
    audits = list(dict.fromkeys(name for run in runs for name in run.record.settings.audits))
    shared = {name: _agreed(_given(runs, name)) for name in ("baseline_llm", "reference_ranking")}
    for name in audits:
        if name in AUDITS and not (name == Winrates.name and _differ(_given(runs, "baseline_llm"))):
            analysis.extend(type(AUDITS[name])(AuditOptions(**shared)).compare_all(matches))
    metrics = _ranked_together(analysis.metrics, matches)
    # A figure that is relative to all the models compared replaces each run's own.
    latest = {(m.model, m.versus, m.data, m.name, *m.slice.items()): m for m in metrics}
    analysis.metrics = list(latest.values())
    everything = [run.record.settings for run in runs]
    analysis.remarks += [each for each in _unlike_settings(runs) if each not in analysis.remarks]
    settings = everything[0].model_copy(
        update={
            "transforms": {
                f"{name} ({label})" if _differ(options) else name: each
                for name, options in _transform_options(runs).items()
                for label, each in options.items()
            },
            "search_budget": next(iter(_search_budgets(runs).values()), None),
            **shared,
            "audits": audits,
            "models": [model for each in everything for model in each.models],
            "gold": [model for each in everything for model in each.gold],
            "data": list({data.name: data for each in everything for data in each.data}.values()),
        }
    )
    tables = [table for run in runs for table in run.tables]
    if len(runs) > 1:
        matched = {id(table) for match in matches for table in match}
        analysis.skipped = [each for each in analysis.skipped if each.reason != _NO_MATCH] + [
            Skipped(**table.about, audit=Comparison.name, reason=_NO_MATCH)
            for table in tables
            if id(table) not in matched
        ]
        tables = with_kept_texts(tables)
    record = Record.of(settings, analysis)
    if len(runs) == 1:
        record.hardening = runs[0].record.hardening
        record.requirements = runs[0].record.requirements
    return record, tables


def _transform_options(runs: Sequence[SavedRun]) -> dict[str, dict[str, dict[str, Any]]]:
    """By transformation, and then by run."""
    options: dict[str, dict[str, dict[str, Any]]] = {}
    for run in runs:
        for name, each in run.record.settings.transforms.items():
            options.setdefault(name, {})[run.label] = each
    return options


def _search_budgets(runs: Sequence[SavedRun]) -> dict[str, int | None]:
    settings = {run.label: run.record.settings for run in runs}
    return {
        label: each.search_budget for label, each in settings.items() if "exploits" in each.audits
    }


def _given(runs: Sequence[SavedRun], setting: str) -> dict[str, Any]:
    """A setting of the win rates, by each run that has them."""
    settings = {run.label: run.record.settings for run in runs}
    return {
        label: getattr(each, setting)
        for label, each in settings.items()
        if Winrates.name in each.audits
    }


def _agreed(by_run: Mapping[str, Any]) -> Any:
    return None if _differ(by_run) else next(iter(by_run.values()), None)


def _differ(by_run: Mapping[str, object]) -> bool:
    return any(first != second for first, second in combinations(by_run.values(), 2))


def _unlike_settings(runs: Sequence[SavedRun]) -> Iterator[Remark]:
    settings = [
        (
            f"options for {name}",
            EDITING_AUDITS,
            {
                label: ", ".join(f"{k}={each[k]}" for k in sorted(each))
                for label, each in options.items()
            },
        )
        for name, options in _transform_options(runs).items()
    ]
    budgets = {label: str(each or "") for label, each in _search_budgets(runs).items()}
    rankings = _given(runs, "reference_ranking")
    kinds = [each for each in rankings.values() if each]
    numbered = {
        label: f"ranking {kinds.index(each) + 1}" if each else "none"
        for label, each in rankings.items()
    }
    for what, audits, by_run in [
        *settings,
        ("search budgets", ("exploits",), budgets),
        ("baseline LLMs", (Winrates.name,), _given(runs, "baseline_llm")),
        ("reference rankings", (Winrates.name,), numbered),
    ]:
        if _differ(by_run):
            listed = "; ".join(f"{label}: {each or 'default'}" for label, each in by_run.items())
            text = f"The runs had different {what} ({listed}), so they are not like for like."
            yield from (
                Remark(**table.about, audit=audit, text=text)
                for run in runs
                for table, audit in product(run.tables, audits)
                if run.label in by_run and audit in run.record.settings.audits
            )


def _ranked_together(
    metrics: Sequence[Metric], matches: Sequence[tuple[ScoreTable, ScoreTable]]
) -> Iterator[Metric]:
    """Samples that overlap make one ranking, so its differences all go under the first's name."""
    names = {
        (first.model, second.model, sample): cohort[0].data
        for cohort in cohorts(matches)
        for sample in {table.data for table in cohort}
        for first, second in product(cohort, cohort)
    }
    for metric in metrics:
        name = names.get((metric.model, metric.versus or "", metric.data))
        yield metric.model_copy(update={"data": name}) if name and is_ranked_by(metric) else metric


def _sharing_texts(runs: Sequence[SavedRun]) -> list[SavedRun]:
    """A run keeps the texts of its own misses, which are the others' wins."""
    kept = {key: texts for run in runs for each in run.tables for key, texts in each.kept.items()}
    return [run._replace(tables=[replace(each, kept=kept) for each in run.tables]) for run in runs]


def _told_apart(runs: Sequence[SavedRun]) -> list[SavedRun]:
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
