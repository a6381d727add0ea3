"""95% intervals that treat the prompt, not the pair, as the unit of evidence.

Each function takes parallel arrays with a row per item: a count of successes, a count of trials,
and the item's group. Variances come from resampling whole groups with the jackknife, which is
exact, needs no seed and is linear in the data.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from rewardaudit.stats.arrays import Floats, effective_count

_UPPER_QUANTILE = 0.975
_DECIMALS = 12
"""Rounding error must not pass for variation."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int
    groups: int


@dataclass(frozen=True)
class Share(Estimate):
    effective_n: float
    """How many independent trials would be as informative."""
    degrees: float

    def p_against(self, null: float) -> float:
        """Two-sided p-value for "the true share is `null`"; it agrees with the interval."""
        error = math.sqrt(null * (1 - null) / self.effective_n)
        return _two_sided_p((self.value - null) / error, self.degrees)

    def p_against_share(self, other: "Share") -> float:
        """Two-sided p-value for "two samples of prompts have the same true share"."""
        ours, theirs = self.effective_n, other.effective_n
        pooled = (self.value * ours + other.value * theirs) / (ours + theirs)
        error = math.sqrt(pooled * (1 - pooled) * (1 / ours + 1 / theirs))
        if error == 0:
            return 1.0
        return _two_sided_p((self.value - other.value) / error, min(self.degrees, other.degrees))


@dataclass(frozen=True)
class Difference(Estimate):
    p: float
    """Two-sided p-value for "no difference"; it agrees with the interval."""


def share(successes: ArrayLike, trials: ArrayLike, groups: ArrayLike) -> Share | None:
    """Successes over trials, with Wilson's interval at the effective sample size.

    None if there are no trials.
    """
    hits, sizes = _by_group(successes, trials, groups)
    return _wilson(hits, sizes, float(sizes.sum())) if len(sizes) else None


def mean_share(values: ArrayLike, groups: ArrayLike) -> Share | None:
    """A mean between 0 and 1, of values that can each tell more than one trial does."""
    totals, sizes = _by_group(values, np.ones(np.shape(values)), groups)
    return _wilson(totals.round(_DECIMALS), sizes, math.inf) if len(sizes) else None


def _wilson(hits: Floats, sizes: Floats, most_trials: float) -> Share:
    n = sizes.sum()
    value = float(np.clip(hits.sum() / n, 0, 1))
    variance = _jackknife_variance(hits, sizes)
    # With no variation to measure, assume the worst: that a group is a single observation.
    effective_n = effective_count(sizes)
    if variance > 0 and 0 < value < 1:
        effective_n = min(most_trials, value * (1 - value) / variance)
    degrees = _degrees(sizes)
    low, high = wilson_bounds(value, effective_n, degrees)
    return Share(value, low, high, round(n), len(sizes), effective_n, degrees)


def wilson_bounds(value: float, effective_n: float, degrees: float) -> tuple[float, float]:
    spread = _quantile(degrees) ** 2 / effective_n
    centre = (value + spread / 2) / (1 + spread)
    half = math.sqrt(spread * (value * (1 - value) + spread / 4)) / (1 + spread)
    return 0.0 if value == 0 else centre - half, 1.0 if value == 1 else centre + half


def student_bounds(value: float, error: float, degrees: float) -> tuple[float, float, float]:
    """Both bounds, and the p-value against zero."""
    half = _quantile(degrees) * error
    return value - half, value + half, _two_sided_p(value / error, degrees)


def paired_difference(
    first: ArrayLike, second: ArrayLike, trials: ArrayLike, groups: ArrayLike
) -> Difference | None:
    """The first share minus the second, on the same trials. None if there are no trials."""
    gaps, sizes = _by_group(np.subtract(first, second), trials, groups)
    if not len(sizes):
        return None
    found = _student(gaps, sizes)
    return replace(found, low=max(-1.0, found.low), high=min(1.0, found.high))


def mean(values: ArrayLike, groups: ArrayLike) -> Difference | None:
    """The mean of unbounded values whose scale is about 1, tested against zero."""
    totals, sizes = _by_group(values, np.ones(np.shape(values)), groups)
    return _student(totals.round(_DECIMALS), sizes) if len(sizes) else None


def _student(gaps: Floats, sizes: Floats) -> Difference:
    value = float(gaps.sum() / sizes.sum())
    # Differences are skewed: a few groups hold most of them, and a sample tends to miss some. So
    # allow for one more group as extreme as any seen, or for a whole group if none stands out.
    extreme = np.abs(gaps - value * sizes).max() / sizes.sum()
    if np.ptp(gaps / sizes) == 0:
        extreme = 1.5 / effective_count(sizes)
    error = math.sqrt(_jackknife_variance(gaps, sizes) + extreme**2)
    low, high, p = student_bounds(value, error, _degrees(sizes))
    return Difference(value, low, high, round(sizes.sum()), len(sizes), p)


def _by_group(counts: ArrayLike, trials: ArrayLike, groups: ArrayLike) -> tuple[Floats, Floats]:
    codes = np.unique(groups, return_inverse=True)[1]
    totals = np.bincount(codes, np.asarray(counts, float)).astype(float)
    sizes = np.bincount(codes, np.asarray(trials, float)).astype(float)
    return totals[sizes > 0], sizes[sizes > 0]


def _jackknife_variance(totals: Floats, sizes: Floats) -> float:
    if np.ptp(totals / sizes) == 0:
        return 0.0
    without_each = (totals.sum() - totals) / (sizes.sum() - sizes)
    return float((len(sizes) - 1) * without_each.var())


def _degrees(sizes: Floats) -> float:
    return max(effective_count(sizes) - 1, 1.0)


def _quantile(degrees: float) -> float:
    return float(stdtrit(degrees, _UPPER_QUANTILE))


def _two_sided_p(statistic: float, degrees: float) -> float:
    return float(2 * stdtr(degrees, -abs(statistic)))
