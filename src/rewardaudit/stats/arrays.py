"""The kinds of array that the package passes around, and what many estimates need of them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def first_rows(items: Ints) -> Ints:
    """Where each item's rows start, if they are adjacent."""
    return np.flatnonzero(np.diff(items, prepend=items[:1] - 1))


def effective_count(weights: Floats) -> float:
    """Kish's count: a few heavy groups among many light ones count as a few."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def root_mean_square(values: Floats) -> float:
    """On any scale, as no square is left to vanish or overflow. 0 if there are no values."""
    widest = float(np.abs(values).max(initial=0))
    return widest and widest * float(np.sqrt(np.square(values / widest).mean()))


def deviation(values: Floats) -> float:
    """The standard deviation, likewise; exactly 0 if the values are all the same."""
    return root_mean_square(values - values.mean()) if len(values) and np.ptp(values) else 0.0
