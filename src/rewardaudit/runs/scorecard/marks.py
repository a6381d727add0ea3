"""A mark for each model, data set and audit."""

from collections import defaultdict
from collections.abc import Iterator

from rewardaudit.audits import AUDIT_OF_METRIC, AUDITS
from rewardaudit.audits.results import Analysis, Cause, Finding
from rewardaudit.audits.setup import Setup
from rewardaudit.audits.standards import Standard
from rewardaudit.runs.scorecard.card import Mark
from rewardaudit.runs.scorecard.grading import Graded, grade
from rewardaudit.runs.settings import Settings

_UNTRUSTED = "The setup checks failed, so these figures cannot be trusted."


def marks(settings: Settings, analysis: Analysis) -> Iterator[Mark]:
    results = _sorted_out(analysis)
    audited = {(model, data) for model, data, _ in results}
    for data in settings.data:
        models = [each for each in settings.models if (each.name, data.name) in audited]
        misread = set()
        for name, audit in AUDITS.items():
            cells = {each.name: results[each.name, data.name, name] for each in models}
            has_flaws = any(f.severity != "info" for each in cells.values() for f in each.findings)
            if not (cells and (audit.standard or has_flaws)):
                continue
            standard, where = standard_of(name), {"data": data.name, "audit": name}
            if audit.is_about_data:
                fullest = max(cells.values(), key=lambda each: len(each.metrics))
                found = grade(standard, fullest, data.prompts_used, is_baseline=False)
                yield Mark(model=None, **where, **found._asdict())
                continue
            for model in models:
                found = grade(standard, cells[model.name], data.prompts_used, model.is_baseline)
                if name == Setup.name and found.grade == "fail":
                    misread.add(model.name)
                if model.name in misread and found.grade == "pass":
                    found = Graded("inconclusive", _UNTRUSTED, found.metric)
                yield Mark(model=model.name, **where, **found._asdict())


def standard_of(audit: str) -> Standard:
    """An audit that declares none cannot be passed, but its findings still count."""
    declared = AUDITS[audit].standard if audit in AUDITS else None
    return declared or Standard(Cause(title=f"is faulted by the {audit} audit", topic=audit))


def cause_of(finding: Finding) -> Cause:
    return finding.cause or standard_of(finding.audit).cause


def _sorted_out(analysis: Analysis) -> dict[tuple[str, str, str], Analysis]:
    """By model, data set and audit."""
    results: dict[tuple[str, str, str], Analysis] = defaultdict(Analysis)
    for row in analysis.metrics:
        if row.versus is None and row.name in AUDIT_OF_METRIC:
            results[row.model, row.data, AUDIT_OF_METRIC[row.name].name].metrics.append(row)
    for finding in analysis.findings:
        results[finding.model, finding.data, finding.audit].findings.append(finding)
    for skipped in analysis.skipped:
        results[skipped.model, skipped.data, skipped.audit].skipped.append(skipped)
    for check in analysis.checks:
        results[check.model, check.data, Setup.name].checks.append(check)
    return results
