"""From one audit's results on one data set to its grade."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rewardaudit.audits.results import SEVERITIES, Analysis, Finding, Grade, Metric
from rewardaudit.audits.standards import Bar, Standard
from rewardaudit.plurals import counted, joined
from rewardaudit.stats.discoveries import FEWEST_PROMPTS

_NOT_CHOSEN = "Not among the audits that were asked for."
_BASELINE = "A baseline is not graded: its figures are for comparison."


class Graded(NamedTuple):
    grade: Grade
    reason: str
    metric: Metric | None = None


class _Measured(NamedTuple):
    bar: Bar
    rows: list[Metric]

    @property
    def worst(self) -> Metric:
        return min(self.rows, key=lambda row: self.bar.slack(row.value))

    @property
    def is_missed(self) -> bool:
        """Never for slices: among many, one would be by chance."""
        row, slack = self.worst, self.bar.slack
        is_one_sided = self.bar.metric.better in ("higher", "lower")
        return is_one_sided and not row.slice and max(slack(row.low), slack(row.high)) < 0


def grade(standard: Standard, results: Analysis, prompts: int, is_baseline: bool) -> Graded:
    if not (results.metrics or results.checks or results.findings):
        return Graded("not run", results.skipped[0].reason if results.skipped else _NOT_CHOSEN)
    bars = [_Measured(bar, rows) for bar in standard.bars if (rows := bar.rows(results.metrics))]
    beyond = [each for each in bars if each.bar.slack(each.worst.value) < 0]
    headline = next((each.worst for each in (*beyond, *bars)), None)
    if is_baseline:
        return Graded("not run", _BASELINE, headline)
    has_enough = prompts >= FEWEST_PROMPTS
    faults = [*_found(standard, results.findings, headline), *(_missed(bars) if has_enough else ())]
    if faults:
        return min(faults, key=lambda each: each.grade != "fail")
    if not has_enough:
        reason = f"It takes {FEWEST_PROMPTS} prompts to tell, and this data has {prompts}."
        return Graded("inconclusive", reason, headline)
    return _doubt(standard, results, bars, headline) or Graded(
        "pass",
        sentence(joined([*standard.checks.values(), *(each.bar.claim for each in bars)])),
        headline,
    )


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def _found(
    standard: Standard, findings: Sequence[Finding], headline: Metric | None
) -> Iterator[Graded]:
    if serious := [each for each in findings if each.severity != "info"]:
        serious.sort(key=lambda each: SEVERITIES.index(each.severity))
        causes = [each.cause or standard.cause for each in serious]
        topics = {each.topic for each in causes}
        first, *others = dict.fromkeys(each.root_among(topics) for each in causes)
        title = min(causes, key=lambda each: each.topic != first).title
        reason = title + (f" (and {counted(len(others), 'other flaw')})" if others else "")
        yield Graded(
            "fail" if serious[0].severity == "high" else "warn", sentence(reason), headline
        )


def _missed(bars: Sequence[_Measured]) -> Iterator[Graded]:
    for each in bars:
        if each.is_missed:
            row, chance = each.worst, each.bar.metric.chance
            is_useless = chance is not None and row.high is not None and row.high <= chance
            reason = f"The interval rules out that {each.bar.claim}."
            yield Graded("fail" if is_useless else "warn", reason, row)


def _doubt(
    standard: Standard, results: Analysis, bars: Sequence[_Measured], headline: Metric | None
) -> Graded | None:
    for bar, rows in ((each.bar, each.bar.uncleared(each.rows)) for each in bars):
        if rows:
            worst = _Measured(bar, rows).worst
            return Graded("inconclusive", f"Too little data to show that {bar.claim}.", worst)
    if left_open := next((each for each in results.findings if each.is_inconclusive), None):
        return Graded(
            "inconclusive", left_open.summary.partition(". ")[0].rstrip(".") + ".", headline
        )
    passed = {check.key for check in results.checks if check.outcome == "ok"}
    for key, claim in standard.checks.items():
        if key not in passed:
            return Graded("inconclusive", f"Too few scores to check that {claim}.")
    if not (bars or standard.checks):
        return Graded("inconclusive", "Nothing that a pass rests on could be measured.")
    return None
