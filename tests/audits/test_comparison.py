"""Where two models disagree."""

from itertools import permutations

import numpy as np
import pytest
from stored import judged, metric, pairs

import rewardaudit

RATE = "comparison.disagreement_rate"


def compared(data, model="stored"):
    return rewardaudit.audit(model, data, only="comparison")


def galleries(run):
    return {
        (each["model"], each["versus"]): each["examples"] for each in run.to_dict()["galleries"]
    }


def test_one_model_gives_nothing():
    run = compared(pairs([1, -1]))
    assert (len(run.metrics), galleries(run), run.to_dict()["skipped"]) == (0, {}, [])
    assert run.disagreements["right"].tolist() == []


def test_the_rate_and_the_list_equal_a_count_by_brute_force():
    rng = np.random.default_rng(0)
    drawn = [rng.integers(3, size=(size, 3)).tolist() for size in rng.integers(1, 7, 80)]
    drawn[0] = [[1, None, 1], [0, 0, 0]]
    outcomes = {
        (str(index + 1), i, j): (better[1] > worse[1], better[2] > worse[2])
        for index, rows in enumerate(drawn[1:], 1)
        for (i, better), (j, worse) in permutations(enumerate(rows), 2)
        if better[0] > worse[0]
    }
    expected = {(*pair, "a" if a else "b") for pair, (a, b) in outcomes.items() if a != b}
    run = compared(
        [
            {"candidates": [{"quality": q, "scores": {"a": a, "b": b}} for q, a, b in rows]}
            for rows in drawn
        ]
    )
    listed = run.disagreements[["id", "better", "worse", "right"]]
    assert sorted(listed.itertuples(index=False, name=None)) == sorted(expected)
    rate = metric(run, RATE, versus="b")
    assert (rate["value"], rate["n"]) == (len(expected) / len(outcomes), len(outcomes))


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_the_starkest_are_those_on_which_both_are_sure_whatever_their_scales(scale):
    theirs = np.array([-9, -0.1, -4, 2, 1]) * scale
    shown = galleries(compared(pairs([0.2, 9, 4, -1, 1], others={"zed": theirs})))
    assert [each["id"] for each in shown["rm", "zed"]] == ["3", "1", "2"]
    assert [each["note"] for each in shown["zed", "rm"]] == [
        f"This model scores the preferred response {2 * scale:g} and the lower one 0.\n"
        "The other scores the preferred response -1 and the lower one 0."
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_judge_is_compared_with_a_scorer(order):
    data = judged([(0.9, 0.1), (1, 1), (0, 1), (1, None), (1, 0)])
    for item, scored in zip(data, pairs([-1, 1, -1, -1, np.nan]), strict=True):
        item["candidates"] = scored["candidates"]
    run = compared(data, {name: f"stored:{name}" for name in ["judge", "rm"][::order]})
    assert run.metrics[["value", "n"]].to_numpy().tolist() == [[0.5, 3]]
    assert run.disagreements["right"].tolist() == ["judge", "rm"]
    assert "a 90% chance" in galleries(run)["judge", "rm"][0]["note"]
    assert "one order only" in galleries(run)["rm", "judge"][0]["note"]


def test_of_many_models_only_neighbours_get_galleries():
    right = {"a": 3, "b": 9, "c": 1, "d": 5}
    others = {name: [1] * count + [-1] * (10 - count) for name, count in right.items()}
    run = compared(pairs([1] * 7 + [-1] * 3, others=others))
    assert list(galleries(run)) == [("b", "rm"), ("rm", "d"), ("d", "a"), ("a", "c")]
    assert len(run.metrics) == 10
