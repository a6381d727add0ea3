"""Listing the pairs of candidates whose labels differ, where counting them is not enough."""

from collections.abc import Iterator

import numpy as np

from rewardaudit.stats.pairs import Floats, Ints, first_rows

_COMPARISONS_AT_ONCE = 2_000_000


def labelled_pairs(items: Ints, labels: Floats) -> Iterator[tuple[Ints, Ints]]:
    """The rows of the better and the worse candidate, in blocks of whole items.

    Takes a row per candidate, with an item's rows adjacent; NaN is a missing label.
    """
    first_row = first_rows(items)
    sizes = np.diff(first_row, append=len(items))
    for size in np.unique(sizes):
        alike = first_row[sizes == size]
        step = max(1, _COMPARISONS_AT_ONCE // size**2)
        for start in range(0, len(alike), step):
            starts = alike[start : start + step]
            label = labels[starts[:, None] + np.arange(size)]
            item, better, worse = np.nonzero(label[:, :, None] > label[:, None, :])
            yield starts[item] + better, starts[item] + worse
