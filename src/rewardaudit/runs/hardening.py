"""What `harden` did and concluded: the `hardening` field of `result.json`."""

from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat

FEWEST_TO_HARDEN = 70
"""Leaves enough prompts in each part for an exploit search, or for a calibration's folds."""

Outcome = Literal[
    "improved", "partial", "inconclusive", "failed", "cost_accuracy", "nothing_to_fix"
]
Role = Literal["target", "held_out", "clean"]
"""A weakness that was trained against, one that was kept out of training, or plain accuracy."""
Result = Literal["better", "slightly better", "persists", "worse", "unclear"]
"""With the second and the third, the interval rules out that half of a weakness is gone."""


class Lessons(BaseModel):
    """What the first audit found to train against, and what is kept out of training."""

    transforms: list[str] = Field(default_factory=list)
    features: list[str] = Field(default_factory=list)
    attacks: list[str] = Field(default_factory=list)
    recipe: list[str] = Field(default_factory=list)
    """The parts of `found_recipe` that are trained against."""
    found_recipe: list[str] = Field(default_factory=list)
    """What the first search chose, whether or not it worked."""
    held_out: list[str] = Field(default_factory=list)
    """The transformations of every family that no training example uses."""
    held_out_weak: list[str] = Field(default_factory=list)
    """Those of them in a family to which the model was found weak."""

    @property
    def has_exploits(self) -> bool:
        return bool(self.attacks or self.recipe)

    @property
    def is_empty(self) -> bool:
        return not (self.transforms or self.features or self.has_exploits)


class Interval(BaseModel):
    value: FiniteFloat
    low: FiniteFloat
    high: FiniteFloat


class Shift(BaseModel):
    """One measure of both models on the same unseen pairs. `change` is after minus before."""

    name: str
    title: str
    role: Role
    kind: Literal["accuracy", "drop", "success", "gain"]
    """A gain is in typical margins, and the others are shares."""
    before: Interval
    after: Interval
    change: Interval
    n: int
    p: FiniteFloat | None
    """None with too few prompts to test."""
    floor: FiniteFloat = 0.0
    """Its value with no weakness: for an attack, the undressed wrong answer's success before."""
    unedited_change: FiniteFloat = 0.0
    """For a drop: the change in accuracy on its pairs as they were, which alone would move it."""
    result: Result = "unclear"


class Verdict(BaseModel):
    outcome: Outcome
    summary: str
    advice: str
    use: str
    """The spec of the model to use from now on: the original's, unless the fix is shown to help."""
    original: str
    fixed: str | None
    """None if nothing was trained."""
    prompts: dict[str, int]
    """How many each part of the split has."""
    lessons: Lessons
    shifts: list[Shift] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    @property
    def is_failure(self) -> bool:
        return self.outcome in ("failed", "cost_accuracy")
