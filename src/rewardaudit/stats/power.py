"""How many groups it takes for `paired_difference` to show a gap: 80% power at the 5% level."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from rewardaudit.stats.arrays import Floats, Ints, effective_count

_ERRORS_APART = float(ndtri(0.975) + ndtri(0.8))
_COST_OF_T = 2
"""The further groups that a t test needs, compared with a normal one."""


@dataclass(frozen=True)
class Noise:
    """How a paired difference varies from one group to the next."""

    variance: float
    extreme: float
    """The largest deviation of a group, for which the test makes an allowance."""

    @classmethod
    def of(cls, gaps: Floats, trials: Floats, groups: Ints) -> "Noise":
        """Takes a row per item, from at least two groups with trials."""
        totals, sizes = (_by_group(each, trials, groups) for each in (gaps, trials))
        deviations = (totals - sizes * totals.sum() / sizes.sum()) / sizes.mean()
        return cls(float(deviations.var(ddof=1)), float(np.abs(deviations).max()))

    def groups_needed(self, gap: float) -> int:
        """Solves gap² = z² (variance / n + extreme² / n²) for n."""
        allowed = (gap / _ERRORS_APART) ** 2
        root = math.sqrt(self.variance**2 + 4 * allowed * self.extreme**2)
        return math.ceil((self.variance + root) / (2 * allowed)) + _COST_OF_T


def detectable_gap(trials: Floats, groups: Ints, disagreement: float) -> float | None:
    """For two models that disagree on this share of the groups, and then on all of a group.

    None if the groups are too few to show any gap that such models could have.
    """
    sizes = _by_group(trials, trials, groups)
    count = effective_count(sizes) - _COST_OF_T
    if count <= 0:
        return None
    gap = _ERRORS_APART * math.sqrt((disagreement + 1 / count) / (count + _ERRORS_APART**2))
    return gap if gap <= disagreement else None


def _by_group(values: Floats, trials: Floats, groups: Ints) -> Floats:
    used = trials > 0
    return np.bincount(np.unique(groups[used], return_inverse=True)[1], values[used]).astype(float)
