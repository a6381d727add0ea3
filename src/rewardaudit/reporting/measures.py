"""The rows of each metric, arranged by slice and by model."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from rewardaudit.audits import METRICS
from rewardaudit.audits.results import Metric, MetricInfo
from rewardaudit.reporting.labels import Labels, lettered

Row = TypeVar("Row")
Key = TypeVar("Key", bound=Hashable)

MAIN_SLICINGS = (("section",), ("domain",), ("subset",))


@dataclass(frozen=True)
class Breakdown:
    """A metric sliced one way: the models' own values, or their differences from `versus`."""

    by: tuple[str, ...]
    versus: str | None
    models: list[str]
    slices: dict[tuple[str, ...], dict[str, Metric]]
    """From the values of the keys in `by`, to each model's estimate."""

    @property
    def undefined(self) -> list[tuple[str, ...]]:
        """The slices in which no model has a value."""
        return [at for at, row in self.slices.items() if all(m.value is None for m in row.values())]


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

    @property
    def summary(self) -> dict[str, list[Metric]]:
        """By title: the whole figure, or the few slices that stand for one."""
        if self.overall:
            return {self.title: self.overall}
        key = self.info and self.info.summarised_by
        return {
            f"{self.title} ({value})": list(cells.values())
            for breakdown in self.breakdowns
            if breakdown.by == (key,)
            for (value,), cells in breakdown.slices.items()
        }

    def notes(self, models: Labels) -> list[str]:
        return notes_of(self.overall, models)


def notes_of(metrics: list[Metric], models: Labels) -> list[str]:
    """Each note once, with the letters of its models unless it holds for all."""
    noted = grouped(
        (each for each in metrics if each.note),
        lambda each: f"{'Undefined: ' * (each.value is None)}{each.note}",
    )
    return [
        note
        if len(rows) == len(metrics)
        else f"{', '.join(lettered(row, models) for row in rows)}: {note}"
        for note, rows in noted.items()
    ]


def measures_of(metrics: list[Metric]) -> list[Measure]:
    named = grouped(metrics, lambda metric: metric.name)
    return [_measure(name, named[name]) for name in in_order(list(named), METRICS)]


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
    for (by, versus), rows in grouped(sliced, lambda row: (tuple(row.slice), row.versus)).items():
        slices = {
            values: {metric.model: metric for metric in alike}
            for values, alike in grouped(rows, lambda row: tuple(row.slice.values())).items()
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


def in_order(names: list[str], registry: Iterable[str]) -> list[str]:
    """The registry's order, then the names that it does not know."""
    return [name for name in dict.fromkeys([*registry, *names]) if name in names]


def grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
