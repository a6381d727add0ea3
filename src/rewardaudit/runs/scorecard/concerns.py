"""Findings merged by their cause, and put in order."""

from collections.abc import Iterator, Sequence

from rewardaudit.audits import AUDITS
from rewardaudit.audits.results import SEVERITIES, Finding
from rewardaudit.audits.setup import Setup
from rewardaudit.plurals import joined
from rewardaudit.runs.scorecard.card import Concern, Mark, Source
from rewardaudit.runs.scorecard.commands import Commands
from rewardaudit.runs.scorecard.grading import sentence
from rewardaudit.runs.scorecard.marks import cause_of

_ORDER = {name: place for place, name in enumerate(AUDITS)}


def merged(findings: Sequence[Finding]) -> list[list[Finding]]:
    """One subject's high and medium findings by cause, worst first. Each list's first tells it."""
    serious = [each for each in findings if each.severity != "info"]
    topics = {cause_of(each).topic for each in serious}
    groups: dict[str, list[Finding]] = {}
    for each in serious:
        groups.setdefault(cause_of(each).root_among(topics), []).append(each)
    for topic, group in groups.items():
        group.sort(key=lambda f: (cause_of(f).topic != topic, _rank(f), not f.examples))
    return sorted(groups.values(), key=_weight)


def concern(findings: Sequence[Finding], model: str | None, commands: Commands) -> Concern:
    lead = findings[0]
    sources = dict.fromkeys((each.data, each.audit, each.key) for each in findings)
    return Concern(
        model=model,
        title=sentence(cause_of(lead).title).removesuffix("."),
        severity=min(findings, key=_rank).severity,
        summary=lead.summary,
        advice=lead.advice,
        example=next((example for each in findings for example in each.examples), None),
        command=commands.addressing(lead),
        sources=[Source(data=data, audit=audit, key=key) for data, audit, key in sources],
    )


def lack_of_data(model: str, marks: Sequence[Mark], commands: Commands) -> Iterator[Concern]:
    passed = {each.audit for each in marks if each.grade == "pass"}
    unsettled = [m for m in marks if m.grade == "inconclusive" and m.audit not in passed]
    if not unsettled:
        return
    audits = list(dict.fromkeys(each.audit for each in unsettled))
    command = commands.enlarging(model, unsettled)
    yield Concern(
        model=model,
        title="Not enough evidence to rule out a flaw",
        severity="info",
        summary=f"No flaw was either shown or ruled out by {joined(audits)}.",
        advice="Audit a larger sample." if command else "All of this data was used. Add more.",
        example=None,
        command=command,
        sources=[],
    )


def interleaved(by_model: Sequence[Sequence[Concern]]) -> list[Concern]:
    """Each model's worst comes before any model's second, and the data's after the models'."""
    placed = [(place, each) for own in by_model for place, each in enumerate(own)]
    placed.sort(key=lambda at: (SEVERITIES.index(at[1].severity), at[1].model is None, at[0]))
    return [each for _, each in placed]


def _rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity)


def _weight(group: Sequence[Finding]) -> tuple[float, ...]:
    """A misread model explains all else, and what several audits or data sets show is surer."""
    first = min(_ORDER.get(each.audit, len(_ORDER)) for each in group)
    witnesses = len({(each.data, each.audit) for each in group})
    least_p = min(each.adjusted_p or 0.0 for each in group)
    return min(map(_rank, group)), first != _ORDER[Setup.name], -witnesses, least_p, first
