"""How well two leaderboards agree, by the measures of PPE (Frick et al., 2024).

Arrays have a first axis that holds the data, then its resamples. So does each measure's result,
with NaN where it is undefined.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.bootstrap import percentile_difference
from rewardaudit.stats.intervals import Difference
from rewardaudit.stats.rank_agreement import rank_correlation, ranks

_FEWEST_OPPONENTS = 3
"""Two points always have a correlation of 1 or -1."""
_NO_SPREAD = 1e-12


@dataclass(frozen=True)
class Leaderboard:
    wins: Floats
    ratings: Floats

    @cached_property
    def bounds(self) -> Floats:
        """The lower and the upper end of each player's 95% interval."""
        return np.quantile(self.ratings[1:], [0.025, 0.975], axis=0)

    @cached_property
    def centres(self) -> Floats:
        """The mean of the resampled ratings, and then each resample's own."""
        return np.vstack([self.ratings[1:].mean(0), self.ratings[1:]])

    @cached_property
    def order(self) -> Floats:
        """For each two players: 1 if the first is rated higher, -1 if the second is, else 0."""
        return np.sign(gaps(self.ratings))

    @cached_property
    def confident_order(self) -> Floats:
        """`order`, but 0 where the two intervals overlap.

        A resample moves each interval and keeps its width, which spares resampling the resample.
        """
        low, high = self.bounds[:, None] + (self.centres - self.centres[0])
        first, second = pairs_of(self.ratings.shape[1])
        above, below = low[:, first] - high[:, second], low[:, second] - high[:, first]
        # Touching is not overlap, but two intervals that are the same point give no order.
        order: Floats = (above >= 0).astype(float) - (below >= 0)
        return order

    @property
    def win_rates(self) -> Floats:
        return _ratio(self.wins, self.wins + self.wins.swapaxes(1, 2))


def pairs_of(players: int) -> tuple[NDArray[np.int64], ...]:
    return np.triu_indices(players, 1)


def gaps(ratings: Floats) -> Floats:
    """For each two players, the first's rating minus the second's."""
    first, second = pairs_of(ratings.shape[1])
    return ratings[:, first] - ratings[:, second]


def spearman(labels: Leaderboard, model: Leaderboard) -> Floats:
    return rank_correlation(ranks(labels.ratings), ranks(model.ratings))


def kendall(labels: Leaderboard, model: Leaderboard) -> Floats:
    """Tau-b."""
    untied = np.abs(labels.order).sum(1) * np.abs(model.order).sum(1)
    return _ratio((labels.order * model.order).sum(1), np.sqrt(untied))


def row_pearson(labels: Leaderboard, model: Leaderboard) -> Floats:
    """The mean over players of the correlation between their two rows of win rates."""
    ours, theirs = labels.win_rates, model.win_rates
    rows = _pearson(ours, theirs)
    known = np.isfinite(rows) & (np.isfinite(ours).sum(2) >= _FEWEST_OPPONENTS)
    # A win rate rests on few votes, so resampling's own noise would swamp the interval.
    return recentred(_ratio(np.where(known, rows, 0).sum(1), known.sum(1)))


def separability(labels: Leaderboard, model: Leaderboard) -> Floats:
    return np.asarray(np.abs(model.confident_order).mean(1))


def confidence_agreement(labels: Leaderboard, model: Leaderboard) -> Floats:
    agreement = labels.confident_order * model.confident_order
    return _ratio(agreement.sum(1), np.abs(labels.confident_order).sum(1))


def brier(labels: Leaderboard, model: Leaderboard) -> Floats:
    """The squared error of the model's probability that the labels rate one player over another."""
    first, second = pairs_of(model.ratings.shape[1])
    variance = model.ratings[1:].var(0, ddof=1)
    error = np.sqrt(variance[first] + variance[second] + _NO_SPREAD)
    forecast = ndtr(gaps(model.centres) / error)
    return np.asarray(np.square(forecast - (labels.order + 1) / 2).mean(1))


def recentred(values: Floats) -> Floats:
    """The resamples, moved so that their median is the data's value."""
    if np.isnan(values[1:]).all():
        return values
    return np.append(values[0], values[1:] + values[0] - np.nanmedian(values[1:]))


def interval(values: Floats, n: int, groups: int, ends: tuple[float, float]) -> Difference | None:
    """For a measure, or the difference of two, that lies between `ends`.

    Noise makes leaderboards agree less, and resampling adds noise, so the percentile interval is
    off centre. It is widened to hold the recentred one too.
    """
    plain, moved = (
        percentile_difference(values[0], each[1:], n, groups)
        for each in (values, recentred(values))
    )
    if plain is None or moved is None:
        return None
    low, high = np.clip([min(plain.low, moved.low), max(plain.high, moved.high)], *ends).tolist()
    return replace(plain, low=low, high=high, p=max(plain.p, moved.p))


def _pearson(first: Floats, second: Floats) -> Floats:
    """Along the last axis, skipping NaN, which both must have in the same places."""
    known = np.isfinite(first)
    count = known.sum(-1, keepdims=True).clip(1)
    filled = (np.where(known, each, 0) for each in (first, second))
    x, y = ((each - each.sum(-1, keepdims=True) / count) * known for each in filled)
    spread = np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))
    return _ratio(np.vecdot(x, y), spread).clip(-1, 1)


def _ratio(above: Floats, below: Floats) -> Floats:
    return above / np.where(below > _NO_SPREAD, below, np.nan)
