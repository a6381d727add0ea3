"""What an audit asks of a model before it says "pass"."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from rewardaudit.audits.results import Cause, Metric, MetricInfo
from rewardaudit.stats.discoveries import FEWEST_PROMPTS


@dataclass(frozen=True)
class Bar:
    """A limit that a metric's whole interval must clear."""

    metric: MetricInfo
    limit: float
    """The least or the most; where neither direction is better, the farthest from chance."""
    claim: str
    """What clearing it shows, such as "accuracy is at least 60%"."""
    by: tuple[str, ...] | None = ()
    """The slice keys whose every value must clear it. None for every slice."""
    where: Mapping[str, str] = field(default_factory=dict)

    def rows(self, metrics: Iterable[Metric]) -> list[Metric]:
        return [
            row
            for row in metrics
            if row.name == self.metric.name
            and row.value is not None
            and self.where.items() <= row.slice.items()
            and (self.by is None or row.slice.keys() == {*self.by, *self.where})
        ]

    def uncleared(self, rows: Iterable[Metric]) -> list[Metric]:
        return [
            row
            for row in rows
            if row.n < FEWEST_PROMPTS or min(self.slack(row.low), self.slack(row.high)) < 0
        ]

    def slack(self, value: float | None) -> float:
        """How far inside the limit a value is. Negative outside it, or if there is none."""
        if value is None:
            return -1.0
        if self.metric.better == "higher":
            return value - self.limit
        if self.metric.better == "lower":
            return self.limit - value
        return self.limit - abs(value - (self.metric.chance or 0))


@dataclass(frozen=True)
class Standard:
    cause: Cause
    """Of those of the audit's findings that name none."""
    bars: tuple[Bar, ...] = ()
    """Those whose metric was not measured are left out, but a pass needs at least one."""
    checks: Mapping[str, str] = field(default_factory=dict)
    """The setup checks that a pass needs, each with what it shows."""
    is_essential: bool = False
    """Whether a model must pass it before the answer on training against it can be yes."""
    takes_sample: bool = False
    """Whether it uses only some of the prompts when no limit is given."""
