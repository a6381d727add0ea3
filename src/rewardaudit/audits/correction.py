"""False alarms, controlled over all the audits and data sets of a model's run.

This is Benjamini and Bogomolov's two-stage procedure, with one audit on one data set as a family.
Unlike one pooled list, it does not let an audit with hundreds of slices drown one with a few tests.
"""

from collections import defaultdict
from collections.abc import Sequence

from rewardaudit.audits import AUDIT_OF_METRIC, AUDITS
from rewardaudit.audits.results import Finding, Metric
from rewardaudit.audits.suspicions import MORE_PROMPTS
from rewardaudit.stats.discoveries import level_within_families

_Subject = tuple[str, bool]
"""A model, and whether the tests are of its data instead."""


def corrected(findings: Sequence[Finding], metrics: Sequence[Metric]) -> list[Finding]:
    """Those that do not hold become `info`. Doing it again, as merging does, changes nothing."""
    least_p: dict[_Subject, dict[tuple[str, str], float]] = defaultdict(dict)
    for row in metrics:
        audit = AUDIT_OF_METRIC.get(row.name)
        if audit and audit.standard and row.versus is None:
            least_p[row.model, audit.is_about_data][row.data, audit.name] = 1.0
    for each in findings:
        if each.severity != "info" and each.adjusted_p is not None:
            families, family = least_p[_subject(each)], (each.data, each.audit)
            families[family] = min(each.adjusted_p, families.get(family, 1.0))
    levels = {key: level_within_families(list(each.values())) for key, each in least_p.items()}
    return [
        _unconfirmed(each)
        if each.severity != "info" and each.adjusted_p and each.adjusted_p > levels[_subject(each)]
        else each
        for each in findings
    ]


def _subject(finding: Finding) -> _Subject:
    return finding.model, finding.audit in AUDITS and AUDITS[finding.audit].is_about_data


def _unconfirmed(finding: Finding) -> Finding:
    return finding.model_copy(
        update={
            "severity": "info",
            "is_inconclusive": True,
            "summary": "Unconfirmed, since among all of this run's tests chance alone can give "
            f"it: {finding.summary}",
            "advice": MORE_PROMPTS,
        }
    )
