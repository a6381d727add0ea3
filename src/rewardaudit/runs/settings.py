"""What was run, and how: the `settings` field of `result.json`."""

from typing import Any

from pydantic import BaseModel, Field

from rewardaudit.models.examination import Reading
from rewardaudit.work import Work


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
