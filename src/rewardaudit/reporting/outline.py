"""A record's flat rows, arranged in the order in which people read them."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from string import ascii_uppercase
from typing import TypeVar

from rewardaudit.audits import AUDITS, METRICS
from rewardaudit.audits.results import Gallery, Metric, MetricInfo
from rewardaudit.reporting.wording import one_line, shorten
from rewardaudit.runs.record import Record

Row = TypeVar("Row")
Key = TypeVar("Key", bound=Hashable)

MAIN_SLICING = ("subset",)


@dataclass(frozen=True)
class ModelLabel:
    """Names can be long and nearly alike, so each model also goes by a letter."""

    name: str
    index: int

    @property
    def letter(self) -> str:
        lap, place = divmod(self.index, len(ascii_uppercase))
        return f"{ascii_uppercase[place]}{lap or ''}"

    def short(self, width: int) -> str:
        return shorten(one_line(self.name), width)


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


@dataclass(frozen=True)
class Results:
    """What one audit measured on one data set. The first measure is its headline."""

    data: str
    measures: list[Measure]
    galleries: list[Gallery]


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
    models: dict[str, ModelLabel]
    sections: list[Section]
    omissions: list[Omission]

    @classmethod
    def of(cls, record: Record) -> "Outline":
        skipped = _group(record.skipped, lambda skip: (skip.audit, skip.data, skip.reason))
        return cls(
            models=_labels(record),
            sections=_sections(record),
            omissions=[
                Omission(*key, models=[skip.model for skip in skips])
                for key, skips in skipped.items()
            ],
        )


def lettered(metric: Metric, models: dict[str, ModelLabel]) -> str:
    """Whose estimate this is: "B", or for a difference "B minus A"."""
    return " minus ".join(
        models[name].letter for name in (metric.model, metric.versus) if name is not None
    )


def _labels(record: Record) -> dict[str, ModelLabel]:
    names = [model.name for model in record.settings.models]
    for rows in (record.metrics, record.findings, record.galleries, record.skipped, record.checks):
        names += [row.model for row in rows]
    names += [metric.versus for metric in record.metrics if metric.versus is not None]
    return {name: ModelLabel(name, index) for index, name in enumerate(dict.fromkeys(names))}


def _sections(record: Record) -> list[Section]:
    owners = {info.name: name for name, audit in AUDITS.items() for info in audit.metrics}
    metrics = _group(record.metrics, lambda row: owners.get(row.name, row.name.partition(".")[0]))
    galleries = _group(record.galleries, lambda gallery: gallery.audit)
    return [
        Section(
            audit=name,
            question=AUDITS[name].question if name in AUDITS else name,
            method=AUDITS[name].method if name in AUDITS else None,
            results=_results(metrics.get(name, []), galleries.get(name, [])),
        )
        for name in _in_order([*metrics, *galleries], AUDITS)
    ]


def _results(metrics: list[Metric], galleries: list[Gallery]) -> list[Results]:
    metrics_on = _group(metrics, lambda metric: metric.data)
    galleries_on = _group(galleries, lambda gallery: gallery.data)
    return [
        Results(data, _measures(metrics_on.get(data, [])), galleries_on.get(data, []))
        for data in dict.fromkeys([*metrics_on, *galleries_on])
    ]


def _measures(metrics: list[Metric]) -> list[Measure]:
    named = _group(metrics, lambda metric: metric.name)
    return [_measure(name, named[name]) for name in _in_order(list(named), METRICS)]


def _measure(name: str, metrics: list[Metric]) -> Measure:
    own = [metric for metric in metrics if metric.versus is None]
    paired = [metric for metric in metrics if metric.versus is not None]
    return Measure(
        name=name,
        info=METRICS.get(name),
        overall=[metric for metric in own if not metric.slice],
        breakdowns=_breakdowns(own),
        differences=[metric for metric in paired if not metric.slice],
        difference_breakdowns=_breakdowns(paired),
    )


def _breakdowns(metrics: list[Metric]) -> list[Breakdown]:
    sliced = (metric for metric in metrics if metric.slice)
    breakdowns = []
    for (by, versus), rows in _group(sliced, lambda row: (tuple(row.slice), row.versus)).items():
        slices = {
            values: {metric.model: metric for metric in alike}
            for values, alike in _group(rows, lambda row: tuple(row.slice.values())).items()
        }
        models = list(dict.fromkeys(metric.model for metric in rows))
        breakdowns.append(Breakdown(by, versus, models, slices))
    return sorted(breakdowns, key=lambda breakdown: breakdown.by != MAIN_SLICING)


def _in_order(names: list[str], registry: Iterable[str]) -> list[str]:
    """The registry's order, then the names that it does not know."""
    return [name for name in dict.fromkeys([*registry, *names]) if name in names]


def _group(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
