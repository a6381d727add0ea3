"""The scorecard as the page's first table: an audit to a row, and a model to a column."""

from dataclasses import dataclass

from rewardaudit.audits import METRICS
from rewardaudit.reporting.measures import grouped
from rewardaudit.runs.scorecard import Mark, Scorecard


@dataclass(frozen=True)
class Row:
    audit: str
    marks: dict[str | None, Mark]
    """By model. A mark of the data itself is under None."""

    @property
    def has_run(self) -> bool:
        return any(mark.grade != "not run" or mark.metric for mark in self.marks.values())

    @property
    def measure(self) -> str | None:
        """What the row's figures are, if they are all of one metric."""
        metrics = [mark.metric for mark in self.marks.values() if mark.metric]
        if len({each.name for each in metrics}) != 1 or metrics[0].name not in METRICS:
            return None
        title, tags = METRICS[metrics[0].name].title, metrics[0].slice
        if any(each.slice != tags for each in metrics):
            return f"{title}, at worst"
        return ", ".join([title, *tags.values()])


def rows_by_data(scorecard: Scorecard) -> dict[str, list[Row]]:
    return {
        data: [
            Row(audit, {mark.model: mark for mark in alike})
            for audit, alike in grouped(marks, lambda mark: mark.audit).items()
        ]
        for data, marks in grouped(scorecard.marks, lambda mark: mark.data).items()
    }
