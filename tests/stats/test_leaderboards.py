"""PPE's measures on examples worked by hand."""

from statistics import NormalDist

import numpy as np
import pytest
from scipy import stats

from rewardaudit.stats import leaderboards
from rewardaudit.stats.extremes import lowest_share, standardised_quantiles
from rewardaudit.stats.intervals import share
from rewardaudit.stats.leaderboards import Leaderboard


def board(ratings, reach=0):
    """Half of the resamples lie `reach` below the ratings and half above, as the interval does."""
    shifts = np.array([0] + [-reach, reach] * 50)[:, None]
    return Leaderboard(np.empty(0), np.array(ratings, float) + shifts)


def test_one_swap_among_four():
    labels, model = board([4, 3, 2, 1]), board([40, 20, 30, 10])
    assert leaderboards.spearman(labels, model)[0] == pytest.approx(1 - 6 * 2 / (4 * 15))
    assert leaderboards.kendall(labels, model)[0] == pytest.approx((5 - 1) / 6)


def test_rank_correlations_treat_ties_as_scipy_does():
    ours, theirs = np.random.default_rng(0).integers(4, size=(2, 30, 9)).astype(float)
    boards = [Leaderboard(np.empty(0), each) for each in (ours, theirs)]
    for measure, oracle in (
        (leaderboards.spearman, stats.spearmanr),
        (leaderboards.kendall, stats.kendalltau),
    ):
        expected = [oracle(*pair).statistic for pair in zip(ours, theirs, strict=True)]
        assert measure(*boards) == pytest.approx(expected)


def test_separability_and_confidence_agreement():
    # The labels separate every pair but CD. The model reverses AB, overlaps on AC, and agrees on
    # BC, BD and AD, whose intervals only touch. It also overlaps on CD.
    labels, model = board([300, 200, 100, 95], 10), board([120, 200, 110, 100], 10)
    assert leaderboards.separability(labels, model)[0] == pytest.approx(4 / 6)
    assert leaderboards.confidence_agreement(labels, model)[0] == pytest.approx((3 - 1) / 5)
    assert np.isnan(leaderboards.confidence_agreement(board([3, 2, 1, 0], 10), model)[0])


def test_brier():
    # Each variance is 100 * 100/99. The model has A level with B, and C 20 points above both.
    right = NormalDist().cdf(20 / (2 * 100 * 100 / 99) ** 0.5)
    expected = (0.5**2 + right**2 + (1 - right) ** 2) / 3
    found = leaderboards.brier(board([3, 1, 2]), board([0, 0, 20], 10))[0]
    assert found == pytest.approx(expected)


def test_a_flat_leaderboard_has_no_order_and_forecasts_a_half():
    labels, flat = board([3, 2, 1]), board([5, 5, 5])
    assert np.isnan(leaderboards.spearman(labels, flat)[0])
    assert leaderboards.separability(labels, flat)[0] == 0
    assert leaderboards.brier(labels, flat)[0] == 0.25


def test_row_pearson_skips_pairs_that_never_met_and_rows_of_two():
    def votes(ab, ac, ad, bc, bd):
        wins = np.zeros((1, 4, 4))
        first, second, won = [0, 0, 0, 1, 1], [1, 2, 3, 2, 3], np.array([ab, ac, ad, bc, bd])
        wins[0, first, second], wins[0, second, first] = won, 10 - won
        return Leaderboard(wins, np.empty(0))

    # Row A is (6, 7, 8) against (6, 8, 7), which gives 1/2. B is (4, 5, 6) against (4, 6, 8): 1.
    found = leaderboards.row_pearson(votes(6, 7, 8, 5, 6), votes(6, 8, 7, 6, 8))[0]
    assert found == pytest.approx(0.75)


def test_an_interval_holds_the_resamples_both_where_they_are_and_centred_on_the_value():
    values = np.append(0.9, np.linspace(0.6, 0.8, 201))
    found = leaderboards.interval(values, 10, 10, (-1, 1))
    assert (found.value, found.low, found.high) == pytest.approx((0.9, 0.605, 0.995))
    assert leaderboards.interval(values + 0.1, 10, 10, (-1, 1)).high == 1
    assert leaderboards.interval(values * np.nan, 10, 10, (-1, 1)) is None


def test_quantiles_of_standardised_values():
    # By category the z-scores are (-z, 0, z), (z, 0, -z) and, with no spread, zeros.
    values, z = np.array([[0.5, 0.6, 0.7], [0.9, 0.6, 0.3], [0.1, 0.1, 0.1]]), 1.5**0.5
    expected = np.array([[-z, 0, -z], [-z / 2, 0, -z / 2]])
    assert standardised_quantiles(values, [0, 0.25]) == pytest.approx(expected, abs=1e-9)


def test_the_interval_of_the_lowest_share_allows_for_picking_it():
    rng, ones, groups = np.random.default_rng(0), np.ones(100), np.arange(100)
    covered, naive = [], []
    for _ in range(200):
        shares = [share(rng.random(100) < 0.7, ones, groups) for _ in range(12)]
        found, picked = lowest_share(shares), min(shares, key=lambda each: each.value)
        covered.append(found.low <= 0.7 <= found.high)
        naive.append(picked.low <= 0.7 <= picked.high)
    assert np.mean(covered) >= 0.93
    assert np.mean(naive) < 0.85
