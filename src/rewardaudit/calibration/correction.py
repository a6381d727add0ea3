"""A correction: the amounts to subtract from a score."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from rewardaudit.stats.arrays import Floats


class Term(BaseModel):
    """The amount for one feature: a curve, level beyond its ends, plus a fixed rate."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    feature: str
    x: list[FiniteFloat] = Field(min_length=1)
    y: list[FiniteFloat]
    rate: FiniteFloat = 0.0
    """For each unit of the feature."""
    prompt_rate: FiniteFloat = 0.0
    """For each character of the prompt."""

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        if len(self.x) != len(self.y) or any(a >= b for a, b in pairwise(self.x)):
            raise ValueError("x must rise, and have as many values as y")
        return self

    def amounts(self, values: Floats, prompt_lengths: Floats | float) -> Floats:
        curve = np.interp(values, self.x, self.y)
        return np.asarray(curve + self.rate * values + self.prompt_rate * prompt_lengths)


def total(terms: Sequence[Term], features: Mapping[str, Floats], prompt_lengths: Floats) -> Floats:
    """What to subtract from each score. NaN where a feature is unknown."""
    amounts = (term.amounts(features[term.feature], prompt_lengths) for term in terms)
    return sum(amounts, np.zeros(len(prompt_lengths)))
