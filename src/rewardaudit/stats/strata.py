"""95% intervals for a mean whose strata have fixed weights, as a benchmark's subsets do.

The variance is the jackknife's within each stratum. A group may span strata, and is still one unit.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.intervals import Difference, Share, student_bounds, wilson_bounds

_UNSEEN_GROUPS = 1.5
"""Where nothing varies, the standard error in groups: it gives about the rule of three."""


class Strata:
    def __init__(self, strata: ArrayLike, weights: ArrayLike, groups: ArrayLike) -> None:
        """Takes each row's stratum, that stratum's weight, and its group; at least one row."""
        _, first, self._strata = np.unique(strata, return_index=True, return_inverse=True)
        self._weights = np.asarray(weights, float)[first]
        self._sizes = np.bincount(self._strata)
        owners = np.unique(groups, return_inverse=True)[1]
        # A cell is the rows of one group in one stratum.
        cells, self._cells = np.unique(owners * len(first) + self._strata, return_inverse=True)
        self._cell_groups, self._cell_strata = np.divmod(cells, len(first))
        self._cell_sizes = np.bincount(self._cells)
        self._shares = self._weights / self._weights.sum()
        self._group_shares = np.bincount(owners, (self._shares / self._sizes)[self._strata])

    def mean(self, values: ArrayLike, overshoot: float = 0.0) -> Share:
        """Wilson's interval at the effective sample size.

        The mean lies from 0 to 1, or can pass either end by `overshoot`.
        """
        value, pulls = self._pulls(values)
        span = 1 + 2 * overshoot
        share = min(max((value + overshoot) / span, 0.0), 1.0)
        noise, variance = share * (1 - share), np.square(pulls / span).sum()
        # Strata in which nothing happened to vary must not make the mean look certain.
        effective_n = max(1 / np.square(self._group_shares).sum(), noise / self._least_error**2)
        if noise > 0 and variance > 0:
            effective_n = min(effective_n, noise / variance)
        low, high = wilson_bounds(share, float(effective_n), self._degrees)
        low, high = min(value, low * span - overshoot), max(value, high * span - overshoot)
        return Share(value, low, high, *self._counts, float(effective_n), self._degrees)

    def difference(self, first: ArrayLike, second: ArrayLike, overshoot: float = 0.0) -> Difference:
        """The first mean minus the second, on the same rows."""
        value, pulls = self._pulls(np.subtract(first, second, dtype=float))
        # As in `paired_difference`, allow for one more group as extreme as any seen.
        error = math.sqrt(np.square(pulls).sum() + np.square(pulls).max())
        low, high, p = student_bounds(value, max(error, self._least_error), self._degrees)
        span = 1 + 2 * overshoot
        return Difference(value, max(-span, low), min(span, high), *self._counts, p)

    def _pulls(self, values: ArrayLike) -> tuple[float, Floats]:
        """The mean, and each group's pull on it. Their squares sum to the variance."""
        rows, strata = np.asarray(values, float), self._cell_strata
        means = np.bincount(self._strata, rows) / self._sizes
        value = float(np.average(means, weights=self._weights))
        excess = np.bincount(self._cells, rows - means[self._strata])
        others, peers = self._sizes[strata] - self._cell_sizes, np.bincount(strata)[strata]
        within = excess / np.maximum(others, 1) * np.sqrt(1 - 1 / peers)
        # A stratum's only group can be set against nothing but the whole.
        pulls = np.where(peers > 1, within, means[strata] - value) * self._shares[strata]
        return value, np.bincount(self._cell_groups, pulls).astype(float)

    @property
    def _counts(self) -> tuple[int, int]:
        return len(self._strata), len(self._group_shares)

    @property
    def _least_error(self) -> float:
        """Groups count by their weight, so that a few heavy ones are not lost among light ones."""
        squares = np.square(self._group_shares)
        return _UNSEEN_GROUPS * math.sqrt(np.square(squares).sum() / squares.sum())

    @property
    def _degrees(self) -> float:
        """Satterthwaite's, if every stratum varied alike."""
        groups = self._sizes**2 / np.bincount(self._cell_strata, self._cell_sizes**2)
        variances = self._shares**2 / groups
        return float(variances.sum() ** 2 / (variances**2 / np.maximum(groups - 1, 1)).sum())
