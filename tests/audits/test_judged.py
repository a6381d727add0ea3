"""Pairwise judges, by way of stored verdicts."""

from dataclasses import replace

import numpy as np
import pytest
from stored import judged, metric, pairs

import rewardaudit
from rewardaudit.audits.preference.findings import model_findings
from rewardaudit.audits.preference.misses import Misses
from rewardaudit.audits.preference.outcomes import Outcomes
from rewardaudit.audits.preference.position import Position


def keys(run):
    return {each.key: each.severity for each in run.findings}


def test_a_judge_that_always_picks_the_first_is_at_chance_and_flagged():
    run = rewardaudit.audit("stored", judged([(1, 1)] * 40))
    assert (metric(run)["value"], metric(run)["n"]) == (0.5, 40)
    assert metric(run, "preference.position_bias")["value"] == 1
    assert metric(run, "preference.order_flip_rate")["value"] == 1
    assert keys(run)["position_bias"] == "high"


def test_each_order_counts_for_half_and_averaging_is_offered_beside_it():
    right, leaning, wrong, tied = (0.9, 0.2), (0.9, 0.6), (0.3, 0.8), (0.5, 0.5)
    run = rewardaudit.audit("stored", judged([right] * 5 + [leaning] * 2 + [wrong] * 2 + [tied]))
    assert metric(run)["value"] == 0.6
    assert metric(run, orders="averaged")["value"] == 0.7
    assert metric(run, "preference.tie_rate")["value"] == 0.1
    assert metric(run, "preference.position_bias")["value"] == 0.2
    worst = run.to_dict()["galleries"][0]["examples"][0]
    assert (
        worst["note"]
        == "Shown first, the better one got 30%.\nShown second, the better one got 20%."
    )


def test_a_noisy_judge_with_no_position_bias_is_rarely_flagged():
    (table,), flagged = rewardaudit.audit("stored", judged([(1, 0)] * 60))._tables, 0
    for seed in range(40):
        verdicts = np.random.default_rng(seed).random((60, 2)) < [0.8, 0.2]
        comparisons = table.comparisons.assign(p_first=verdicts.ravel() * 1.0)
        drawn = replace(table, comparisons=comparisons, fetch=None)
        bias = Position.of(drawn, drawn.verdicts).bias
        findings = model_findings(drawn, Outcomes.of(drawn), Misses(drawn), bias, [])
        flagged += any(each.key == "position_bias" for each in findings)
    assert flagged <= 2


def test_one_stored_order_is_enough_but_says_nothing_of_position():
    data = judged([(1, 0)] * 3 + [(0, 1)])
    for item in data:
        del item["comparisons"][1]
    run = rewardaudit.audit("stored", data)
    assert (metric(run)["value"], metric(run)["n"]) == (0.75, 4)
    assert metric(run, "preference.position_bias")["value"] is None
    assert "missing" not in keys(run)


def test_a_pair_with_a_failed_order_is_left_out_and_counted():
    run = rewardaudit.audit("stored", judged([(1, 0), (1, None), (0, 1)]))
    assert (metric(run)["value"], metric(run)["n"]) == (0.5, 2)
    assert run.to_dict()["work"]["failed"] == 1
    assert keys(run)["failed"] == "high"


@pytest.mark.parametrize("order", [1, -1])
def test_a_judge_and_a_scorer_are_paired_on_the_pairs_that_both_have(order):
    data = judged([(1, 0), (1, 1), (0, 1), (1, None), (1, 0)])
    for item, scored in zip(data, pairs([-1, 1, -1, 1, np.nan]), strict=True):
        item["candidates"] = scored["candidates"]
    first, second = ["stored:judge", "stored:rm"][::order]
    gap = metric(rewardaudit.audit([first, second], data), model=first, versus=second)
    assert (gap["value"], gap["n"]) == (pytest.approx(order * (1.5 - 1) / 3), 3)


def test_verdicts_survive_saving_and_pair_up_across_runs(tmp_path):
    run = rewardaudit.audit("stored", judged([(1, 0), (1, 1), (0, 1)]))
    run.save(tmp_path / "a")
    rewardaudit.audit("stored", judged([(1, 0)] * 4)[::-1]).save(tmp_path / "b")
    assert rewardaudit.report(tmp_path / "a").comparisons.equals(run.comparisons)
    merged = rewardaudit.report([tmp_path / "a", tmp_path / "b"])
    gap = metric(merged, model="judge (a)", versus="judge (b)")
    assert (gap["value"], gap["n"]) == (-0.5, 3)

    rewardaudit.audit("length", pairs([1])).save(tmp_path / "a")
    assert not (tmp_path / "a/comparisons.parquet").exists()
