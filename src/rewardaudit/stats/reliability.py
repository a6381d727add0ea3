"""Whether the sigmoid of a margin is the chance that the labels agree with it.

Margins are the better response's minus the worse one's, so the labels cannot be the outcome: they
would all be 1. The outcome is whether the margin's sign was right, and a tie is half right.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from rewardaudit.stats.arrays import Floats, Ints, effective_count, root_mean_square
from rewardaudit.stats.intervals import Estimate, Share, share, student_bounds
from rewardaudit.stats.pooling import Pools

FOLDS = 5

_MOST_BINS = 10
_PAIRS_PER_BIN = 50
_STEPS = 100


@dataclass(frozen=True)
class Reliability:
    error: Estimate
    """The mean gap between stated and observed chance, over the bins."""
    bins: list[tuple[float, Share]]
    """The stated chance, and how often the model was right."""


def temperature(margins: Floats, groups: Ints) -> Estimate | None:
    """The T at which sigmoid(margin / T) makes the labels likeliest. None if there is none."""
    unit = root_mean_square(margins) or 1.0
    margins = margins / unit
    slope = _logistic_slope(margins)
    if slope is None:
        return None
    missed = expit(-slope * margins)
    curvature = np.square(margins) @ (missed * (1 - missed))
    pulls = np.bincount(groups, margins * missed) / curvature
    sizes = np.bincount(groups).astype(float)
    error = math.sqrt(max(pulls @ pulls, 1 / curvature)) / slope
    # A slope near zero has an interval that is as good as endless.
    bounds = student_bounds(-math.log(slope), min(error, 10), max(effective_count(sizes) - 1, 1))
    low, high = (unit * math.exp(each) for each in bounds[:2])
    return Estimate(unit / slope, low, high, len(margins), int(np.count_nonzero(sizes)))


def held_out_logits(margins: Floats, groups: Ints, seed: int) -> Floats | None:
    """Each margin over a temperature that was fitted on the other folds of the groups."""
    folds = (np.random.default_rng(seed).permutation(groups.max() + 1) % FOLDS)[groups]
    margins = margins / (root_mean_square(margins) or 1.0)
    logits, slope = np.empty(len(margins)), None
    for fold in range(FOLDS):
        if (slope := _logistic_slope(margins[folds != fold], slope)) is None:
            return None
        logits[folds == fold] = margins[folds == fold] * slope
    return logits


def reliability(logits: Floats, groups: Ints, seed: int) -> Reliability:
    """Over bins of equal size, from the smallest margins to the largest."""
    sizes, right = np.abs(logits), (np.sign(logits) + 1) / 2
    stated = expit(sizes)
    count = min(_MOST_BINS, max(2, len(logits) // _PAIRS_PER_BIN))
    edges = np.unique(np.quantile(sizes, np.arange(1, count) / count))
    bins, pools = np.searchsorted(edges, sizes), Pools(groups, seed)
    gaps = pools.totals(right - stated, bins, count) / pools.totals(np.ones(len(bins)))
    errors = np.abs(gaps).sum(1)
    # Noise alone makes every gap positive, so the lower bound takes off all that noise could add.
    noise = np.quantile(np.abs(gaps[1:] - gaps[0]).sum(1), 0.975)
    low, high = max(0, errors[0] - noise), max(errors[0], np.quantile(errors[1:], 0.975))
    points = []
    for members in (np.flatnonzero(bins == each) for each in range(count)):
        if found := share(right[members], np.ones(len(members)), groups[members]):
            points.append((float(stated[members].mean()), found))
    error = Estimate(float(errors[0]), float(low), float(high), len(bins), pools.groups)
    return Reliability(error, points)


def _logistic_slope(margins: Floats, start: float | None = None) -> float | None:
    """None for a model that is never wrong, or is no better than chance."""
    if not (margins < 0).any() or margins.sum() <= 1e-9 * np.abs(margins).sum():
        return None
    slope, squares = start or 0.0, np.square(margins)
    for _ in range(_STEPS):
        missed = expit(-slope * margins)
        step = float((margins @ missed) / (squares @ (missed * (1 - missed))))
        # From below, Newton's steps cannot overshoot; from above they can pass zero.
        slope = max(slope + step, slope / 2)
        if abs(step) <= 1e-6 * slope:
            break
    return slope
