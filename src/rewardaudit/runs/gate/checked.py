"""The rows of `requirements` in `result.json`."""

from pydantic import BaseModel, Field

from rewardaudit.audits.results import Metric


class CheckedRequirement(BaseModel):
    """How one model fared against one requirement, on one data set."""

    requirement: str
    """As it was typed, or "no significant regression from RUN"."""
    model: str
    data: str
    passed: bool
    reason: str
    """What was found, in plain sentences that name neither the model nor the data."""
    metrics: list[Metric] = Field(default_factory=list)
    """The row that was tested; for a baseline, the paired differences that are regressions."""
