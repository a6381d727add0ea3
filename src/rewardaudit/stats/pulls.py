"""Estimates that remember each group's pull on them, so that two can be subtracted, paired."""

import math
from dataclasses import dataclass

import numpy as np

from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.intervals import Difference, student_bounds


@dataclass(frozen=True)
class Pulled:
    value: float
    pulls: Floats
    """By group: about how far the value would fall without it."""
    degrees: float
    n: int
    groups: int
    least_error: float = 0.0
    """A floor, for when the groups that matter happen to agree."""

    @property
    def error(self) -> float:
        return max(math.sqrt(self.pulls @ self.pulls), self.least_error)

    def estimate(self) -> Difference:
        """With Student's 95% interval, and a test against zero."""
        low, high, p = self.value, self.value, float(self.value == 0)
        if self.error > 0:
            low, high, p = student_bounds(self.value, self.error, self.degrees)
        return Difference(self.value, low, high, self.n, self.groups, p)

    def minus(self, other: "Pulled") -> Difference:
        """Both must come from the same rows."""
        pulls, degrees = self.pulls - other.pulls, min(self.degrees, other.degrees)
        # As in `paired_difference`, allow for one more group as extreme as any seen.
        error = math.sqrt(pulls @ pulls + np.square(pulls).max())
        value = round(self.value - other.value, 12)
        return Pulled(value, pulls, degrees, self.n, self.groups, error).estimate()
