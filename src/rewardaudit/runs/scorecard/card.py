"""What the first screen of a report says."""

from pydantic import BaseModel, Field

from rewardaudit.audits.results import Example, Finding, Grade, Metric, Severity


class Answer(BaseModel):
    """Should a team train against this model, and what will go wrong?"""

    model: str
    grade: Grade
    sentence: str


class Mark(BaseModel):
    """One audit's grade for one model on one data set."""

    model: str | None
    """None where the audit grades the data itself."""
    data: str
    audit: str
    grade: Grade
    reason: str
    metric: Metric | None = None
    """The figure that the grade rests on most."""

    @property
    def is_settled(self) -> bool:
        return self.grade in ("pass", "warn", "fail")


class Source(BaseModel):
    """Names one of a record's findings."""

    data: str
    audit: str
    key: str


class Concern(BaseModel):
    """High and medium findings with one cause, told by the worst of them."""

    model: str | None
    """None for a flaw of the data itself."""
    title: str
    severity: Severity
    summary: str
    advice: str
    example: Example | None
    command: str | None
    """For a POSIX shell, or Python where the model or the data was a Python object."""
    sources: list[Source]

    def merges(self, finding: Finding) -> bool:
        source = Source(data=finding.data, audit=finding.audit, key=finding.key)
        return self.model in (None, finding.model) and source in self.sources


class Scorecard(BaseModel):
    answers: list[Answer] = Field(default_factory=list)
    marks: list[Mark] = Field(default_factory=list)
    concerns: list[Concern] = Field(default_factory=list)
    """Worst first."""
