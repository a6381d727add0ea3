import math

import choix
import numpy as np
import pytest

from rewardaudit.stats.bradley_terry import fit_ratings, has_finite_fit, largest_ratable_set
from rewardaudit.stats.pooling import MOST_POOLS, Pools


def test_odds_of_ten_to_one_are_400_points():
    assert fit_ratings(np.array([[[0.0, 10], [1, 0]]]))[0] == pytest.approx([1200, 800])


def test_each_matrix_of_a_stack_is_fitted_as_choix_fits_it_however_lopsided():
    rng = np.random.default_rng(0)
    wins = np.ceil(np.exp(rng.normal(0, 4, (20, 6, 6)))) * (1 - np.eye(6))
    for matrix, ratings in zip(wins, fit_ratings(wins), strict=True):
        strengths = choix.ilsr_pairwise_dense(matrix, max_iter=100_000, tol=1e-11)
        assert ratings == pytest.approx(1000 + strengths * 400 / math.log(10), abs=0.01)


def test_a_player_who_never_loses_gets_a_tie_and_comes_first():
    wins = np.array([[[0.0, 9, 9], [0, 0, 5], [0, 5, 0]], [[0, 9, 8], [0, 0, 5], [1, 5, 0]]])
    assert has_finite_fit(wins).tolist() == [False, True]
    first, second, third = fit_ratings(wins)[0]
    assert first - second == pytest.approx(400 * math.log10(9.25 / 0.25), abs=0.01)
    assert second == third


def test_a_resample_that_misses_a_player_is_still_fitted():
    data = 5 * (1 - np.eye(3))
    missing = np.array([[0.0, 5, 0], [5, 0, 0], [0, 0, 0]])
    assert (fit_ratings(np.array([data, missing])) == 1000).all()


def test_the_ratable_set_has_no_unbeaten_player_and_is_not_all_ties():
    wins = np.zeros((8, 8))
    wins[0, 1:] = 3
    wins[[1, 2, 3], [2, 3, 1]] = 1
    wins[4:, 4:] = 1 - np.eye(4)
    assert largest_ratable_set(wins).tolist() == [1, 2, 3]
    assert not len(largest_ratable_set(wins[4:, 4:]))


@pytest.mark.parametrize("count", [200, 5 * MOST_POOLS])
def test_resampled_totals_vary_as_sums_of_whole_groups_do(count):
    amounts = np.sort(np.random.default_rng(0).normal(size=count))
    totals = Pools(np.repeat(np.arange(count), 3) * 2, seed=0).totals(np.repeat(amounts, 3))[:, 0]
    assert totals[0] == pytest.approx(3 * amounts.sum())
    assert totals[1:].std() == pytest.approx(3 * amounts.std() * math.sqrt(count), rel=0.08)
