"""The contents of `result.json`. A report is a function of this alone."""

from dataclasses import fields, replace

from pydantic import BaseModel, Field

from rewardaudit.audits.correction import corrected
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
from rewardaudit.runs.gate.checked import CheckedRequirement
from rewardaudit.runs.hardening import Verdict
from rewardaudit.runs.scorecard import Scorecard, scorecard_of
from rewardaudit.runs.settings import DataSettings, ModelSettings, Settings
from rewardaudit.work import Work

__all__ = ["FORMAT", "DataSettings", "ModelSettings", "Record", "Settings"]

FORMAT = 1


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
    def of(
        cls, settings: Settings, analysis: Analysis, hardening: Verdict | None = None
    ) -> "Record":
        rankings, verdicts = rank(analysis.metrics)
        # Those of runs that are being merged give way to the ranking of all their models.
        findings = [each for each in analysis.findings if not is_from_ranking(each)] + verdicts
        findings = corrected(findings, analysis.metrics)
        findings.sort(key=lambda each: SEVERITIES.index(each.severity))
        return cls(
            settings=settings,
            scorecard=scorecard_of(settings, replace(analysis, findings=findings), hardening),
            metrics=analysis.metrics,
            findings=findings,
            skipped=analysis.skipped,
            work=sum((model.work for model in settings.models + settings.gold), Work()),
            galleries=analysis.galleries,
            checks=analysis.checks,
            plots=analysis.plots,
            remarks=analysis.remarks,
            rankings=rankings,
            hardening=hardening,
        )

    @property
    def analysis(self) -> Analysis:
        return Analysis(**{each.name: getattr(self, each.name) for each in fields(Analysis)})

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"
