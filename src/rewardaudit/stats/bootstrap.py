"""95% intervals for statistics that are not shares, by resampling whole groups.

A resample is a weight for each row: how many times the row's group was drawn. NaN stands for a
statistic that is undefined.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.intervals import Difference, Estimate

RESAMPLES = 1000


def resampled_weights(groups: ArrayLike, seed: int, count: int = RESAMPLES) -> Iterator[Floats]:
    """A weight for each row, `count` times. The order of the rows does not matter."""
    distinct, codes = np.unique(groups, return_inverse=True)
    rng, size = np.random.default_rng(seed), len(distinct)
    for _ in range(count):
        yield np.bincount(rng.integers(size, size=size), minlength=size).astype(float)[codes]


def percentile_interval(value: float, resampled: ArrayLike, n: int, groups: int) -> Estimate | None:
    """It is widened to hold `value`. None if that, or every resample, is undefined."""
    known = _defined(resampled)
    if not np.isfinite(value) or not len(known):
        return None
    low, high = np.quantile(known, [0.025, 0.975])
    return Estimate(float(value), float(min(low, value)), float(max(high, value)), n, groups)


def percentile_difference(
    value: float, resampled: ArrayLike, n: int, groups: int
) -> Difference | None:
    """For a difference whose two sides were computed on the same resamples."""
    estimate = percentile_interval(value, resampled, n, groups)
    if estimate is None:
        return None
    known = _defined(resampled)
    beyond_zero = min((known <= 0).sum(), (known >= 0).sum())
    return Difference(**vars(estimate), p=min(1.0, float(2 * (beyond_zero + 1) / (len(known) + 1))))


def _defined(resampled: ArrayLike) -> Floats:
    values = np.asarray(resampled, float)
    return np.compress(np.isfinite(values), values)
