import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp

from rewardaudit.stats.discoveries import significant
from rewardaudit.stats.intervals import paired_difference, share

SIMULATIONS = 3000
REPEATS = {
    "none": lambda rng, prompts: np.ones(prompts, dtype=int),
    "five each": lambda rng, prompts: np.full(prompts, 5),
    "uneven": lambda rng, prompts: rng.geometric(0.2, prompts),
}


def repeated_prompts(rng, repeats, prompts, accuracy):
    """A row per pair. Prompts differ in difficulty, so the pairs of one prompt tend to agree."""
    groups = np.repeat(np.arange(prompts), REPEATS[repeats](rng, prompts))
    ease = rng.beta(2 * accuracy, 2 * (1 - accuracy), prompts)
    return rng.random(len(groups)) < ease[groups], groups


def coverage(estimates, truth):
    return np.mean([each.low <= truth <= each.high for each in estimates])


@pytest.mark.parametrize("repeats", REPEATS)
@pytest.mark.parametrize(("prompts", "accuracy"), [(50, 0.7), (200, 0.5), (200, 0.9)])
def test_intervals_cover_the_truth_95_percent_of_the_time(repeats, prompts, accuracy):
    rng = np.random.default_rng(0)
    samples = (repeated_prompts(rng, repeats, prompts, accuracy) for _ in range(SIMULATIONS))
    estimates = [share(wins, np.ones(len(wins)), groups) for wins, groups in samples]
    assert 0.93 <= coverage(estimates, accuracy) <= 0.97


@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_a_share_of_zero_allows_for_prompts_whose_pairs_all_go_one_way(rate):
    rng, sizes = np.random.default_rng(0), np.array([28, 15, 15, 10, 6, 3, 3, 2, 1, 1, 1, 1])
    flips = (rng.random((500, len(sizes))) < rate) * sizes
    estimates = [share(each, sizes, np.arange(len(sizes))) for each in flips]
    assert coverage(estimates, rate) >= 0.95


def test_the_simulation_exposes_an_interval_that_ignores_prompts():
    rng = np.random.default_rng(0)
    samples = (repeated_prompts(rng, "uneven", 200, 0.7)[0] for _ in range(500))
    estimates = [share(wins, np.ones(len(wins)), np.arange(len(wins))) for wins in samples]
    assert coverage(estimates, 0.7) < 0.8


@pytest.mark.parametrize("repeats", REPEATS)
@pytest.mark.parametrize("prompts", [50, 200])
def test_paired_intervals_cover_the_truth_95_percent_of_the_time(repeats, prompts):
    rng = np.random.default_rng(0)
    estimates = []
    for _ in range(SIMULATIONS):
        first, groups = repeated_prompts(rng, repeats, prompts, 0.7)
        # The second model keeps 80% of the first's wins, by prompt, and mends 10% of its misses.
        chance = np.where(first, rng.beta(1.6, 0.4, prompts)[groups], 0.1)
        second = rng.random(len(groups)) < chance
        estimates.append(paired_difference(first * 1, second * 1, np.ones(len(groups)), groups))
    assert 0.93 <= coverage(estimates, 0.7 - (0.7 * 0.8 + 0.3 * 0.1)) <= 0.97


@pytest.mark.parametrize("wins", [0, 3, 210, 400])
def test_independent_pairs_get_the_wilson_interval(wins):
    ours = share(np.arange(400) < wins, np.ones(400), np.arange(400))
    wilson = binomtest(wins, 400).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx((wilson.low, wilson.high), abs=5e-4)


def test_copies_of_a_prompt_add_no_certainty():
    wins, groups = np.arange(40) % 3 > 0, np.arange(40)
    once = share(wins, np.ones(40), groups)
    tenfold = share(np.tile(wins, 10), np.ones(400), np.tile(groups, 10))
    assert tenfold.n == 400
    assert (tenfold.low, tenfold.high) == pytest.approx((once.low, once.high))


def test_one_prompt_says_next_to_nothing():
    estimate = share([45], [45], [0])
    assert estimate.low < 0.05
    assert estimate.high == 1
    gap = paired_difference([45], [0], [45], [0])
    assert (gap.low, gap.high) == (-1, 1)


def test_models_that_never_disagree_may_still_differ_a_little():
    wins = np.arange(100) % 2
    gap = paired_difference(wins, wins, np.ones(100), np.arange(100))
    assert (gap.value, gap.p) == (0, 1)
    assert gap.high == -gap.low == pytest.approx(3 / 100, abs=0.002)  # The rule of three.


def test_a_paired_p_value_is_close_to_the_paired_t_test():
    first, second = np.random.default_rng(0).random((2, 2000)) < [[0.73], [0.70]]
    gap = paired_difference(first * 1, second * 1, np.ones(2000), np.arange(2000))
    assert gap.p == pytest.approx(ttest_1samp(first * 1 - second, 0).pvalue, rel=0.05)


def test_p_values_agree_with_intervals():
    estimate = share(np.arange(90) % 3 > 0, np.ones(90), np.arange(90) // 2)
    assert estimate.p_against(estimate.low) == pytest.approx(0.05)
    assert estimate.p_against(estimate.high) == pytest.approx(0.05)


def test_no_trials_give_no_estimate():
    assert share([0], [0], [1]) is None
    assert paired_difference([], [], [], []) is None


def test_benjamini_hochberg_steps_up():
    # The thresholds are 0.0125, 0.025, 0.0375 and 0.05; the third rescues the second.
    assert significant({"a": 0.01, "b": 0.03, "c": 0.035, "d": 0.2}) == {"a", "b", "c"}
    assert significant({}) == set()
