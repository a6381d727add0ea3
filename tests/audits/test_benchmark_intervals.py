"""Intervals for weighted strata, against simulations whose truth is known."""

import numpy as np
import pytest

from rewardaudit.audits.benchmark.sections import REWARDBENCH_SUBSETS
from rewardaudit.stats.intervals import share
from rewardaudit.stats.strata import Strata

DRAWS = 1500
SECTIONS = np.array([each.section for each in REWARDBENCH_SUBSETS.values()])
RAW = np.array([each.weight for each in REWARDBENCH_SUBSETS.values()])
WEIGHTS = RAW / [4 * RAW[section == SECTIONS].sum() for section in SECTIONS]
ROWS = np.array([each.rows for each in REWARDBENCH_SUBSETS.values()])
FAIR, STRONG = np.linspace(0.45, 0.9, len(ROWS)), np.linspace(0.92, 1, len(ROWS))


def design(fraction, copies):
    """RewardBench's subsets at a fraction of their size, with each prompt `copies` times."""
    subsets = np.repeat(np.arange(len(ROWS)), np.ceil(ROWS * fraction).astype(int))
    groups = np.repeat(np.arange(len(subsets)), copies)
    return Strata(subsets[groups], WEIGHTS[subsets[groups]], groups), subsets, groups


def coverage(estimates, truth):
    return np.mean([each.low <= truth <= each.high for each in estimates])


@pytest.mark.parametrize("truth", [FAIR, STRONG], ids=["fair", "strong"])
@pytest.mark.parametrize(
    ("fraction", "copies", "most"), [(1, 1, 0.97), (0.2, 3, 0.97), (0.01, 1, 0.995)]
)
def test_means_cover_the_truth(truth, fraction, copies, most):
    strata, subsets, groups = design(fraction, copies)
    wins = np.random.default_rng(0).random((DRAWS, len(subsets))) < truth[subsets]
    covered = coverage((strata.mean(each[groups]) for each in wins), truth @ WEIGHTS)
    assert 0.93 <= covered <= most


def difference_coverage(won, lost, fraction, copies):
    """One model alone is right on `won` of the prompts, and the other on `lost`."""
    strata, subsets, groups = design(fraction, copies)
    luck = np.random.default_rng(0).random((DRAWS, len(subsets)))[:, groups]
    gaps = [strata.difference(each < won, each > 1 - lost) for each in luck]
    assert all((gap.p < 0.05) == (gap.low > 0 or gap.high < 0) for gap in gaps)
    return coverage(gaps, won - lost)


@pytest.mark.parametrize("lost", [0.1, 0.03], ids=["equal", "ahead"])
@pytest.mark.parametrize(("fraction", "copies"), [(1, 1), (0.2, 3)])
def test_differences_cover_the_truth(lost, fraction, copies):
    assert 0.93 <= difference_coverage(0.1, lost, fraction, copies) <= 0.97


@pytest.mark.parametrize(("won", "lost"), [(0.3, 0.1), (0.25, 0.25), (0.5, 0.5)])
def test_differences_on_38_pairs_cover_the_truth(won, lost):
    assert 0.93 <= difference_coverage(won, lost, 0.01, 1) <= 0.98


@pytest.mark.parametrize(("won", "lost"), [(0.1, 0.1), (0.1, 0.03), (0.06, 0)])
def test_rare_disagreements_on_38_pairs_are_covered(won, lost):
    """A sample may hold none. The least width that this calls for rarely misses a small gap."""
    assert difference_coverage(won, lost, 0.01, 1) >= 0.93


def test_a_prompt_in_several_subsets_is_one_observation():
    strata = Strata(np.repeat(range(6), 100), np.ones(600), np.tile(range(100), 6))
    wins = np.random.default_rng(0).random((DRAWS, 100)) < 0.7
    assert 0.93 <= coverage((strata.mean(np.tile(each, 6)) for each in wins), 0.7) <= 0.97


def test_credits_like_those_of_ties_are_covered():
    credits, chances = np.array([-0.01, 0.3, 0.6, 0.8, 1.01]), [0.03, 0.07, 0.2, 0.1, 0.6]
    strata = Strata(np.zeros(102), np.ones(102), np.repeat(range(51), 2))
    drawn = np.random.default_rng(0).choice(credits, (DRAWS, 51), p=chances).repeat(2, axis=1)
    covered = coverage((strata.mean(each, overshoot=0.01) for each in drawn), credits @ chances)
    assert 0.93 <= covered <= 0.99


@pytest.mark.parametrize(("wins", "n"), [(0, 1), (1, 1), (0, 20), (20, 20), (30, 100)])
def test_one_stratum_gives_the_plain_interval(wins, n):
    values, ones = np.arange(n) < wins, np.ones(n)
    ours, plain = Strata(ones, ones, range(n)).mean(values), share(values, ones, range(n))
    assert (ours.value, ours.low, ours.high) == pytest.approx((plain.value, plain.low, plain.high))


def test_subsets_that_are_all_right_or_all_wrong_leave_some_doubt():
    halves = np.repeat([0, 1], 50)
    strata = Strata(halves, np.ones(100), range(100))
    assert 0.45 < strata.mean(halves).low < 0.48
    same = strata.difference(halves, halves)
    assert (same.value, same.p, same.high) == (0, 1, pytest.approx(0.03, abs=0.002))
