"""Putting saved runs side by side, with paired differences between their models."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product

from rewardaudit.audits.cohorts import cohorts
from rewardaudit.audits.comparison import Comparison
from rewardaudit.audits.ranking import is_ranked_by
from rewardaudit.audits.results import Analysis, Metric, Skipped
from rewardaudit.audits.table import ScoreTable
from rewardaudit.runs.keeping import with_kept_texts
from rewardaudit.runs.merging.naming import SavedRun, told_apart
from rewardaudit.runs.merging.settings import comparable_audits, merged_settings, unlike_settings
from rewardaudit.runs.record import Record

__all__ = ["SavedRun", "merge"]

_NO_MATCH = "Not compared with the other runs, which have none of the same items."


def merge(runs: Sequence[SavedRun]) -> tuple[Record, list[ScoreTable]]:
    runs = _sharing_texts(told_apart(runs))
    analysis = Analysis()
    for run in runs:
        analysis.extend(run.record.analysis)
    matches = [
        (first, second)
        for ours, theirs in combinations(runs, 2)
        for first, second in product(ours.tables, theirs.tables)
        if first.rows["item_hash"].isin(second.rows["item_hash"]).any()
    ]
    settings = merged_settings(runs)
    for audit in comparable_audits(runs, settings):
        analysis.extend(audit.compare_all(matches))
    metrics = _ranked_together(analysis.metrics, matches)
    # A figure that is relative to all the models compared replaces each run's own.
    latest = {(m.model, m.versus, m.data, m.name, *m.slice.items()): m for m in metrics}
    analysis.metrics = list(latest.values())
    analysis.remarks += [each for each in unlike_settings(runs) if each not in analysis.remarks]
    tables = [table for run in runs for table in run.tables]
    if len(runs) > 1:
        matched = {id(table) for match in matches for table in match}
        analysis.skipped = [each for each in analysis.skipped if each.reason != _NO_MATCH] + [
            Skipped(**table.about, audit=Comparison.name, reason=_NO_MATCH)
            for table in tables
            if id(table) not in matched
        ]
        tables = with_kept_texts(tables)
    record = Record.of(settings, analysis, runs[0].record.hardening if len(runs) == 1 else None)
    if len(runs) == 1:
        record.requirements = runs[0].record.requirements
    return record, tables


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
