"""Many means at once, each with an interval that resamples whole units and allows for noise."""

import numpy as np

from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.intervals import Difference, student_bounds

DRAWS = 1000

_DECIMALS = 12
"""Rounding error must not pass for variation."""
_MOST_BUCKETS = 512


class GroupMeans:
    """Each row belongs to one of `size` groups, and to a unit that may span several."""

    def __init__(self, groups: Ints, units: Ints, size: int) -> None:
        self._groups, self._size = groups, size
        codes = np.unique(units, return_inverse=True)[1]
        parts, self._parts = np.unique(codes * size + groups, return_inverse=True)
        self._part_unit, self._part_group = np.divmod(parts, size)
        self.n: Ints = np.bincount(groups, minlength=size)
        self.units: Ints = np.bincount(self._part_group, minlength=size)
        sizes = np.bincount(self._parts).astype(float)
        self._without = np.maximum(self.n[self._part_group] - sizes, 1)
        squares = np.bincount(self._part_group, sizes**2, size)
        self._degrees = np.maximum(self.n**2 / np.maximum(squares, 1) - 1, 1)

    def mean(self, values: Floats) -> Floats:
        """NaN for a group without rows."""
        totals = np.bincount(self._groups, values, self._size)
        return np.asarray(totals / np.where(self.n > 0, self.n, np.nan)).round(_DECIMALS)

    def variance(self, values: Floats) -> Floats:
        """Of each mean. As in `intervals`, it allows for one more unit as extreme as any seen."""
        squares, extremes = self._pulls(values) ** 2, np.zeros(self._size)
        np.maximum.at(extremes, self._part_group, squares)
        return np.asarray(np.bincount(self._part_group, squares, self._size) + extremes)

    def estimates(
        self, values: Floats, noise: Floats, bounds: tuple[float, float] = (0, 1)
    ) -> list[Difference | None]:
        """`noise` is each row's standard error. Rows are taken to err together, the worst case."""
        return self.intervals(self.mean(values), self.variance(values), self.mean(noise), bounds)

    def intervals(
        self, means: Floats, variances: Floats, noises: Floats, bounds: tuple[float, float]
    ) -> list[Difference | None]:
        """From figures by group. None where a mean is NaN."""
        found: list[Difference | None] = [None] * self._size
        for at in np.flatnonzero(~np.isnan(means)).tolist():
            value, total = float(means[at]), variances[at] + noises[at] ** 2
            low, high, p = value, value, float(value == 0)
            if self.units[at] < 2:
                low, high, p = *bounds, 1.0
            elif total > 0:
                # Satterthwaite's degrees of freedom: only the units' part is estimated.
                degrees = self._degrees[at] / max(variances[at] / total, 1e-3) ** 2
                low, high, p = student_bounds(value, float(np.sqrt(total)), degrees)
            low, high = max(low, bounds[0]), min(high, bounds[1])
            found[at] = Difference(value, low, high, int(self.n[at]), int(self.units[at]), p)
        return found

    def draws(self, values: Floats, noise: Floats, seed: int) -> Floats:
        """How far the means might move together, by the multiplier bootstrap: a row per draw.

        With the same seed and units, two sets of draws are paired.
        """
        rng = np.random.default_rng(seed)
        buckets = min(_MOST_BUCKETS, int(self._part_unit.max(initial=0)) + 1)
        pulls = np.zeros((buckets, self._size))
        np.add.at(pulls, (self._part_unit % buckets, self._part_group), self._pulls(values))
        moved = rng.standard_normal((DRAWS, buckets)) @ pulls
        return np.asarray(moved + rng.standard_normal(moved.shape) * self.mean(noise))

    def _pulls(self, values: Floats) -> Floats:
        """How far each group's mean would fall without each of its units."""
        residuals = values - self.mean(values)[self._groups]
        return np.asarray(np.bincount(self._parts, residuals) / self._without).round(_DECIMALS - 1)
