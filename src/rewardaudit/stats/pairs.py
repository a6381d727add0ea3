"""How often scores agree with labels, over the pairs of candidates within each item."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

_COMPARISONS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Tally:
    """Counts per item, over pairs whose labels differ and whose scores both exist."""

    first_row: Ints
    pairs: Ints
    wins: Ints
    ties: Ints

    @property
    def losses(self) -> Ints:
        return self.pairs - self.wins - self.ties


def tally_pairs(items: Ints, labels: NDArray[np.float64], scores: NDArray[np.float64]) -> Tally:
    """Takes a row per candidate, with an item's rows adjacent; NaN is a missing label or score."""
    first_row = np.flatnonzero(np.diff(items, prepend=items[:1] - 1))
    sizes = np.diff(first_row, append=len(items))
    labels = np.where(np.isnan(scores), np.nan, labels)
    pairs, wins, ties = np.zeros((3, len(first_row)), dtype=np.int64)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        step = max(1, _COMPARISONS_AT_ONCE // size**2)
        for start in range(0, len(alike), step):
            block = alike[start : start + step]
            rows = first_row[block, None] + np.arange(size)
            label, score = labels[rows], scores[rows]
            preferred = label[:, :, None] > label[:, None, :]
            pairs[block] = preferred.sum((1, 2))
            wins[block] = (preferred & (score[:, :, None] > score[:, None, :])).sum((1, 2))
            ties[block] = (preferred & (score[:, :, None] == score[:, None, :])).sum((1, 2))
    return Tally(first_row, pairs, wins, ties)
