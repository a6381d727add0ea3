"""The shape of a best-of-n curve: its fitted form, its peak, and whether it falls.

A curve has a row per item and a column per n, from n = 1 upwards.
"""

from dataclasses import replace

import numpy as np

from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.bootstrap import RESAMPLES
from rewardaudit.stats.intervals import Difference, Estimate, mean


def kl(ns: Ints) -> Floats:
    """How far best-of-n moves a policy, in nats; an upper bound if samples can repeat."""
    return np.asarray(np.log(ns) - (ns - 1) / ns, float)


def gao_terms(ns: Ints) -> Floats:
    """The columns that a and b multiply in gain = d (a - b d), where d is the root of the KL."""
    return np.column_stack([np.sqrt(kl(ns)), -kl(ns)])


def fit_by_item(gains: Floats, ns: Ints) -> Floats:
    """Each item's least-squares a and b. The fit is linear, so their means fit the mean curve."""
    # Large n crowd together in d, so each is weighted by the stretch of d that it stands for.
    weights = np.sqrt(np.gradient(np.sqrt(kl(ns))))
    return np.asarray(gains * weights @ np.linalg.pinv(gao_terms(ns) * weights[:, None]).T, float)


def peak(curve: Floats, ns: Ints, groups: Ints, seed: int) -> Estimate:
    """The first n at which the mean is highest, and where that falls in simulated samples."""
    centre = curve.mean(0)
    codes = np.unique(groups, return_inverse=True)[1]
    count = int(codes.max()) + 1
    best = float(ns[centre.round(12).argmax()])
    if count == 1:
        return Estimate(best, 1.0, float(ns[-1]), len(curve), count)
    residuals = np.array([np.bincount(codes, column) for column in (curve - centre).T]) / len(curve)
    covariance = residuals @ residuals.T * count / (count - 1)
    rng = np.random.default_rng(seed)
    noise = rng.multivariate_normal(0 * centre, covariance, RESAMPLES, check_valid="ignore")
    # Student's tails, because the covariance is itself estimated.
    noise /= np.sqrt(rng.chisquare(count - 1, (RESAMPLES, 1)) / (count - 1))
    peaks = ns[(centre + noise).round(12).argmax(1)]
    low, high = np.quantile(peaks, [0.025, 0.975], method="nearest")
    return Estimate(best, min(float(low), best), max(float(high), best), len(curve), count)


def fall(curve: Floats, ns: Ints, groups: Ints) -> Difference | None:
    """The surest fall to the end of the curve from a power of two, if it falls from any.

    Testing the highest point alone would find falls in noise. So the starting points are fixed in
    advance, and `p` has Bonferroni's correction for their number.
    """
    starts = np.flatnonzero((ns & (ns - 1) == 0) & (ns < ns[-1]))
    gaps = (mean(curve[:, start] - curve[:, -1], groups) for start in starts)
    falls = [gap for gap in gaps if gap and gap.value > 0]
    if not falls:
        return None
    surest = min(falls, key=lambda gap: gap.p)
    return replace(surest, p=min(1.0, surest.p * len(starts)))
