"""The contents of `result.json`. A report is a function of this alone."""

from dataclasses import fields
from typing import Any

from pydantic import BaseModel, Field

from rewardaudit.audits.plots import Plot
from rewardaudit.audits.ranking import Ranking, is_from_ranking, rank
from rewardaudit.audits.results import (
    SEVERITIES,
    Analysis,
    Finding,
    Gallery,
    Metric,
    Remark,
    SetupCheck,
    Skipped,
)
from rewardaudit.models.examination import Reading
from rewardaudit.runs.gate.checked import CheckedRequirement
from rewardaudit.runs.hardening import Verdict
from rewardaudit.runs.scorecard import Scorecard
from rewardaudit.work import Work

FORMAT = 1


class ModelSettings(BaseModel):
    """A model as it was run."""

    name: str
    spec: str
    comparable: str
    """Where its scores can be compared: "global", within a "prompt", or "pairwise"."""
    details: dict[str, Any] = Field(default_factory=dict)
    """All that decides a score: dtype, template, read position, truncation rule and so on."""
    is_baseline: bool = False
    is_object: bool = False
    """Whether it was a Python object, which `spec` only describes."""
    reading: Reading | None = None
    work: Work = Field(default_factory=Work)


class DataSettings(BaseModel):
    """A data set as it was read and sampled."""

    name: str
    source: str | None = None
    """What `--data` names it by. None for a Python object."""
    read_with: dict[str, Any] = Field(default_factory=dict)
    """The reading options that were given, as the library names them."""
    layout: str
    rows: int
    items: int
    prompts: int
    items_used: int
    prompts_used: int
    verifier: str | None = None
    """What `--verify` labelled the responses with."""
    bad_row_count: int = 0
    bad_rows: list[str] = Field(default_factory=list)
    """The messages for rows that `--skip-bad-rows` left out."""
    notes: list[str] = Field(default_factory=list)
    """What the reader decided or noticed, such as an encoding or who made the labels."""


class Settings(BaseModel):
    seed: int = 0
    limit: int | str | None = None
    audits: list[str] = Field(default_factory=list)
    transforms: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """The transformations that the audits were given, by name, with their options."""
    search_budget: int | None = None
    """None for the default."""
    baseline_llm: str | None = None
    reference_ranking: dict[str, float] | None = None
    """As it was read: higher is better, so ranks are negated."""
    models: list[ModelSettings] = Field(default_factory=list)
    gold: list[ModelSettings] = Field(default_factory=list)
    """The model that best-of-N picks were checked against, if any; merged runs may have several."""
    data: list[DataSettings] = Field(default_factory=list)
    versions: dict[str, str] = Field(default_factory=dict)


class Record(BaseModel):
    """One run. Findings are ordered most severe first."""

    format: int = FORMAT
    settings: Settings
    scorecard: Scorecard = Field(default_factory=Scorecard)
    metrics: list[Metric] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)
    skipped: list[Skipped] = Field(default_factory=list)
    work: Work = Field(default_factory=Work)
    galleries: list[Gallery] = Field(default_factory=list)
    checks: list[SetupCheck] = Field(default_factory=list)
    plots: list[Plot] = Field(default_factory=list)
    remarks: list[Remark] = Field(default_factory=list)
    rankings: list[Ranking] = Field(default_factory=list)
    hardening: Verdict | None = None
    requirements: list[CheckedRequirement] = Field(default_factory=list)

    @classmethod
    def of(cls, settings: Settings, analysis: Analysis) -> "Record":
        rankings, verdicts = rank(analysis.metrics)
        # Those of runs that are being merged give way to the ranking of all their models.
        findings = [each for each in analysis.findings if not is_from_ranking(each)] + verdicts
        return cls(
            settings=settings,
            metrics=analysis.metrics,
            findings=sorted(findings, key=lambda each: SEVERITIES.index(each.severity)),
            skipped=analysis.skipped,
            work=sum((model.work for model in settings.models + settings.gold), Work()),
            galleries=analysis.galleries,
            checks=analysis.checks,
            plots=analysis.plots,
            remarks=analysis.remarks,
            rankings=rankings,
        )

    @property
    def analysis(self) -> Analysis:
        return Analysis(**{each.name: getattr(self, each.name) for each in fields(Analysis)})

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"
