"""Spearman's correlation, with an interval that treats whole groups as the evidence."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from rewardaudit.stats.arrays import Floats, Ints, effective_count
from rewardaudit.stats.intervals import Difference, student_bounds
from rewardaudit.stats.pulls import Pulled


class Ranks:
    """Mid-ranks, as shares centred on zero."""

    def __init__(self, values: Floats) -> None:
        self._levels, distinct = pd.factorize(values, sort=True)
        self.varies = len(distinct) > 1
        shares = np.bincount(self._levels) / len(values)
        centred = shares.cumsum() - shares / 2 - 0.5
        self.centred: Floats = centred[self._levels]
        self.variance = float(shares @ centred**2)
        self.on_variance = self.centred**2 + 2 * self.above(self.centred)
        """Each row's influence on `variance`, up to a constant."""

    def above(self, amounts: Floats) -> Floats:
        """For each row, the mean of `amounts` with only higher rows counting, and ties for half."""
        totals = np.bincount(self._levels, amounts) / len(amounts)
        return np.asarray((totals.sum() - totals.cumsum() + totals / 2)[self._levels])


def spearman(x: Ranks, y: Ranks, groups: Ints) -> Pulled:
    """Both must vary. `groups` are small non-negative numbers."""
    products, scale = x.centred * y.centred, math.sqrt(x.variance * y.variance)
    value = float(np.clip(products.mean() / scale, -1, 1))
    # A row counts by its own ranks, and by raising the ranks of those above it.
    influence = (products + x.above(y.centred) + y.above(x.centred)) / scale
    influence -= value / 2 * (x.on_variance / x.variance + y.on_variance / y.variance)
    sizes = np.bincount(groups).astype(float)
    pulls = np.bincount(groups, influence - influence.mean()) / np.maximum(len(groups) - sizes, 1)
    degrees = max(effective_count(sizes) - 1, 1.0)
    return Pulled(value, pulls, degrees, len(groups), int(np.count_nonzero(sizes)))


def correlation_interval(found: Pulled) -> Difference:
    """On Fisher's scale, so that it stays between -1 and 1."""
    plain = found.estimate()
    room = 1 - found.value**2
    if room < 1e-12 or found.error == 0:
        return replace(plain, low=found.value, high=found.value)
    low, high, p = student_bounds(math.atanh(found.value), found.error / room, found.degrees)
    return replace(plain, low=math.tanh(low), high=math.tanh(high), p=p)
