"""What a model can show about how it is being read: the material for `doctor`."""

from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat

Outcome = Literal["ok", "note", "warn", "fail"]


class Check(BaseModel):
    """One question about the set-up. "note", "warn" and "fail" also become findings."""

    key: str
    outcome: Outcome
    summary: str
    """What was found, in a sentence that stands alone."""
    advice: str = ""
    values: dict[str, FiniteFloat] = Field(default_factory=dict)
    """The figures in the summary, for programs."""


class Reading(BaseModel):
    """One input exactly as the model is given it."""

    recipe: str | None = None
    reason: str | None = None
    """Why that recipe was chosen."""
    text: str
    token_ids: list[int] = Field(default_factory=list)
    tokens: list[str] = Field(default_factory=list)
    """Each of `token_ids`, decoded."""
    reads: list[int] = Field(default_factory=list)
    """The positions that the score is read from."""


class Examination(BaseModel):
    reading: Reading | None = None
    checks: list[Check] = Field(default_factory=list)
