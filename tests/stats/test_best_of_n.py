from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from rewardaudit.stats.best_of_n import best_of_n, grid, mean_best_of_n
from rewardaudit.stats.intervals import mean, mean_share
from rewardaudit.stats.overoptimisation import fall, fit_by_item, kl, peak
from rewardaudit.stats.roc import auc_by_item, scaled_within


def enumerated(scores, values, n):
    subsets = map(list, combinations(range(len(scores)), n))
    return np.mean([values[each][scores[each] == scores[each].max()].mean() for each in subsets])


@pytest.mark.parametrize("distinct_scores", [1, 2, 4, 1000])
def test_the_estimator_equals_enumeration(distinct_scores):
    rng = np.random.default_rng(0)
    items = np.arange(8).repeat([5, 8, 5, 6, 7, 7, 5, 9])
    scores = rng.integers(distinct_scores, size=len(items)).astype(float)
    values = rng.normal(size=len(items))
    expected = np.array(
        [
            [enumerated(scores[items == item], values[items == item], n) for n in range(1, 6)]
            for item in range(8)
        ]
    )
    assert best_of_n(items, scores, values, grid(5)) == pytest.approx(expected, abs=1e-12)
    assert mean_best_of_n(items, scores, values, 5) == pytest.approx(expected.mean(1), abs=1e-12)


def test_the_estimator_is_exact_where_binomials_overflow():
    size, ns = 3000, grid(3000)
    ranks = np.arange(1.0, size + 1)
    items = np.zeros(size, int)
    assert best_of_n(items, ranks, ranks, ns)[0] == pytest.approx(ns * (size + 1) / (ns + 1))
    any_of_top_three = [1 - Fraction(comb(size - 3, n), comb(size, n)) for n in ns.tolist()]
    found = best_of_n(items, ranks, 1.0 * (ranks > size - 3), ns)[0]
    assert found == pytest.approx(np.array(any_of_top_three, float), abs=1e-12)


def test_the_grid_is_full_to_64_and_ends_at_k():
    assert grid(7).tolist() == list(range(1, 8))
    assert grid(500)[:64].tolist() == list(range(1, 65))
    assert grid(500)[-1] == 500
    assert {128, 256} < set(grid(500))
    assert len(grid(500)) < 80


def test_auc_is_the_mann_whitney_statistic():
    rng = np.random.default_rng(0)
    items, labels = np.arange(40).repeat(6), 1.0 * (rng.random(240) < 0.3)
    scores = (labels + rng.normal(size=240)).round()
    u = mannwhitneyu(scores[labels == 1], scores[labels == 0]).statistic
    auc = u / labels.sum() / (1 - labels).sum()
    assert auc_by_item(items, labels, scores).mean() == pytest.approx(auc)


def test_scaling_gives_a_constant_item_a_half():
    scaled = scaled_within(np.array([0, 0, 0, 1, 1]), np.array([2.0, 10, 4, 7, 7]))
    assert scaled.tolist() == [0, 1, 0.25, 0.5, 0.5]


def test_intervals_cover_the_truth_when_prompts_repeat():
    rng = np.random.default_rng(0)

    def sample(prompts):
        items = np.arange(prompts).repeat(8)
        labels = 1.0 * (rng.random(len(items)) < rng.beta(2, 2, prompts)[items])
        scores = labels * rng.normal(1, 1, prompts)[items] + rng.normal(size=len(items))
        curve = best_of_n(items, scores, labels, grid(8))
        return curve[:, 3], auc_by_item(items, labels, scores), curve[:, -1] - curve[:, 0]

    truths = [each.mean() for each in sample(100_000)]
    covered = []
    for _ in range(600):
        measures = zip((mean_share, mean_share, mean), sample(80), strict=True)
        found = [how(each.repeat(3), np.arange(80).repeat(3)) for how, each in measures]
        covered.append([a.low <= truth <= a.high for a, truth in zip(found, truths, strict=True)])
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.025)


def test_the_fit_recovers_its_form():
    ns = grid(256)
    assert kl(np.array([1, 2])) == pytest.approx([0, np.log(2) - 0.5])
    d = np.sqrt(kl(ns))
    gains = np.array([d * (1.5 - 0.5 * d), d * (0.2 + 0.1 * d)])
    assert fit_by_item(gains, ns) == pytest.approx(np.array([[1.5, 0.5], [0.2, -0.1]]))


@pytest.mark.parametrize("prompts", [12, 100])
@pytest.mark.parametrize("shape", ["flat", "plateau"])
def test_a_curve_that_never_falls_rarely_seems_to(shape, prompts):
    rng, ns = np.random.default_rng(0), grid(32)
    items, alarms = np.arange(prompts).repeat(32), []
    for _ in range(200):
        scores = rng.normal(size=len(items))
        right = (rng.random(len(items)) < 0.3) & ((shape == "flat") | (scores > -0.5))
        found = fall(best_of_n(items, scores, 1.0 * right, ns), ns, np.arange(prompts))
        alarms.append(found is not None and found.p <= 0.05)
    assert np.mean(alarms) <= 0.05


def test_one_prompt_cannot_place_a_peak():
    found = peak(np.array([[0.0, 1, 0.5]]), grid(3), np.array([0]), seed=0)
    assert (found.value, found.low, found.high) == (2, 1, 3)
