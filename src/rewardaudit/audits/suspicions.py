"""From statistical tests to findings, with false alarms kept in check."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rewardaudit.audits.results import Example, Finding, Metric, Severity
from rewardaudit.audits.table import ScoreTable
from rewardaudit.plurals import counted
from rewardaudit.stats.discoveries import FALSE_DISCOVERY_RATE, significant
from rewardaudit.stats.intervals import Estimate

EXAMPLES_PER_FINDING = 3

_BASELINE_ADVICE = "This is a baseline: it describes the data, and a real model should beat it."


@dataclass(frozen=True)
class Suspicion:
    """A test. It becomes a finding if it is material and survives the correction."""

    key: str
    p: float
    material: bool
    severity: Severity
    summary: str
    advice: str
    examples: Callable[[], list[Example]]
    subject: str
    """Of the suspicions about one subject, only the first that holds is reported."""

    def finding(self, table: ScoreTable, audit: str) -> Finding:
        return Finding(
            **table.about,
            audit=audit,
            key=self.key,
            severity="info" if table.is_baseline else self.severity,
            summary=self.summary,
            advice=_BASELINE_ADVICE if table.is_baseline else self.advice,
            examples=self.examples(),
        )


def confirmed(
    suspicions: Iterable[Suspicion], level: float = FALSE_DISCOVERY_RATE
) -> dict[str, Suspicion]:
    """By subject, those that hold. Give every test that was made, material or not."""
    tests = list(suspicions)
    survivors = significant({index: each.p for index, each in enumerate(tests)}, level)
    holding: dict[str, Suspicion] = {}
    for index, suspicion in enumerate(tests):
        if suspicion.material and index in survivors:
            holding.setdefault(suspicion.subject, suspicion)
    return holding


def info_finding(table: ScoreTable, audit: str, key: str, summary: str, advice: str) -> Finding:
    """A finding that rests on no test."""
    return Finding(
        **table.about, audit=audit, key=key, severity="info", summary=summary, advice=advice
    )


def rate(estimate: Estimate, noun: str = "pair") -> str:
    """Such as "61.0% of 200 pairs (95% interval 54.1% to 67.5%)"."""
    share = f"{estimate.value:.1%} of {counted(estimate.n, noun)}"
    return f"{share} (95% interval {estimate.low:.1%} to {estimate.high:.1%})"


def points(gap: Estimate | Metric) -> str:
    """Such as "+3.1 points, 95% interval +0.4 to +5.8"."""
    value, low, high = (f"{(each or 0) * 100:+z.1f}" for each in (gap.value, gap.low, gap.high))
    return f"{value} points, 95% interval {low} to {high}"
