import numpy as np
import pytest
from stored import pairs

import rewardaudit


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
        first, *rest = (margins(0.7, [seed, model], 60) for model in range(4))
        found = places(audit(pairs(first, dict(zip("abc", rest, strict=True)))))
        return any((each["best"], each["worst"]) != (1, 4) for each in found.values())

    assert sum(map(is_ordered, range(40))) <= 4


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
