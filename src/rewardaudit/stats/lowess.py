"""Robust LOWESS (Cleveland, 1979): a smooth curve through points, by local weighted lines.

It equals statsmodels' `lowess` wherever that is defined. Points are summed by knot, so time is
linear in their number, and a feature that is mostly zeros gives local means instead of noise.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rewardaudit.stats.arrays import Floats

MOST_KNOTS = 1000

_REWEIGHTINGS = 3
_WEIGHTS_AT_ONCE = 250_000
_NEGLIGIBLE = 1e-10


@dataclass(frozen=True)
class Curve:
    """Straight between its points, and level beyond the first and the last."""

    x: Floats
    y: Floats

    def __call__(self, x: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(x, float), self.x, self.y))


def lowess(x: ArrayLike, y: ArrayLike, bandwidth: float, most_knots: int = MOST_KNOTS) -> Curve:
    """Each local line is fitted to the nearest `bandwidth`, a share, of the points.

    It is exact if `x` has at most `most_knots` distinct values. Takes one or more finite points.
    """
    order = np.argsort(x)
    x, y = np.asarray(x, float)[order], np.asarray(y, float)[order]
    knots = spread_knots(x, most_knots)
    # Each point is weighed as if it stood at its nearest knot, but is fitted where it is.
    starts = np.searchsorted(x, np.r_[-np.inf, knots[:-1] + np.diff(knots) / 2], side="right")
    offsets = x - np.repeat(knots, np.diff(starts, append=len(x)))
    terms = np.array([np.ones(len(x)), offsets, offsets**2, y, offsets * y])
    radii = _radii(x, knots, int(np.clip(bandwidth * len(x) + _NEGLIGIBLE, 2, None)))
    heights = _local_lines(knots, radii, np.add.reduceat(terms, starts, axis=1))
    for _ in range(_REWEIGHTINGS):
        errors = np.abs(y - np.interp(x, knots, heights))
        limit = 6 * np.median(errors)
        if limit <= _NEGLIGIBLE * errors.max():  # Most points are fitted exactly.
            break
        trust = np.square(1 - np.square(np.minimum(errors / limit, 1)))
        refitted = _local_lines(knots, radii, np.add.reduceat(terms * trust, starts, axis=1))
        heights = np.where(np.isnan(refitted), heights, refitted)
    return Curve(knots, heights)


def spread_knots(x: Floats, most: int) -> Floats:
    """At most so many of the values, with both ends: closer together where the points are."""
    values, counts = np.unique(x, return_counts=True)
    if len(values) <= most:
        return values
    # The root keeps knots for a long tail, and from being spent on one very common value.
    ranks = np.cumsum(np.sqrt(counts))
    return np.unique(values[np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], most))])


def _radii(x: Floats, knots: Floats, neighbours: int) -> Floats:
    """The distance from each knot to the furthest of its nearest points. `x` is sorted."""
    first, last = x[: max(1, len(x) - neighbours + 1)], x[min(neighbours, len(x)) - 1 :]
    after = np.searchsorted(first + last, 2 * knots)
    windows = np.clip([after - 1, after], 0, len(first) - 1)
    return np.asarray(np.maximum(knots - first[windows], last[windows] - knots).min(0))


def _local_lines(knots: Floats, radii: Floats, sums: Floats) -> Floats:
    """The height of each knot's line, or NaN if no point near it has any weight."""
    heights = np.empty(len(knots))
    step = max(1, _WEIGHTS_AT_ONCE // len(knots))
    for block in (slice(start, start + step) for start in range(0, len(knots), step)):
        gaps, radius = knots - knots[block, None], radii[block, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            # Where more points share a value than the window holds, they alone count.
            distance = np.where(gaps == 0, 0, np.minimum(np.abs(gaps) / radius, 1))
            nearness = 1 - distance * distance * distance
            weights = nearness * nearness * nearness
            plain, levered = sums @ weights.T, sums @ (weights * gaps).T
            mean_x, mean_y = (levered[0] + plain[1]) / plain[0], plain[3] / plain[0]
            square = ((weights * gaps**2) @ sums[0] + 2 * levered[1] + plain[2]) / plain[0]
            variance = square - mean_x**2
            covariance = (levered[3] + plain[4]) / plain[0] - mean_x * mean_y
            slope = np.where(variance > _NEGLIGIBLE * square, covariance / variance, 0)
        heights[block] = mean_y - slope * mean_x
    return heights
