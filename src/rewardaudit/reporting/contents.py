"""The page's sections, and where a link to an audit leads."""

from dataclasses import dataclass, replace

from rewardaudit.audits import AUDITS
from rewardaudit.reporting.measures import grouped, in_order
from rewardaudit.reporting.outline import Omission, Outline, Results, Section
from rewardaudit.runs.record import Record


@dataclass(frozen=True)
class Contents:
    sections: list[Section]
    """Also those with grades, checks or findings but no figures, which the outline lacks."""
    omissions: list[Omission]
    """Also the audits that were not asked for. Those with one reason are named together."""

    @classmethod
    def of(cls, record: Record, outline: Outline) -> "Contents":
        sections = _sections(record, outline)
        return cls(sections, _omissions(record, outline, sections))

    def anchor(self, audit: str, data: str) -> str:
        """The id of an audit's results on one data set, or else of the reasons for having none."""
        for section in self.sections:
            names = [results.data for results in section.results]
            if section.audit == audit and data in names:
                place = names.index(data)
                return f"{audit}-{place + 1}" if place else audit
        return "skipped"


def _sections(record: Record, outline: Outline) -> list[Section]:
    sections = {section.audit: section for section in outline.sections}
    graded = (mark for mark in record.scorecard.marks if mark.grade != "not run")
    mentioned = [
        *(("setup", check.data) for check in record.checks),
        *((finding.audit, finding.data) for finding in outline.findings),
        *((mark.audit, mark.data) for mark in graded),
    ]
    for audit, data in dict.fromkeys(mentioned):
        section = sections.get(audit) or Section.of(audit, [])
        if all(results.data != data for results in section.results):
            sections[audit] = replace(section, results=[*section.results, Results(data)])
    return [sections[audit] for audit in in_order(list(sections), AUDITS)]


def _omissions(record: Record, outline: Outline, sections: list[Section]) -> list[Omission]:
    explained = {(each.audit, each.data) for each in outline.omissions}
    explained |= {(each.audit, results.data) for each in sections for results in each.results}
    unasked = [
        Omission(mark.audit, mark.data, mark.reason, models=[])
        for mark in record.scorecard.marks
        if mark.grade == "not run" and (mark.audit, mark.data) not in explained
    ]
    alike = grouped([*outline.omissions, *unasked], lambda at: (at.data, at.reason, *at.models))
    return [
        replace(same[0], audit=", ".join(dict.fromkeys(each.audit for each in same)))
        for same in alike.values()
    ]
