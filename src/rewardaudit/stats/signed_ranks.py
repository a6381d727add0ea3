"""The Wilcoxon signed-rank test of paired differences, and its effect size."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.bootstrap import resampled_weights
from rewardaudit.stats.intervals import Difference

_DECIMALS = 12
"""Rounding error must neither pass for a difference nor break a tie."""


def signed_rank_test(differences: Floats, seed: int) -> Difference | None:
    """The effect size |z| / sqrt(N), with a bootstrap interval and the two-sided p-value.

    Zeros are dropped, which leaves N. z is the normal approximation, corrected for ties and not
    for continuity. None if every difference is zero.
    """
    kept = np.sort(differences.round(_DECIMALS))
    kept = kept[kept != 0]
    if not (size := len(kept)):
        return None
    kept = kept[np.argsort(np.abs(kept), kind="stable")]
    starts = np.unique(np.abs(kept), return_index=True)[1]
    weights = _weights(size, seed)
    tied = np.add.reduceat(weights, starts, axis=1)
    net = np.add.reduceat(weights * np.sign(kept), starts, axis=1)
    ranks = tied.cumsum(1) - (tied - 1) / 2
    z = (net * ranks).sum(1) / np.sqrt((tied * ranks**2).sum(1))
    # Resampled with their signs, so that the interval reaches zero if the direction is in doubt.
    sizes = z * (-1 if z[0] < 0 else 1) / np.sqrt(size)
    low, high = np.quantile(sizes[1:], [0.025, 0.975])
    value, p = abs(float(sizes[0])), float(2 * ndtr(-abs(z[0])))
    return Difference(value, min(max(low, 0.0), value), max(high, -low, value), size, size, p)


@lru_cache(maxsize=8)
def _weights(size: int, seed: int) -> Floats:
    """A row for the data, and then one for each resample."""
    return np.array([np.ones(size), *resampled_weights(np.arange(size), seed)])
