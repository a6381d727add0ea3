"""Resampled totals, at a cost that stops growing with the number of groups."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.bootstrap import resampled_weights

MOST_POOLS = 2000

_SPARSE_BELOW = 0.1


class Pools:
    """Whole groups, dealt at random into pools if they are many. The pools are resampled.

    A pool's totals are sums of independent groups, so the variance that results is the same.
    """

    def __init__(self, groups: NDArray[np.integer], seed: int) -> None:
        """Takes each row's group, as a small non-negative number."""
        present = np.bincount(groups) > 0
        self.groups = int(present.sum())
        self._size = min(self.groups, MOST_POOLS)
        dealt = np.random.default_rng([seed, 1]).permutation(self.groups) % self._size
        self._pools = dealt[np.cumsum(present) - 1][groups]
        self._weights = _weights(self._size, seed)

    def totals(self, amounts: Floats, cells: Ints | int = 0, size: int = 1) -> Floats:
        """The sum of the rows' amounts in each of `size` cells: in the data, then each resample."""
        from scipy.sparse import csr_array  # Slow to import.

        places, shape = cells * self._size + self._pools, (size, self._size)
        pooled = np.bincount(places, amounts, size * self._size).reshape(shape)
        is_sparse = np.count_nonzero(pooled) < _SPARSE_BELOW * pooled.size
        return np.asarray((csr_array(pooled) if is_sparse else pooled) @ self._weights).T


@lru_cache(maxsize=2)
def _weights(size: int, seed: int) -> Floats:
    return np.column_stack([np.ones(size), *resampled_weights(np.arange(size), seed)])
