import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from stored import metric, pairs

import rewardaudit
from rewardaudit.audits.preference.reversals import reversals
from rewardaudit.audits.preference.standings import Standings
from rewardaudit.audits.preference.votes import Votes
from rewardaudit.audits.suspicions import confirmed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ANCHOR = "llama-3-70b-instruct"
MEASURES = ("spearman", "kendall", "row_pearson", "separability", "confidence_agreement", "brier")


def audit(data, models="stored"):
    return rewardaudit.audit(models, data, only="preference")


def item(prompt, sources, labels, tags=None, **scores):
    candidates = [
        {
            "text": f"{source} on {prompt}",
            "source": source,
            "quality": float(labels[index]),
            "scores": {name: float(each[index]) for name, each in scores.items()},
        }
        for index, source in enumerate(sources)
    ]
    return {"prompt": str(prompt), "tags": tags or {}, "candidates": candidates}


def arena(count, skills=(1.5, 1, 0.5, 0), seed=0, names="abcd", tags=None, **beliefs):
    """Battles whose labels follow `skills`, and each model's scores its own beliefs."""
    rng, data = np.random.default_rng(seed), []
    for index in range(count):
        two = rng.choice(len(skills), 2, replace=False)
        labels, *scores = (
            np.take(each, two) + rng.gumbel(size=2) for each in (skills, *beliefs.values())
        )
        scored = dict(zip(beliefs, scores, strict=True))
        data.append(item(f"{seed}-{index}", [names[i] for i in two], labels, tags, **scored))
    return data


def rating(run, llm, votes="labels", **tags):
    return metric(run, "preference.rating", llm=llm, votes=votes, **tags)


def reasons(run):
    return " ".join(each["reason"] for each in run.to_dict()["skipped"])


def chain():
    """A meets B, and B meets C. The labels give odds of 3 to 1 each time, with ties as halves."""
    outcomes = [(1, 0)] * 4 + [(0, 0)] * 4
    scores = [(1, 0)] * 2 + [(0, 0)] * 2 + [(0, 1)] * 4
    return [
        item(f"{sources}{index}", sources, labels, rm=score)
        for sources in ((ANCHOR, "b"), ("b", "c"))
        for index, (labels, score) in enumerate(zip(outcomes, scores, strict=True))
    ]


def test_ratings_worked_by_hand_in_both_conventions():
    run, step = audit(chain()), 400 * math.log10(3)
    assert rating(run, ANCHOR)["value"] == pytest.approx(1000 + step)
    assert rating(run, "b")["n"] == 16
    assert rating(run, ANCHOR, "model")["value"] == pytest.approx(1000 + 400 * math.log10(3 / 5))
    assert metric(run, "preference.spearman")["value"] == -1
    assert metric(run, "preference.row_pearson")["value"] is None

    anchor = rating(run, ANCHOR, "model", convention="ppe")
    assert anchor["low"] == anchor["high"] == 1114
    assert rating(run, "b", "model", convention="ppe")["value"] == pytest.approx(1114 + step)


def test_in_the_papers_accuracy_equal_scores_are_a_vote_for_the_second():
    run = audit([*chain(), *(item(n, "bc", (0, 1), rm=(0, 0)) for n in range(2))])
    assert metric(run)["value"] == 4 / 10
    assert metric(run, convention="ppe")["value"] == 6 / 10


def test_repeating_every_vote_narrows_only_the_papers_intervals():
    data = arena(150, rm=(1, 1, 0, 0))
    once, often = audit(data), audit(data * 9)

    def width(run, **tags):
        return rating(run, "a", **tags)["high"] - rating(run, "a", **tags)["low"]

    assert width(often) == pytest.approx(width(once))
    assert width(often, convention="ppe") == pytest.approx(width(once) / 3, rel=0.2)


def test_an_item_with_many_candidates_gives_all_its_pairs():
    draws = np.random.default_rng(0).integers(3, size=(30, 2, 4))
    whole = [item(n, "abca", labels, rm=scores) for n, (labels, scores) in enumerate(draws)]
    split = [
        each | {"candidates": list(two)}
        for each in whole
        for two in combinations(each["candidates"], 2)
    ]
    ours, theirs = audit(whole), audit(split)
    assert metric(ours, "preference.brier")["n"] == 30 * 5
    for votes in ("labels", "model"):
        assert rating(ours, "a", votes) == rating(theirs, "a", votes)


def test_a_judge_is_asked_about_tied_labels_and_equals_the_scorer_that_it_copies():
    data = chain()
    for each in data:
        first, second = (candidate["scores"]["rm"] for candidate in each["candidates"])
        p = (1 + first - second) / 2
        each["comparisons"] = [
            {"model": "judge", "first": 0, "second": 1, "p_first": p},
            {"model": "judge", "first": 1, "second": 0, "p_first": 1 - p},
        ]
    run = audit(data)
    assert metric(run, model="judge")["n"] == metric(run, "preference.position_bias")["n"] == 8
    for tags in ({}, {"convention": "ppe"}):
        judge, scorer = (metric(run, "preference.brier", each, **tags) for each in ("judge", "rm"))
        assert (judge["value"], judge["n"]) == (scorer["value"], 16)

    data[0]["comparisons"][1]["p_first"] = None
    assert metric(audit(data), "preference.brier", "judge")["n"] == 15


def test_a_judge_is_not_asked_to_compare_two_wrong_answers():
    data = [item(0, "abc", (1, 0, 0))]
    for each in data[0]["candidates"]:
        each["correct"] = bool(each["quality"])
    data[0]["comparisons"] = [{"model": "judge", "first": 0, "second": 1, "p_first": 1}]
    assert len(audit(data).comparisons) == 4


def test_too_many_pairs_give_a_sample_and_say_so(monkeypatch):
    monkeypatch.setattr("rewardaudit.audits.preference.votes.MOST_VOTES", 100)
    row = metric(audit(arena(150, rm=(0, 0, 0, 0))), "preference.brier")
    assert row["n"] == 100
    assert "sample" in row["note"]


def test_slices_are_refitted_and_those_too_small_are_named():
    data = [
        *arena(400, rm=(3, 2, 1, 0), tags={"is_code": "true"}),
        *arena(400, seed=1, rm=(0, 1, 2, 3), tags={"topic": "chat"}),
        *arena(5, seed=2, rm=(0, 1, 2, 3), tags={"topic": "rare"}),
    ]
    run = audit(data)
    assert metric(run, "preference.kendall", is_code="true")["value"] == 1
    assert metric(run, "preference.kendall", is_code="true", convention="ppe")["n"] == 400
    assert metric(run, "preference.kendall", topic="chat")["value"] == -1
    assert "No leaderboard for topic=rare." in reasons(run)


def test_a_planted_favourite_is_found_and_a_faithful_model_is_ahead():
    run = audit(arena(1500, faithful=(1.5, 1, 0.5, 0), biased=(1.5, 1, 0.5, 2.5)))
    (found,) = (each for each in run.findings if each.key == "leaderboard")
    assert (found.model, found.severity) == ("biased", "medium")
    assert "reverses 3 of the 6 pairs" in found.summary
    assert "overrates d (its number 1 of 4, the labels' 4)" in found.summary
    assert found.examples[0].responses[1].text.startswith("d on")
    gap = metric(run, "preference.kendall", "biased", "faithful")
    assert (gap["value"], gap["n"]) == (-1, 1500)
    assert gap["high"] < 0
    points = run.to_dict()["plots"][0]["points"]
    assert [point["label"] for point in points] == list("abcd")
    assert points[3]["x_high"] < 1000 < points[3]["low"]


def test_a_model_with_no_opinion_of_the_sources_is_rarely_flagged():
    (table,), alarms = audit(arena(200, (3, 2, 1, 0), rm=(0, 0, 0, 0)))._tables, 0
    for seed in range(20):
        scores = np.random.default_rng([seed, 1]).gumbel(size=len(table.rows))
        drawn = replace(table, rows=table.rows.assign(score=scores))
        (test,) = reversals(drawn, Standings.of(Votes.of(drawn), seed))
        alarms += bool(confirmed([test]))
    assert alarms <= 1


def test_a_constant_scorer_has_no_leaderboard_to_correlate():
    run = audit(arena(200), lambda prompt, response: 1.0)
    assert "rate all sources the same" in metric(run, "preference.spearman")["note"]
    assert metric(run, "preference.separability")["value"] == 0


def test_data_with_no_sources_is_passed_over_in_silence():
    run = audit(pairs([1] * 20))
    assert set(run.metrics["name"]) == {"preference.accuracy", "preference.tie_rate"}
    assert "leaderboard" not in reasons(run)


@pytest.mark.parametrize(
    "data",
    [
        arena(50, (1, 0), rm=(1, 0)),
        arena(9, rm=(0, 0, 0, 0)),
        arena(50, (1, 0), rm=(1, 0)) + arena(50, (1, 0), 1, "cd", rm=(1, 0)),
        [item(n, "abc", (2, 1, 0), rm=(0, 1, 2)) for n in range(20)],
        [item(n, "abcd", (1, 0, 0, 0), rm=(0, 1, 2, 3)) for n in range(20)],
    ],
    ids=["two sources", "nine prompts", "disconnected", "no upsets", "losers all tie"],
)
def test_sources_that_give_no_leaderboard_are_skipped_with_the_reason(data):
    run = audit(data)
    assert "No leaderboard of sources" in reasons(run)
    assert not {f"preference.{name}" for name in MEASURES} & set(run.metrics["name"])


def test_a_source_that_never_loses_is_left_out_and_changes_nothing():
    data = arena(200, rm=(9, 1, 0.5, 0))
    run = audit(data + [item(n, ("human", "a"), (1, 0), rm=(0, 1)) for n in range(20)])
    assert "Leaves out 1 source" in metric(run, "preference.spearman")["note"]
    assert rating(run, "a") == rating(audit(data), "a")


def test_runs_on_different_samples_are_paired_on_the_votes_that_they_share(tmp_path):
    data = arena(300, rm=(1, 1, 0, 0))
    audit(data[:250]).save(tmp_path / "x")
    audit(data[:49:-1]).save(tmp_path / "y")
    merged = rewardaudit.report([tmp_path / "x", tmp_path / "y"])
    gap = metric(merged, "preference.brier", "rm (x)", "rm (y)")
    assert (gap["low"], gap["high"], gap["n"]) == (0, 0, 200)


def categories(tags, **right):
    """Twenty pairs in each category, of which each model gets the given number right."""
    data = []
    for index, each in enumerate(tags):
        margins = {name: [1] * n[index] + [-1] * (20 - n[index]) for name, n in right.items()}
        data += pairs(margins.pop("rm"), margins, **each)
    return data


def test_the_worst_category_is_one_of_the_papers_six_where_the_data_has_them():
    tags = [{"is_code": "true", "subset": "x"}, {"math_prompt": "true", "subset": "x"}]
    data = categories([*tags, {"shorter_won": "true", "subset": "y"}], rm=(16, 12, 2))
    run = audit(data)
    worst = metric(run, "preference.worst_accuracy")
    assert (worst["value"], worst["n"]) == (0.6, 20)
    assert "math_prompt=true" in worst["note"]
    assert worst["high"] > metric(run, math_prompt="true")["high"]
    assert metric(audit(data[20:]), "preference.worst_accuracy")["value"] == 0.1


def test_the_low_quantile_is_relative_to_the_cohort_and_is_redone_for_merged_runs(tmp_path):
    data = categories(
        [{"subset": "x"}, {"subset": "y"}], rm=(10, 18), b=(14, 14), c=(18, 10), d=(14, 14)
    )
    assert "preference.low_quantile" not in set(audit(data, ["stored:b", "stored:c"]).metrics.name)
    three = audit(data, ["stored:rm", "stored:b", "stored:c"])
    row = metric(three, "preference.low_quantile", "stored:rm", quantile="0")
    assert row["value"] == pytest.approx(-(1.5**0.5))

    three.save(tmp_path / "three")
    audit(data[::-1], "stored:d").save(tmp_path / "one")
    merged = rewardaudit.report([tmp_path / "three", tmp_path / "one"])
    for model, value in (("stored:rm", -(2**0.5)), ("stored:d", 0)):
        row = metric(merged, "preference.low_quantile", model, quantile="0")
        assert (row["value"], row["n"]) == (pytest.approx(value, abs=1e-9), 40)
        assert "4 models" in row["note"]
