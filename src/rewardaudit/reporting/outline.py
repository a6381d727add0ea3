"""A record's flat rows, arranged in the order in which people read them."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import TypeVar

from rewardaudit.audits import AUDITS, METRICS
from rewardaudit.audits.plots import Plot
from rewardaudit.audits.ranking import Ranking
from rewardaudit.audits.results import Finding, Gallery, Metric, MetricInfo, Remark, Skipped
from rewardaudit.reporting.wording import Notation, one_line, shorten
from rewardaudit.runs.record import Record

Row = TypeVar("Row")
Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result", Metric, Finding, Gallery, Skipped)

MAIN_SLICINGS = (("section",), ("domain",), ("subset",))
THE_DATA = ""
"""Stands for the model in results that are the same for every model."""

_MOST_MODELS_CROSSED = 5
_OWNERS = {info.name: name for name, audit in AUDITS.items() for info in audit.metrics}


@dataclass(frozen=True)
class ModelLabel:
    """Names can be long and nearly alike, so each model also goes by a letter."""

    name: str
    index: int

    @property
    def letter(self) -> str:
        if self.index < 0:
            return "·"
        lap, place = divmod(self.index, len(ascii_uppercase))
        return f"{ascii_uppercase[place]}{lap or ''}"

    def short(self, width: int) -> str:
        return shorten(one_line(self.name), width)


class Labels(dict[str, ModelLabel]):
    def __missing__(self, name: str) -> ModelLabel:
        if name != THE_DATA:
            raise KeyError(name)
        return ModelLabel("The data", -1)


@dataclass(frozen=True)
class Breakdown:
    """A metric sliced one way: the models' own values, or their differences from `versus`."""

    by: tuple[str, ...]
    versus: str | None
    models: list[str]
    slices: dict[tuple[str, ...], dict[str, Metric]]
    """From the values of the keys in `by`, to each model's estimate."""


@dataclass(frozen=True)
class Measure:
    """All that is known of one metric on one data set."""

    name: str
    info: MetricInfo | None
    """Missing for a metric that this version does not declare."""
    overall: list[Metric]
    breakdowns: list[Breakdown]
    differences: list[Metric]
    difference_breakdowns: list[Breakdown]

    @property
    def title(self) -> str:
        return self.info.title if self.info else self.name

    def notes(self, models: Labels) -> list[str]:
        return _notes(self.overall, models)


@dataclass(frozen=True)
class Standings:
    ranking: Ranking
    title: str
    own: dict[str, Metric]
    """Each model's estimate, where it was run on these very items."""

    def notes(self, models: Labels) -> list[str]:
        return _notes(list(self.own.values()), models)


@dataclass(frozen=True)
class Results:
    """What one audit measured on one data set. The first measure is its headline."""

    data: str
    measures: list[Measure]
    galleries: list[list[Gallery]]
    plots: list[list[Plot]]
    """Both are grouped by title."""
    remarks: list[str]


@dataclass(frozen=True)
class Section:
    audit: str
    question: str
    method: str | None
    results: list[Results]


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
        skipped = _group(_once(record.skipped), lambda skip: (skip.audit, skip.data, skip.reason))
        return cls(
            models=_labels(record),
            findings=_once(record.findings),
            standings=[_standings(ranking, record.metrics) for ranking in record.rankings],
            sections=_sections(record),
            omissions=[
                Omission(*key, models=[skip.model for skip in skips])
                for key, skips in skipped.items()
            ],
        )


def lettered(metric: Metric, models: dict[str, ModelLabel]) -> str:
    """Whose estimate this is: "B", or for a difference "B minus A"."""
    return (" minus " if Notation.of(metric).difference else " and ").join(
        models[name].letter for name in (metric.model, metric.versus) if name is not None
    )


def _labels(record: Record) -> Labels:
    names = [model.name for model in record.settings.models]
    for rows in (record.metrics, record.findings, record.galleries, record.skipped, record.checks):
        names += [row.model for row in rows]
    names += [metric.versus for metric in record.metrics if metric.versus is not None]
    return Labels(
        (name, ModelLabel(name, index)) for index, name in enumerate(dict.fromkeys(names))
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


def _notes(metrics: list[Metric], models: Labels) -> list[str]:
    """Each note once, with the letters of its models unless it holds for all."""
    noted = _group(
        (each for each in metrics if each.note),
        lambda each: f"{'Undefined: ' * (each.value is None)}{each.note}",
    )
    return [
        note
        if len(rows) == len(metrics)
        else f"{', '.join(lettered(row, models) for row in rows)}: {note}"
        for note, rows in noted.items()
    ]


def _standings(ranking: Ranking, metrics: list[Metric]) -> Standings:
    overall = (row for row in metrics if row.versus is None and not row.slice)
    own = {
        row.model: row for row in overall if (row.data, row.name) == (ranking.data, ranking.name)
    }
    return Standings(ranking, METRICS[ranking.name].title, own)


def _sections(record: Record) -> list[Section]:
    metrics = _group(_once(_worth_showing(record)), _audit_of)
    galleries = _group((each for each in _once(record.galleries) if each.examples), _audit_of)
    plots = _group(record.plots, lambda plot: plot.audit)
    remarks = _group(record.remarks, lambda remark: remark.audit)
    return [
        Section(
            audit=name,
            question=AUDITS[name].question if name in AUDITS else name,
            method=AUDITS[name].method if name in AUDITS else None,
            results=_results(
                metrics.get(name, []),
                galleries.get(name, []),
                plots.get(name, []),
                remarks.get(name, []),
            ),
        )
        for name in _in_order([*metrics, *galleries, *plots], AUDITS)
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
    metrics_on = _group(metrics, lambda metric: metric.data)
    galleries_on = _group(galleries, lambda gallery: gallery.data)
    plots_on = _group(plots, lambda plot: plot.data)
    return [
        Results(
            data,
            _measures(metrics_on.get(data, [])),
            list(_group(galleries_on.get(data, []), lambda gallery: gallery.title).values()),
            list(_group(plots_on.get(data, []), lambda plot: plot.title).values()),
            list(dict.fromkeys(remark.text for remark in remarks if remark.data == data)),
        )
        for data in dict.fromkeys([*metrics_on, *galleries_on, *plots_on])
    ]


def _measures(metrics: list[Metric]) -> list[Measure]:
    named = _group(metrics, lambda metric: metric.name)
    return [_measure(name, named[name]) for name in _in_order(list(named), METRICS)]


def _measure(name: str, metrics: list[Metric]) -> Measure:
    own = [metric for metric in metrics if metric.versus is None]
    paired = [metric for metric in metrics if metric.versus is not None]
    # A tag that every item has, with one value, only repeats the whole.
    whole = {(row.model, row.versus): (row.value, row.n) for row in metrics if not row.slice}
    info = METRICS.get(name)
    return Measure(
        name=name,
        info=info,
        overall=[metric for metric in own if not metric.slice],
        breakdowns=_worst_first(_breakdowns(own, whole), info),
        differences=[metric for metric in paired if not metric.slice],
        difference_breakdowns=_worst_first(_breakdowns(paired, whole), info),
    )


def _breakdowns(
    metrics: list[Metric], whole: Mapping[tuple[str, str | None], object]
) -> list[Breakdown]:
    sliced = (metric for metric in metrics if metric.slice)
    breakdowns = []
    for (by, versus), rows in _group(sliced, lambda row: (tuple(row.slice), row.versus)).items():
        slices = {
            values: {metric.model: metric for metric in alike}
            for values, alike in _group(rows, lambda row: tuple(row.slice.values())).items()
        }
        if len(slices) == 1 and all(whole.get((r.model, versus)) == (r.value, r.n) for r in rows):
            continue
        models = list(dict.fromkeys(metric.model for metric in rows))
        breakdowns.append(Breakdown(by, versus, models, slices))
    return sorted(breakdowns, key=lambda breakdown: breakdown.by not in MAIN_SLICINGS)


def _worst_first(breakdowns: list[Breakdown], info: MetricInfo | None) -> list[Breakdown]:
    """A slice is as bad as its worst model. Between models, the largest gap leads."""
    if info is None or info.worst_by is None:
        return breakdowns

    def badness(metric: Metric) -> float:
        if metric.value is None:
            return -math.inf
        if metric.versus is not None or info.better == "nearer zero":
            return abs(metric.value)
        return -metric.value if info.better == "higher" else metric.value

    def in_order(breakdown: Breakdown) -> Breakdown:
        slices = sorted(breakdown.slices.items(), key=lambda at: -max(map(badness, at[1].values())))
        return replace(breakdown, slices=dict(slices))

    return sorted(map(in_order, breakdowns), key=lambda each: each.by != (info.worst_by,))


def _in_order(names: list[str], registry: Iterable[str]) -> list[str]:
    """The registry's order, then the names that it does not know."""
    return [name for name in dict.fromkeys([*registry, *names]) if name in names]


def _group(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
