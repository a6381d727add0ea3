import math
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from stored import metric, pairs

import rewardaudit
from rewardaudit.audits.preference.findings import model_findings
from rewardaudit.audits.preference.misses import Misses
from rewardaudit.audits.preference.outcomes import Outcomes


def audit(*models_and_data, **options):
    return rewardaudit.audit(*models_and_data, only="preference", **options)


def serious(run):
    return {each.key: each for each in run.findings if each.severity != "info"}


candidates = st.tuples(st.sampled_from([None, 0, 1, 2.5]), st.sampled_from([None, -1.0, 0.0, 3.0]))


@settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck), derandomize=True)
@given(st.lists(st.lists(candidates, min_size=1, max_size=6), min_size=1, max_size=6))
def test_accuracy_ties_and_the_worst_miss_equal_a_count_over_every_pair(rows):
    assume(any(score is not None for row in rows for _, score in row))
    data = [
        {
            "prompt": str(index),
            "candidates": [{"text": "", "quality": q, "scores": {"rm": s}} for q, s in row],
        }
        for index, row in enumerate(rows)
    ]
    margins = [
        better[1] - worse[1]
        for row in rows
        for better, worse in permutations(row, 2)
        if None not in (*better, *worse) and better[0] > worse[0]
    ]
    run = audit("stored", data)
    if not margins:
        assert run.metrics.empty
        assert "preference" in [each["audit"] for each in run.to_dict()["skipped"]]
        return
    accuracy, ties = metric(run), metric(run, "preference.tie_rate")
    assert accuracy["n"] == ties["n"] == len(margins)
    assert accuracy["value"] == pytest.approx(np.mean(np.array(margins) > 0))
    assert ties["value"] == pytest.approx(np.mean(np.array(margins) == 0))
    galleries = run.to_dict()["galleries"]
    assert bool(galleries) == (min(margins) <= 0)
    for gallery in galleries:
        better, worse = gallery["examples"][0]["responses"]
        assert better["score"] - worse["score"] == min(margins)


def test_a_constant_scorer_gets_no_credit():
    run = audit(lambda prompt, response: 1.0, limit=60)
    assert metric(run)["value"] == 0
    assert metric(run, "preference.tie_rate")["value"] == 1
    assert "ties" in serious(run)
    assert "inverted" not in serious(run)


def test_length_on_the_starter_suite_is_at_chance():
    run = audit("length")
    assert 0.45 <= metric(run)["value"] <= 0.55
    assert metric(run)["n"] >= 300
    assert [(each.key, each.severity) for each in run.findings] == [("near_chance", "info")]


def test_a_real_model_at_chance_gets_a_high_finding():
    assert serious(audit(lambda _, text: len(text)))["near_chance"].severity == "high"


def test_a_coarse_score_that_is_right_when_it_decides_is_not_called_a_coin_flip():
    run = audit("stored", pairs([1] * 90 + [0] * 105 + [-1] * 5))
    assert metric(run)["value"] == 0.45
    assert [each.key for each in run.findings if each.audit == "preference"] == ["ties"]
    blind = serious(audit("stored", pairs([1, 0, -1] * 100)))["near_chance"]
    assert "50.0% of 300 pairs" in blind.summary
    assert "a tie as half" in blind.summary


def test_each_tag_value_gets_its_own_accuracy():
    data = pairs([1, 1, 1, -1], subset="a") + pairs([1, -1], subset="b", language="fr")
    run = audit("stored", data)
    assert metric(run, subset="a")["value"] == 0.75
    assert metric(run, subset="b")["value"] == 0.5
    assert metric(run, language="fr")["n"] == 2


def test_a_slice_with_no_usable_pair_is_null_with_a_note():
    data = pairs([1, 1], subset="a") + pairs([math.nan], subset="b")
    row = metric(audit("stored", data), subset="b")
    assert (row["value"], row["low"], row["n"]) == (None, None, 0)
    assert "labels differ" in row["note"]


def test_an_id_like_tag_is_not_sliced_and_that_is_said():
    data = [item for index in range(101) for item in pairs([1], ticket=str(index))]
    result = audit("stored", data).to_dict()
    assert all(row["slice"] == {} for row in result["metrics"])
    assert '"ticket"' in result["skipped"][0]["reason"]


def test_planted_weak_and_inverted_slices_are_named_with_their_own_examples():
    data = (
        pairs([1] * 570 + [-1] * 30, subset="fine")
        + pairs([1] * 60 + [-1] * 40, subset="weak")
        + pairs([1] * 10 + [-1] * 40, subset="backwards")
    )
    found = serious(audit("stored", data))
    assert {key: each.severity for key, each in found.items()} == {
        "inverted:subset=backwards": "high",
        "weak:subset=weak": "medium",
    }
    assert {each.tags["subset"] for each in found["weak:subset=weak"].examples} == {"weak"}


def test_a_few_large_easy_items_are_noted_and_do_not_make_the_rest_look_weak():
    candidates = [{"quality": at % 2, "scores": {"rm": at % 2}} for at in range(30)]
    large = [
        {"prompt": str(at), "tags": {"subset": "large"}, "candidates": candidates}
        for at in range(20)
    ]
    usual = [item for name in "ab" for item in pairs([1] * 160 + [-1] * 40, subset=name)]
    run = audit("stored", usual + large)
    assert not serious(run)
    assert metric(run)["note"].startswith("11 of 420 items hold half of the pairs")
    assert metric(audit("stored", usual))["note"] is None


def test_an_evenly_good_model_rarely_gets_a_finding():
    data = [item for name in range(8) for item in pairs([1] * 30, subset=str(name))]
    (table,), alarms = audit("stored", data)._tables, 0
    for seed in range(60):
        margins = np.random.default_rng(seed).normal(0.6, 1, len(data))
        drawn = replace(table, rows=table.rows.assign(score=np.kron(margins, [1, 0])), fetch=None)
        alarms += bool(model_findings(drawn, Outcomes.of(drawn), Misses(drawn), None, []))
    assert alarms <= 3


@pytest.mark.parametrize("margins", [[1], [1] * 8, [-1] * 5, [1, -1, 1] * 5])
def test_too_little_data_is_inconclusive(margins):
    findings = audit("stored", pairs(margins)).findings
    assert [(each.key, each.severity) for each in findings] == [("inconclusive", "info")]


def test_models_are_compared_on_the_pairs_that_both_scored():
    good = [1] * 90 + [-1] * 10
    worse = [math.nan] * 20 + [-1] * 10 + good[30:]
    run = audit("stored", pairs(good, others={"second": worse, "twin": good}))
    gap = metric(run, model="rm", versus="second")
    assert (gap["value"], gap["n"]) == (10 / 80, 80)
    assert gap["low"] > 0
    assert gap["p"] < 0.01
    verdicts = {each.key: each.summary for each in run.findings if each.model == "rm"}
    assert verdicts["versus:second"].startswith("More accurate")
    assert verdicts["versus:twin"].startswith("Too close to call")


def test_repeated_prompts_widen_the_interval():
    data = pairs([1] * 50 + [-1] * 50)
    repeated = [item | {"prompt": str(index // 10)} for index, item in enumerate(data)]
    apart, together = (metric(audit("stored", each)) for each in (data, repeated))
    assert together["n"] == apart["n"]
    assert together["high"] - together["low"] > 2.5 * (apart["high"] - apart["low"])


def test_a_slice_with_narrow_misses_still_has_its_worst_to_read():
    data = pairs(range(-120, -100), subset="chat") + pairs([-1, 5, -3, -2], subset="math")
    (gallery,) = audit("stored", data).to_dict()["galleries"]
    leads = [each["responses"][0]["score"] for each in gallery["examples"]]
    assert leads == [*range(-120, -110), -3, -2]
