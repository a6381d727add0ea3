"""Items with more candidates than can be paired off, as best-of-10,000 samples have."""

import numpy as np
import pytest
from stored import metric

import rewardaudit
from rewardaudit.data.limits import CANDIDATES
from rewardaudit.stats.best_of_n import mean_best_of_n
from rewardaudit.stats.pairs import MOST_PAIRED, labelled_pairs

SIZE = 1500


@pytest.fixture
def item():
    """Model "a" is always right, and "b" on just the first half of the correct candidates."""
    candidates = [
        {
            "text": f"{at}",
            "correct": bool(at % 2),
            "scores": {"a": at % 2, "b": at % 2 * (1 if at < SIZE / 2 else -1)},
        }
        for at in range(SIZE)
    ]
    return {"prompt": "q", "candidates": candidates}


def test_accuracy_is_exact_and_what_lists_pairs_takes_a_sample(item):
    run = rewardaudit.audit("stored", [item, item], only="preference,comparison,soundness")
    accuracy = metric(run, model="b")
    assert (accuracy["value"], accuracy["n"]) == (0.5, SIZE**2 / 2)
    rate = metric(run, "comparison.disagreement_rate", versus="b")
    assert rate["value"] == pytest.approx(0.5, abs=0.05)
    assert rate["n"] <= MOST_PAIRED**2 / 2
    assert metric(run, "soundness.repeated_pairs", model="a")["value"] == 0.5


def test_the_widest_item_lists_few_pairs():
    labels = np.arange(float(CANDIDATES))
    [(better, worse)] = labelled_pairs(np.zeros(CANDIDATES, int), labels)
    assert len(better) == MOST_PAIRED * (MOST_PAIRED - 1) / 2
    assert (better > worse).all()
    assert better.max() > 0.99 * CANDIDATES


@pytest.mark.parametrize("k", [1, 100, CANDIDATES])
def test_the_mean_best_rank_of_the_widest_item_is_the_textbooks(k):
    ranks, ns = np.arange(1.0, CANDIDATES + 1), np.arange(1, k + 1)
    [found] = mean_best_of_n(np.zeros(CANDIDATES, int), ranks, ranks, k)
    assert found == pytest.approx((ns * (CANDIDATES + 1) / (ns + 1)).mean(), rel=1e-9)


def test_a_judge_is_not_asked_for_millions_of_verdicts_on_one_item(item):
    item["comparisons"] = [{"model": "judge", "first": 0, "second": 1, "p_first": 0.0}]
    with pytest.raises(rewardaudit.DataError, match=r"1,500 candidates.*judge.*1,024"):
        rewardaudit.audit("stored:judge", [item], only="preference")
