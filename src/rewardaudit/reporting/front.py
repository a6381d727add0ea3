"""The scorecard as the page's first table: an audit to a row, and a model to a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rewardaudit.audits import METRICS
from rewardaudit.audits.results import WORST_FIRST, Metric
from rewardaudit.audits.standards import Bar
from rewardaudit.reporting import wording
from rewardaudit.reporting.measures import grouped
from rewardaudit.runs.record import Record
from rewardaudit.runs.scorecard import Mark
from rewardaudit.runs.scorecard.marks import standard_of


class Figure(NamedTuple):
    value: str
    detail: str


@dataclass(frozen=True)
class Row:
    audit: str
    marks: dict[str | None, Mark]
    """By model. A mark of the data itself is under None."""
    metrics: Sequence[Metric]
    """All those of its data set."""

    @property
    def has_run(self) -> bool:
        return any(mark.grade != "not run" or mark.metric for mark in self.marks.values())

    @property
    def bar(self) -> Bar | None:
        """What the row's figures are held to: the bar that decides its worst grade."""
        ordered = sorted(self.marks.values(), key=lambda mark: WORST_FIRST.index(mark.grade))
        figures = [mark.metric for mark in ordered if mark.metric]
        bars = standard_of(self.audit).bars
        return next((bar for each in figures for bar in bars if bar.rows([each])), None)

    def figure(self, mark: Mark) -> Figure | None:
        """The worst of many slices looks bad by chance, so it shows only once a grade is sure."""
        own = (row for row in self.metrics if (row.model, row.versus) == (mark.model, None))
        if (bar := self.bar) is None or not (rows := bar.rows(own)):
            return None
        if len(rows) > 1 and mark.grade == "inconclusive":
            count = len(bar.uncleared(rows))
            return Figure(f"{count:,} of {len(rows):,}", "unsettled") if count else None
        if len(rows) > 1 and not any(each.is_settled for each in self.marks.values()):
            return None
        worst = min(rows, key=lambda row: bar.slack(row.value))
        detail = f"worst of {len(rows):,}" if len(rows) > 1 else wording.interval(worst)
        return Figure(wording.estimate(worst), detail)


def grounds(mark: Mark) -> str:
    """The figure behind a grade, which its section's first chart may not show."""
    row = mark.metric
    if row is None or row.name not in METRICS or (row.slice and not mark.is_settled):
        return ""
    title = ", ".join([METRICS[row.name].title, *row.slice.values()])
    return f"{title}: {wording.estimate(row)} {wording.interval(row)}"


def rows_by_data(record: Record) -> dict[str, list[Row]]:
    metrics = grouped(record.metrics, lambda row: row.data)
    return {
        data: [
            Row(audit, {mark.model: mark for mark in alike}, metrics.get(data, []))
            for audit, alike in grouped(marks, lambda mark: mark.audit).items()
        ]
        for data, marks in grouped(record.scorecard.marks, lambda mark: mark.data).items()
    }
