"""What a dry run finds."""

import math
from collections.abc import Iterable
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from rewardaudit.costs import Cost

Tally = NDArray[np.float64]
"""The number of sequences, and then the sum of each field of their costs."""


def tally(costs: Iterable[Cost]) -> Tally:
    rows = [(1, *each) for each in costs]
    total: Tally = np.array(rows, dtype=float).reshape(-1, 1 + len(Cost._fields)).sum(0)
    return total


class Amounts(BaseModel):
    """Named as in a run's `work`."""

    sequences: int
    cached: int
    tokens_given: int
    tokens_computed: int
    requests: int
    seconds: float | None
    """None if it cannot be told, and then a note says why."""

    @classmethod
    def of(cls, amounts: Tally, **labels: object) -> Self:
        *counts, seconds = amounts.tolist()
        values = [*map(round, counts), None if math.isnan(seconds) else seconds]
        return cls.model_validate(dict(zip(Amounts.model_fields, values, strict=True)) | labels)


class Row(Amounts):
    model: str
    part: str
    """An audit's name, or "originals", "probes", "standardising" or "rewriting"."""
    kind: Literal["planned", "at most"]
    """The second is for work that depends on scores or replies."""


class Costing(BaseModel):
    rows: list[Row]
    total: Amounts
    """Of the planned rows."""
    at_most: Amounts
    """Of all the rows."""
    notes: list[str]
