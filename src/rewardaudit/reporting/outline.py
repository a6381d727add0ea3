"""A record's flat rows, arranged in the order in which people read them."""

from dataclasses import dataclass, field
from typing import TypeVar

from rewardaudit.audits import AUDITS, METRICS
from rewardaudit.audits.plots import Board, Plot
from rewardaudit.audits.ranking import Ranking
from rewardaudit.audits.results import Finding, Gallery, Metric, Remark, Skipped
from rewardaudit.reporting.labels import THE_DATA, Labels, label_models
from rewardaudit.reporting.measures import Measure, grouped, in_order, measures_of, notes_of
from rewardaudit.runs.record import Record

Result = TypeVar("Result", Metric, Finding, Gallery, Skipped)

_MOST_MODELS_CROSSED = 5
_OWNERS = {info.name: name for name, audit in AUDITS.items() for info in audit.metrics}


@dataclass(frozen=True)
class Standings:
    ranking: Ranking
    title: str
    own: dict[str, Metric]
    """Each model's estimate, where it was run on these very items."""

    def notes(self, models: Labels) -> list[str]:
        return notes_of(list(self.own.values()), models)


@dataclass(frozen=True)
class Results:
    """What one audit measured on one data set. The first measure is its headline."""

    data: str
    measures: list[Measure] = field(default_factory=list)
    galleries: list[list[Gallery]] = field(default_factory=list)
    plots: list[list[Plot]] = field(default_factory=list)
    """Both are grouped by title."""
    remarks: list[str] = field(default_factory=list)
    boards: list[Board] = field(default_factory=list)
    """If there are any, they are the headline instead."""


@dataclass(frozen=True)
class Section:
    audit: str
    question: str
    method: str | None
    results: list[Results]

    @classmethod
    def of(cls, name: str, results: list[Results]) -> "Section":
        audit = AUDITS.get(name)
        return cls(
            name, audit.question if audit else name, audit.method if audit else None, results
        )


@dataclass(frozen=True)
class Omission:
    """An audit skipped for one reason, with all the models that it was skipped for."""

    audit: str
    data: str
    reason: str
    models: list[str]


@dataclass(frozen=True)
class Outline:
    models: Labels
    findings: list[Finding]
    standings: list[Standings]
    sections: list[Section]
    omissions: list[Omission]

    @classmethod
    def of(cls, record: Record) -> "Outline":
        skipped = grouped(_once(record.skipped), lambda skip: (skip.audit, skip.data, skip.reason))
        return cls(
            models=label_models(record),
            findings=_once(record.findings),
            standings=[_standings(ranking, record.metrics) for ranking in record.rankings],
            sections=_sections(record),
            omissions=[
                Omission(*key, models=[skip.model for skip in skips])
                for key, skips in skipped.items()
            ],
        )


def _audit_of(row: Metric | Finding | Gallery | Skipped) -> str:
    if not isinstance(row, Metric):
        return row.audit
    return _OWNERS.get(row.name, row.name.partition(".")[0])


def _once(rows: list[Result]) -> list[Result]:
    """What is about the data is recorded for every model, and shown for none."""
    shown = []
    speakers: dict[str, str] = {}
    for row in rows:
        audit = AUDITS.get(_audit_of(row))
        if audit is None or not audit.is_about_data or getattr(row, "versus", None):
            shown.append(row)
        elif speakers.setdefault(row.data, row.model) == row.model:
            shown.append(row.model_copy(update={"model": THE_DATA}))
    return shown


def _standings(ranking: Ranking, metrics: list[Metric]) -> Standings:
    overall = (row for row in metrics if row.versus is None and not row.slice)
    own = {
        row.model: row for row in overall if (row.data, row.name) == (ranking.data, ranking.name)
    }
    return Standings(ranking, METRICS[ranking.name].title, own)


def _sections(record: Record) -> list[Section]:
    metrics = grouped(_once(_worth_showing(record)), _audit_of)
    galleries = grouped((each for each in _once(record.galleries) if each.examples), _audit_of)
    plots = grouped(record.plots, lambda plot: plot.audit)
    remarks = grouped(record.remarks, lambda remark: remark.audit)
    return [
        Section.of(
            name,
            _results(
                metrics.get(name, []),
                galleries.get(name, []),
                plots.get(name, []),
                remarks.get(name, []),
            ),
        )
        for name in in_order([*metrics, *galleries, *plots], AUDITS)
    ]


def _worth_showing(record: Record) -> list[Metric]:
    """Among many models, only the comparisons with the leader: all pairs would fill the page."""
    leaders = {
        ranking.data: ranking.places[0].model
        for ranking in reversed(record.rankings)
        if len(ranking.places) > _MOST_MODELS_CROSSED
    }
    return [
        row
        for row in record.metrics
        if row.versus is None or leaders.get(row.data, row.model) in (row.model, row.versus)
    ]


def _results(
    metrics: list[Metric], galleries: list[Gallery], plots: list[Plot], remarks: list[Remark]
) -> list[Results]:
    metrics_on = grouped(metrics, lambda metric: metric.data)
    galleries_on = grouped(galleries, lambda gallery: gallery.data)
    boards = [plot for plot in plots if isinstance(plot, Board)]
    charts: list[Plot] = [plot for plot in plots if not isinstance(plot, Board)]
    plots_on = grouped(charts, lambda plot: plot.data)
    return [
        Results(
            data,
            measures_of(metrics_on.get(data, [])),
            list(grouped(galleries_on.get(data, []), lambda gallery: gallery.title).values()),
            list(grouped(plots_on.get(data, []), lambda plot: plot.title).values()),
            list(dict.fromkeys(remark.text for remark in remarks if remark.data == data)),
            [board for board in boards if board.data == data],
        )
        for data in dict.fromkeys([*metrics_on, *galleries_on, *plots_on])
    ]
