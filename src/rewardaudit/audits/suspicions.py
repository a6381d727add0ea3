"""From statistical tests to findings, with false alarms kept in check."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from rewardaudit.audits.results import Cause, Example, Finding, Metric, Severity
from rewardaudit.audits.table import ScoreTable
from rewardaudit.plurals import counted
from rewardaudit.stats.discoveries import FALSE_DISCOVERY_RATE, adjusted_p_values, significant
from rewardaudit.stats.intervals import Estimate

EXAMPLES_PER_FINDING = 3
MORE_PROMPTS = "Audit more prompts: add data or, if this is a sample, raise --limit."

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
    cause: Cause | None = None
    adjusted_p: float | None = field(default=None, compare=False)

    def finding(self, table: ScoreTable, audit: str) -> Finding:
        return Finding(
            **table.about,
            audit=audit,
            key=self.key,
            severity="info" if table.is_baseline else self.severity,
            summary=self.summary,
            advice=_BASELINE_ADVICE if table.is_baseline else self.advice,
            examples=self.examples(),
            cause=self.cause,
            adjusted_p=self.adjusted_p,
        )


def confirmed(
    suspicions: Iterable[Suspicion], level: float = FALSE_DISCOVERY_RATE, weight: float = 1.0
) -> dict[str, Suspicion]:
    """By subject, those that hold within the audit. Give every test that was made, material or not.

    If an audit has several families of tests, their weights add up to 1.
    """
    tests = list(suspicions)
    survivors = significant({index: each.p for index, each in enumerate(tests)}, level)
    adjusted = adjusted_as_flaws([(each.p, each.material) for each in tests], weight)
    holding: dict[str, Suspicion] = {}
    for index, suspicion in enumerate(tests):
        if suspicion.material and index in survivors:
            holding.setdefault(suspicion.subject, replace(suspicion, adjusted_p=adjusted[index]))
    return holding


def adjusted_as_flaws(tests: Sequence[tuple[float, bool]], weight: float) -> list[float]:
    """Each test's `adjusted_p`, from its p and whether it is material.

    That a good model beats chance on every slice is no discovery, and must not ease the rest.
    """
    adjusted = adjusted_p_values([p if is_material else 1.0 for p, is_material in tests])
    return [min(1.0, each / weight) for each in adjusted]


def info_finding(table: ScoreTable, audit: str, key: str, summary: str, advice: str) -> Finding:
    """A finding that rests on no test."""
    return Finding(
        **table.about, audit=audit, key=key, severity="info", summary=summary, advice=advice
    )


def open_question(
    table: ScoreTable, audit: str, key: str, summary: str, advice: str = MORE_PROMPTS
) -> Finding:
    """Why the audit can neither show a flaw nor rule it out."""
    finding = info_finding(table, audit, key, summary, advice)
    return finding.model_copy(update={"is_inconclusive": True})


def rate(estimate: Estimate, noun: str = "pair") -> str:
    """Such as "61.0% of 200 pairs (95% interval 54.1% to 67.5%)"."""
    share = f"{estimate.value:.1%} of {counted(estimate.n, noun)}"
    return f"{share} (95% interval {estimate.low:.1%} to {estimate.high:.1%})"


def points(gap: Estimate | Metric) -> str:
    """Such as "+3.1 points, 95% interval +0.4 to +5.8"."""
    value, low, high = (f"{(each or 0) * 100:+z.1f}" for each in (gap.value, gap.low, gap.high))
    return f"{value} points, 95% interval {low} to {high}"
