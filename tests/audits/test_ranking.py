from itertools import combinations

import numpy as np
import pytest
from stored import pairs

import rewardaudit
from rewardaudit.audits.preference import ACCURACY
from rewardaudit.audits.ranking import rank
from rewardaudit.stats.intervals import paired_difference


def margins(accuracy, seed, count=400):
    return np.where(np.random.default_rng(seed).random(count) < accuracy, 1, -1)


def places(run):
    (ranking,) = run.to_dict()["rankings"]
    return {place["model"]: place for place in ranking["places"]}


def audit(data, model="stored", **options):
    return rewardaudit.audit(model, data=data, only="preference", **options)


def test_twins_share_their_ranks_and_clear_gaps_settle_the_rest():
    middling = margins(0.7, 0)
    others = {"twin": np.roll(middling, 1), "best": margins(0.95, 1), "worst": margins(0.4, 2)}
    found = places(audit(pairs(middling, others)))

    assert list(found) == ["best", "rm", "twin", "worst"]
    assert [(each["best"], each["worst"]) for each in found.values()] == [
        (1, 1),
        (2, 3),
        (2, 3),
        (4, 4),
    ]
    assert [each["too_close_to"] for each in found.values()] == [[], ["twin"], ["rm"], []]
    gap = found["worst"]["behind_leader"]
    assert (gap["model"], gap["versus"]) == ("worst", "best")
    assert gap["value"] == pytest.approx((others["worst"] > 0).mean() - (others["best"] > 0).mean())
    assert gap["low"] < gap["value"] < gap["high"] < 0


def test_equally_good_models_are_rarely_put_in_order():
    def is_ordered(seed):
        wins = {name: margins(0.7, [seed, at], 60) > 0 for at, name in enumerate("abcd")}
        gaps = [
            ACCURACY.row(
                {"model": a, "versus": b, "data": "pairs"},
                {},
                paired_difference(wins[a] * 1, wins[b] * 1, np.ones(60), np.arange(60)),
                "",
            )
            for a, b in combinations(wins, 2)
        ]
        (ranking,), _ = rank(gaps)
        return any((each.best, each.worst) != (1, 4) for each in ranking.places)

    assert sum(map(is_ordered, range(200))) <= 10


def test_a_handful_of_prompts_settles_nothing():
    found = places(audit(pairs([1] * 8, {"other": [-1] * 8})))

    assert [each["too_close_to"] for each in found.values()] == [["other"], ["rm"]]


def test_a_model_cannot_lead_by_skipping_the_hard_items():
    data = pairs([1] * 100 + [-1] * 100, {"picky": [1] * 70 + [-1] * 130})
    for item in data[100:]:
        del item["candidates"][0]["scores"]["picky"]

    assert list(places(audit(data))) == ["rm", "picky"]


def test_merged_runs_get_one_ranking_and_one_verdict_for_each_two_models(tmp_path):
    data = pairs(margins(0.9, 0), {"middle": margins(0.7, 1), "low": margins(0.5, 2)})
    audit(data, ["stored:rm", "stored:low"]).save(tmp_path / "ends")
    audit(data, "stored:middle").save(tmp_path / "middle")
    run = rewardaudit.report([tmp_path / "ends", tmp_path / "middle"])

    assert list(places(run)) == ["stored:rm", "stored:middle", "stored:low"]
    verdicts = [(each.model, each.key) for each in run.findings if each.key.startswith("versus")]
    assert len(verdicts) == len(set(verdicts)) == 3


def test_a_model_with_a_few_items_does_not_reorder_the_others():
    few = [1, 1, 1] + [np.nan] * 397
    data = pairs([-1] * 3 + [1] * 397, {"second": [1] * 360 + [-1] * 40, "sparse": few})
    found = places(audit(data))

    assert [model for model in found if model != "sparse"] == ["rm", "second"]
    assert found["rm"]["worst"] < found["second"]["worst"]


def test_runs_on_overlapping_samples_get_one_ranking(tmp_path):
    others = {"b": margins(0.8, 1), "c": margins(0.6, 2), "d": margins(0.4, 3)}
    data = pairs(margins(0.97, 0), others)
    audit(data[:300], ["stored:rm", "stored:d"]).save(tmp_path / "early")
    audit(data[100:], ["stored:b", "stored:c"]).save(tmp_path / "late")
    run = rewardaudit.report([tmp_path / "early", tmp_path / "late"])
    run.save(tmp_path / "both")

    for each in (run, rewardaudit.report(tmp_path / "both")):
        ranks = [(name, place["best"], place["worst"]) for name, place in places(each).items()]
        order = enumerate(("rm", "b", "c", "d"), start=1)
        assert ranks == [(f"stored:{name}", at, at) for at, name in order]


def test_a_lead_that_is_not_trusted_says_why():
    def verdict(data):
        summaries = {(each.model, each.key): each.summary for each in audit(data).findings}
        return summaries["other", "versus:rm"]

    assert "It takes 10 prompts" in verdict(pairs([1] * 8, {"other": [-1] * 8}))
    others = {"other": [-1] * 6 + [1] * 94, "between": [-1] * 3 + [1] * 97}
    assert "Among 3 comparisons" in verdict(pairs([1] * 100, others))


def test_runs_with_no_item_in_common_say_so(tmp_path):
    data = pairs([1] * 4)
    for name, part in (("early", data[:2]), ("late", data[2:])):
        audit(part).save(tmp_path / name)
    result = rewardaudit.report([tmp_path / "early", tmp_path / "late"]).to_dict()

    assert result["rankings"] == []
    said = [each["model"] for each in result["skipped"] if "same items" in each["reason"]]
    assert said == ["rm (early)", "rm (late)"]
