"""Bradley-Terry ratings on the Elo scale, for many resamples at once.

`wins[..., i, j]` counts the votes for player i against player j. A tie is half a vote for each.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from rewardaudit.stats.arrays import Floats

MEAN_RATING = 1000.0

_POINTS_PER_LOGIT = 400 / math.log(10)
_LAST_STEP = 1e-4
"""Newton's method squares its error, so a step this small leaves next to none."""
_DECIMALS = 4
"""Players with the same record must get the same rating, not ones that differ by rounding error."""


def fit_ratings(wins: Floats) -> Floats:
    """Ratings with a mean of 1000, from a stack of matrices: the data, then its resamples.

    Where some players never lose or never win against the rest, the likelihood has no maximum.
    Such a matrix gets at most one more vote per player: a tie, spread over its opponents in the
    data. The data's comparisons must connect all players.
    """
    met = (wins[0] + wins[0].T) > 0
    tie = met / (2 * met.sum(1).max())
    wins = wins + tie * ~has_finite_fit(wins)[:, None, None]
    start = _maximise(wins[:1], np.zeros(len(met)))[0]
    return np.round(MEAN_RATING + _POINTS_PER_LOGIT * _maximise(wins, start), _DECIMALS)


def has_finite_fit(wins: Floats) -> NDArray[np.bool_]:
    """For each matrix, whether a chain of wins or ties leads from every player to every other."""
    beats = (wins > 0).astype(np.float32)
    return _first_reaches_all(beats) & _first_reaches_all(beats.swapaxes(1, 2))


def largest_ratable_set(wins: Floats) -> NDArray[np.int64]:
    """The most players of one matrix whose votes among themselves have a finite fit."""
    from scipy.sparse.csgraph import connected_components  # Slow to import.

    sets = connected_components(wins > 0, connection="strong")[1]
    # Players who only ever tie, such as the writers of a benchmark's wrong answers, have no order.
    within = sets[:, None] == sets
    ordered = np.bincount(sets, ((wins != wins.T) & within).any(1)) > 0
    return np.flatnonzero((sets == (np.bincount(sets) * ordered).argmax()) & ordered[sets])


def _first_reaches_all(edges: NDArray[np.float32]) -> NDArray[np.bool_]:
    reached = np.zeros_like(edges[:, :1])
    reached[..., 0] = 1
    while ((further := np.sign(reached + reached @ edges)) != reached).any():
        reached = further
    return np.asarray(reached.all((1, 2)))


def _maximise(wins: Floats, start: Floats) -> Floats:
    """Newton's method, with steps damped enough that each one raises the likelihood."""
    strengths = np.tile(start, (len(wins), 1))
    games, won = wins + wins.swapaxes(1, 2), wins.sum(2)
    moving, players = np.arange(len(wins)), np.arange(len(start))
    while len(moving):
        now = strengths[moving]
        chances = expit(now[:, :, None] - now[:, None, :])
        expected = games * chances
        weights = expected * chances.swapaxes(1, 2)
        # Only differences matter. Adding 1 throughout picks the step that keeps the mean at 0.
        curvature = 1 - weights
        curvature[:, players, players] += weights.sum(2)
        step = np.linalg.solve(curvature, (won - expected.sum(2))[..., None])[..., 0]
        size = np.ptp(step, axis=1, keepdims=True)
        strengths[moving] += step * np.where(size > 0.5, np.log1p(size) / size.clip(0.5), 1)
        if not (unsettled := size[:, 0] > _LAST_STEP).all():
            moving, games, won = moving[unsettled], games[unsettled], won[unsettled]
    return strengths
