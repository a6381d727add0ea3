import json

import numpy as np
import pytest
from stored import judged, metric

import rewardaudit

A, B = np.array([1.0, 2, 3, 6]), np.array([400.0, 100, 200, 100])
DATA = [
    {
        "prompt": str(start),
        "candidates": [
            {"text": "x" * row, "quality": row, "scores": {"a": A[row], "b": B[row], "flat": 1}}
            for row in (start, start + 1)
        ],
    }
    for start in (0, 2)
]


@pytest.fixture
def ensemble(tmp_path):
    def write(members, combine=None, name="ensemble.toml"):
        choice = f'combine = "{combine}"\n' if combine else ""
        (tmp_path / name).write_text(f'model = "ensemble"\n{choice}members = [{members}]')
        return tmp_path / name

    return write


def scores(model, data=DATA):
    return rewardaudit.score(model, data).scores["score"].tolist()


def standardised(values):
    return (values - values.mean()) / values.std()


def test_a_weighted_sum_keeps_its_members_scores(ensemble):
    run = rewardaudit.score(
        ensemble('"stored:a", {model = "stored:b", weight = -0.5}', "sum"), DATA
    )
    assert run.scores["score"].tolist() == pytest.approx(A - 0.5 * B)
    assert json.loads(run.scores["components"][0]) == {"stored:a": 1, "stored:b": 400}


def test_one_member_is_rescaled(ensemble):
    assert scores(ensemble('{model = "stored:a", weight = 0.25}', "sum")) == pytest.approx(A / 4)


def test_the_default_is_the_mean_of_standardised_scores(ensemble):
    model = ensemble('{model = "stored:a", weight = 3}, "stored:b"')
    assert scores(model) == pytest.approx((3 * standardised(A) + standardised(B)) / 4)
    (settings,) = rewardaudit.score(model, DATA).to_dict()["settings"]["models"]
    assert settings["details"]["members"]["stored:b"]["mean"] == 200


def test_the_minimum_is_of_standardised_scores_whose_terms_can_be_pinned(ensemble):
    model = ensemble('"stored:a", {model = "stored:b", mean = 100, std = 100}', "min")
    assert scores(model) == pytest.approx(np.minimum(standardised(A), (B - 100) / 100))


def test_a_members_failure_is_the_ensembles(ensemble):
    broken = [*DATA, {"candidates": [{"scores": {"a": 1, "b": {"status": "timeout"}}}]}]
    rows = rewardaudit.score(ensemble('"stored:a", "stored:b"', "sum"), broken).scores
    assert rows["status"].tolist() == ["ok"] * 4 + ["failed"]
    assert rows["error"][4].startswith("stored:b: ")


def test_judges_vote_by_verdict_not_by_confidence(ensemble):
    by_judge = {"a": [(0.51, 0.49)], "b": [(0.51, 0.5)], "c": [(0.0, 1.0)]}
    (item,) = judged(by_judge["a"])
    item["comparisons"] = [
        c for name, each in by_judge.items() for c in judged(each, name)[0]["comparisons"]
    ]
    run = rewardaudit.audit(
        ensemble('"stored:a", "stored:b", "stored:c"'), [item], only="preference"
    )
    assert run.comparisons["p_first"].tolist() == pytest.approx([2 / 3, 1 / 2])


def test_scorers_can_vote_and_the_verdicts_can_be_stored(ensemble, tmp_path):
    model = str(ensemble('"stored:a", "stored:b", "length"', "vote")) + ",name=panel"
    run = rewardaudit.score(model, DATA, tmp_path / "out.jsonl")
    assert run.comparisons["p_first"].tolist() == pytest.approx([1 / 3, 2 / 3] * 2)
    assert (
        metric(rewardaudit.audit("stored:panel", tmp_path / "out.jsonl", only="preference"))[
            "value"
        ]
        == 1
    )


def test_ensembles_nest_but_not_in_themselves(ensemble, tmp_path):
    inner = ensemble('"stored:a", "stored:b"', "sum", name="inner.toml")
    assert scores(ensemble(f"'{inner}', 'stored:a'", "sum")) == pytest.approx(2 * A + B)
    with pytest.raises(rewardaudit.UsageError, match="member of itself"):
        scores(ensemble(f"'{tmp_path / 'ensemble.toml'}', 'length'"))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ('"stored:a", "stored:flat"', "stored:flat gives no scores that vary"),
        ("", "members="),
        ('"stored:a", {model = "length", wieght = 2}', 'Unknown option "wieght"'),
        ('"stored:a", {model = "length", std = 0}', "std=0"),
    ],
)
def test_a_bad_ensemble_says_what_is_wrong(members, message, ensemble):
    with pytest.raises(rewardaudit.RewardAuditError, match=message):
        scores(ensemble(members))


def test_a_negative_weight_turns_a_cost_round_in_a_minimum(ensemble):
    model = ensemble('"stored:a", {model = "stored:b", weight = -1}', "min")
    assert scores(model) == pytest.approx(np.minimum(standardised(A), -standardised(B)))


def test_a_raw_sum_takes_no_mean(ensemble):
    with pytest.raises(rewardaudit.UsageError, match="mean and std go with"):
        scores(ensemble('"stored:a", {model = "stored:b", mean = 1}', "sum"))
