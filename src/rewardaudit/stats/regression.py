"""Least squares with an intercept for each stratum, and errors clustered by group."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from rewardaudit.stats.arrays import Floats, Ints, effective_count
from rewardaudit.stats.pulls import Pulled

_ROUNDING = 1e-12
"""What is left of a sum of squares, below this share of it, is rounding error."""
_MOST_LEVERAGE = 0.99


class Regression:
    """Of `y` on the rows of `x`, one slope at a time, with any of the other rows held fixed."""

    def __init__(
        self, x: Floats, y: Floats, strata: Ints, groups: Ints, covariates: Iterable[Floats] = ()
    ) -> None:
        """Each of the `covariates` gets a slope in every stratum. Codes are small and dense."""
        self._strata, self._groups = strata, groups
        self._sizes = np.maximum(np.bincount(strata), 1)
        self._group_count = int(np.count_nonzero(np.bincount(groups)))
        self._bases: list[Floats] = []
        for covariate in covariates:
            rest = self._within_strata(covariate)
            left = np.bincount(strata, rest**2)
            adds = left > _ROUNDING * np.bincount(strata, covariate**2)
            if adds.any():
                self._bases.append(rest / np.sqrt(np.where(adds, left, np.inf))[strata])
        self._columns = np.empty((len(x) + 1, len(y)))
        for column, given in zip(self._columns, (*x, y), strict=True):
            column[:] = self._within_strata(given)
            if column @ column <= _ROUNDING * (given @ given):
                column[:] = 0
        # Columns of one size keep the pseudo-inverse from mistaking a small unit for redundancy.
        self._norms = np.sqrt(np.einsum("ij,ij->i", self._columns, self._columns))
        self._columns /= np.where(self._norms > 0, self._norms, 1)[:, None]
        self.correlations: Floats = self._columns @ self._columns.T
        """Between the rows of `x`, and last `y`, within strata."""
        self._freedom = self._freedom_without(())

    def own_variation(self, row: int, held: Sequence[int] = ()) -> float:
        """The sum of squares of a row of `x` that the strata and the `held` rows leave."""
        weights = self._partialling(row, held)
        return float(weights @ self.correlations @ weights * self._norms[row] ** 2)

    def slope(self, row: int, held: Sequence[int], twins: Sequence[int] = ()) -> Pulled:
        """The row needs some `own_variation`. Its `twins` play no part, even in the error."""
        weights = [self._partialling(row, held), self._partialling(-1, [row, *held])]
        own, residuals = np.array(weights) @ self._columns
        squares = own**2
        total, unit = squares.sum(), self._norms[-1] / self._norms[row]
        value = own @ self._columns[-1] / total
        if residuals @ residuals <= _ROUNDING:
            residuals[:], value = 0, round(value, 9)
        # Fitting shrinks residuals, most of all where a few rows or groups decide the slope.
        residuals /= np.sqrt(self._freedom_without(twins) if twins else self._freedom)
        by_group = np.bincount(self._groups, squares).astype(float)
        others = np.maximum(1 - by_group / total, 1 - _MOST_LEVERAGE)
        pulls = np.bincount(self._groups, own * residuals) / (total * np.sqrt(others))
        # A rare feature's few pairs may all be decided alike, which is no sign of a small error.
        noise = np.bincount(self._strata, residuals**2) / self._sizes
        least = math.sqrt(noise @ np.bincount(self._strata, squares)) / total
        degrees = max(effective_count(by_group) - 1, 1.0)
        return Pulled(
            float(value * unit), pulls * unit, degrees, len(own), self._group_count, least * unit
        )

    def _within_strata(self, values: Floats) -> Floats:
        strata = self._strata
        rest: Floats = values - (np.bincount(strata, values) / self._sizes)[strata]
        for basis in self._bases:
            rest -= basis * np.bincount(strata, basis * rest)[strata]
        return rest

    def _partialling(self, row: int, held: Sequence[int]) -> Floats:
        """The weights of the columns that give one's residual on the `held` ones."""
        weights = np.zeros(len(self._columns))
        weights[list(held)] = -self._inverse(held) @ self.correlations[list(held), row]
        weights[row] = 1
        return weights

    def _inverse(self, rows: Sequence[int]) -> Floats:
        among = self.correlations[np.ix_(rows, rows)]
        return np.asarray(np.linalg.pinv(among, rcond=1e-10, hermitian=True), float)

    def _freedom_without(self, left_out: Sequence[int]) -> Floats:
        """One minus each observation's leverage."""
        rows = [row for row in range(len(self._columns) - 1) if row not in left_out]
        x = self._columns[rows] if left_out else self._columns[:-1]
        of_x = np.einsum("ij,ij->j", self._inverse(rows) @ x, x)
        leverage = of_x + 1 / self._sizes[self._strata] + sum(b**2 for b in self._bases)
        return np.asarray(1 - np.minimum(leverage, _MOST_LEVERAGE))
