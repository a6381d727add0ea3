"""What picking the top score of n candidates gives, averaged exactly over every subset of n."""

from collections.abc import Callable

import numpy as np

from rewardaudit.stats.arrays import Floats, Ints, first_rows

_EVERY_N_UP_TO = 64
_STEPS_PER_DOUBLING = 4


def grid(k: int) -> Ints:
    """Every n up to 64, then a thinner series that ends at k."""
    steps = np.arange(_STEPS_PER_DOUBLING * k.bit_length())
    thin = np.round(2 ** (steps / _STEPS_PER_DOUBLING))
    ns = np.concatenate([np.arange(1, _EVERY_N_UP_TO), thin, [k]]).astype(np.int64)
    return np.unique(ns[ns <= k])


def best_of_n(items: Ints, scores: Floats, values: Floats, ns: Ints) -> Floats:
    """The pick's expected value, with a row per item and a column per n. Ties break at random.

    Takes a row per candidate, with an item's rows adjacent. No n may exceed an item's size.
    """
    return _weighted(items, scores, values, lambda size: _chances(size, ns), len(ns))


def mean_best_of_n(items: Ints, scores: Floats, values: Floats, k: int) -> Floats:
    """For each item, the mean of `best_of_n` over every n from 1 to k."""

    def weights(size: int) -> Floats:
        # The best r are all missed with chance C(size - n, r) / C(size, r), whose sum over n is
        # (C(size, r + 1) - C(size - k, r + 1)) / C(size, r).
        left = np.arange(size, 0, -1)
        missed = left / (left[::-1] * k) * (1 - ((left - k).clip(0) / left).cumprod())
        chances: Floats = -np.diff(missed, append=0)
        return chances[:, None]

    return _weighted(items, scores, values, weights, 1)[:, 0]


def _chances(size: int, ns: Ints) -> Floats:
    """That the candidate of each rank, best first, is the best of n.

    This is C(size - rank, n - 1) / C(size, n), as a running product, which cannot overflow.
    """
    left = np.arange(size - 1, 0, -1)[:, None]
    factors: Floats = np.vstack([ns / size, (left - ns + 1).clip(0) / left])
    return factors.cumprod(0)


def _weighted(
    items: Ints, scores: Floats, values: Floats, weights: Callable[[int], Floats], columns: int
) -> Floats:
    first_row = first_rows(items)
    sizes = np.diff(first_row, append=len(items))
    expected = np.empty((len(sizes), columns))
    for size in np.unique(sizes).tolist():
        alike = sizes == size
        rows = first_row[alike, None] + np.arange(size)
        ranked = np.take_along_axis(rows, np.argsort(-scores[rows], axis=1), axis=1)
        expected[alike] = _shared_among_ties(scores[ranked], values[ranked]) @ weights(size)
    return expected


def _shared_among_ties(scores: Floats, values: Floats) -> Floats:
    is_new = np.ones(scores.shape, dtype=bool)
    is_new[:, 1:] = scores[:, 1:] != scores[:, :-1]
    runs = is_new.cumsum() - 1
    means: Floats = np.bincount(runs, values.ravel()) / np.bincount(runs)
    shared: Floats = means[runs]
    return shared.reshape(scores.shape)
