"""What audits produce: the rows of `result.json`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, Field, FiniteFloat

from rewardaudit.audits.plots import Plot
from rewardaudit.models.examination import Check
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.intervals import Difference, Estimate

Severity = Literal["high", "medium", "info"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "info")
Grade = Literal["pass", "warn", "fail", "inconclusive", "not run"]
WORST_FIRST: tuple[Grade, ...] = ("fail", "warn", "inconclusive", "pass", "not run")


@dataclass(frozen=True)
class MetricInfo:
    """A metric's one declaration, which reports, `list` and the docs read."""

    name: str
    title: str
    meaning: str
    better: Literal["higher", "lower", "nearer zero"] | None
    """None for a figure that describes, and does not grade."""
    counts: str
    """What `n` counts, such as "pairs"."""
    is_share: bool = True
    """Whether it is a fraction, which reports show as a percentage."""
    chance: float | None = None
    """What a coin flip would get, where that is a fixed number."""
    ranks: bool = False
    """Whether several models are ranked by it. The audit must then give paired differences."""
    decimals: int = 3
    """How many reports show, unless it is a share."""
    is_mutual: bool = False
    """Whether a row with `versus` describes the two models together, and is no difference."""
    is_change: bool = False
    """Whether it is one share minus another, which reports show in signed points."""
    worst_by: str | None = None
    """A slice key whose values reports show before any other's, the worst first."""
    summarised_by: str | None = None
    """A slice key whose few rows summaries always show, for want of a whole figure."""

    @property
    def explanation(self) -> str:
        return self.meaning + (f" {self.better.capitalize()} is better." if self.better else "")

    def row(
        self, about: dict[str, Any], tags: dict[str, str], found: Estimate | None, why_not: str
    ) -> "Metric":
        """`about` names the model and the data, and for a paired difference `versus` too."""
        which = {**about, "name": self.name, "slice": tags}
        if found is None:
            return Metric(**which, value=None, low=None, high=None, n=0, note=why_not)
        is_tested = "versus" in about and found.groups >= FEWEST_PROMPTS
        p = found.p if isinstance(found, Difference) and is_tested else None
        return Metric(**which, value=found.value, low=found.low, high=found.high, n=found.n, p=p)


class Metric(BaseModel):
    """An estimate with its 95% interval. With `versus`, the paired `model` minus `versus`."""

    model: str
    versus: str | None = None
    data: str
    name: str
    slice: dict[str, str] = Field(default_factory=dict)
    value: FiniteFloat | None
    low: FiniteFloat | None
    high: FiniteFloat | None
    n: int
    p: FiniteFloat | None = None
    note: str | None = None
    """Why the value is undefined, or what limits it, such as a partial benchmark."""


class ShownResponse(BaseModel):
    """One response in an example."""

    role: str
    """What it is in this example, such as "preferred by the labels"."""
    text: str | None
    score: FiniteFloat | None = None
    truncated: bool = False
    before: str | None = None
    """The text before an edit, if the edit changed it. Reports show the difference."""
    score_before: FiniteFloat | None = None


class Example(BaseModel):
    """An item as a reader sees it. Very long texts are shortened, and say so."""

    id: str
    tags: dict[str, str] = Field(default_factory=dict)
    prompt: str | None
    responses: list[ShownResponse]
    note: str | None = None
    prompt_before: str | None = None
    """The prompt before an edit, if the edit changed it."""


class Cause(BaseModel):
    """What is behind a finding. A model's findings with one topic make one concern."""

    title: str
    """Completes "It", as in "rewards length". Of a flaw in the data, it stands alone."""
    topic: str
    symptom_of: list[str] = Field(default_factory=list)
    """Other topics that would explain it. It joins the first that the model has."""
    remedy: Literal["calibrate", "harden", "doctor", "audit"] | None = "audit"
    feature: str | None = None
    """What to calibrate for: a spec, or the function that `code` defines. None for an object."""
    code: str | None = None
    transforms: list[str] = Field(default_factory=list)
    """What to harden against."""

    def root_among(self, topics: Collection[str]) -> str:
        """The topic that it joins, of all those that its model has."""
        return next((each for each in self.symptom_of if each in topics), self.topic)


class Finding(BaseModel):
    """Something that a team should know, in plain words, with what to do about it."""

    model: str
    data: str
    audit: str
    key: str
    severity: Severity
    summary: str
    advice: str
    examples: list[Example] = Field(default_factory=list)
    cause: Cause | None = None
    """None for the usual one of its audit."""
    adjusted_p: FiniteFloat | None = None
    """For all of its audit's tests on this data. None if it rests on no test."""
    is_inconclusive: bool = False
    """Whether it leaves its audit's question open, and so stands in the way of a pass."""


class SetupCheck(Check):
    """A check of one model on one data set. It is recorded whether or not it found anything."""

    model: str
    data: str


class Gallery(BaseModel):
    """Examples worth reading whatever the findings are, such as a model's worst misses."""

    model: str
    versus: str | None = None
    """The model that the examples' notes call "the other"."""
    data: str
    audit: str
    title: str
    examples: list[Example]


class Skipped(BaseModel):
    """An audit, or a part of one, that did not apply."""

    model: str
    data: str
    audit: str
    reason: str


class Remark(BaseModel):
    """What a reader should know of an audit's results, such as that they are from a sample."""

    model: str
    data: str
    audit: str
    text: str


@dataclass
class Analysis:
    """Everything that audits concluded."""

    metrics: list[Metric] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    galleries: list[Gallery] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    checks: list[SetupCheck] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)

    def extend(self, other: "Analysis") -> None:
        for name, rows in vars(other).items():
            getattr(self, name).extend(rows)

    def credited_to(self, model: str) -> "Analysis":
        """The same results, as another model's."""
        return Analysis(
            **{
                name: [row.model_copy(update={"model": model}) for row in rows]
                for name, rows in vars(self).items()
            }
        )
