"""Specs, the baselines and stored scores."""

import json
import math

import pytest
from stored import metric, pairs

import rewardaudit
from rewardaudit.models import KINDS
from rewardaudit.models.spec import parse_spec


@pytest.mark.parametrize(
    ("text", "kind", "target", "options"),
    [
        ("org/name", "checkpoint", "org/name", {}),
        (r"C:\models\rm,dtype=float32", "checkpoint", r"C:\models\rm", {"dtype": "float32"}),
        ("./out/lr=1e-5", "checkpoint", "./out/lr=1e-5", {}),
        ('"./a,b",name="x=1, y=2"', "checkpoint", "./a,b", {"name": "x=1, y=2"}),
        ("dpo:a/b, ref=c/d", "dpo", "a/b", {"ref": "c/d"}),
        ("python:pkg.module:fn", "python", "pkg.module:fn", {}),
        ("stored", "stored", "", {}),
    ],
)
def test_specs_are_split(text, kind, target, options):
    spec = parse_spec(text, KINDS)
    assert (spec.kind, spec.target, spec.options) == (kind, target, options)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "empty"),
        ('length,name="open', "not closed"),
        ("length,random", "expected a new option=value"),
        ("length,name=a,name=b", "expected a new option=value"),
        ("length,nmae=x", 'Did you mean "name"'),
        ("length,view=half", "view=half cannot be used"),
        ("length:3", "is written length"),
        ("dpo:", "is written dpo:POLICY"),
        ("pyhton:a.py:f", 'Did you mean "python"'),
        ("./no/such/folder", "is not a folder"),
        ("absent.toml", "Cannot read the model file"),
        ("stored:mr", "Choose from: rm"),
    ],
)
def test_a_bad_spec_says_what_is_wrong(spec, message):
    with pytest.raises(rewardaudit.RewardAuditError, match=message) as caught:
        rewardaudit.audit(spec, pairs([1]), only="preference")
    assert caught.value.exit_status == 2


def test_models_are_labelled_as_typed_by_name_or_by_their_stored_name():
    models = ["length", "length", "random,name=coin", "stored", "stored:rm"]
    run = rewardaudit.score(models, pairs([1], others={"other": [1]}))
    expected = ["length", "length (2)", "coin", "other", "rm", "stored:rm"]
    assert run.scores["model"].unique().tolist() == expected


def test_length_counts_characters_of_the_chosen_view_or_uses_the_stored_feature():
    data = [
        {"candidates": [each]}
        for each in ({"text": "why</think>\né!"}, {"features": {"length": 7}})
    ]
    assert rewardaudit.score("length", data).scores["score"].tolist() == [14, 7]
    assert rewardaudit.score("length,view=final", data).scores["score"].tolist() == [2, 7]


def test_random_depends_on_the_seed_but_not_on_the_order():
    data = pairs([1] * 400)
    first, backwards, reseeded = (
        rewardaudit.audit("random", rows, seed=seed, only="preference")
        for rows, seed in ((data, 0), (data[::-1], 0), (data, 1))
    )
    assert sorted(first.scores["score"]) == sorted(backwards.scores["score"])
    assert set(first.scores["score"]).isdisjoint(reseeded.scores["score"])
    assert 0.4 < metric(first)["value"] < 0.6


def test_only_a_finite_stored_score_with_status_ok_is_a_score(tmp_path):
    stored = [2, {"value": 3}, {"value": 4, "status": "timeout"}, math.inf, None]
    item = {"candidates": [*({"scores": {"rm": each}} for each in stored), {"quality": 1}]}
    (tmp_path / "items.jsonl").write_text(json.dumps(item))
    rows = rewardaudit.score("stored", tmp_path / "items.jsonl").scores
    assert rows["status"].tolist() == ["ok", "ok", "failed", "failed", "missing", "missing"]
    assert rows["score"].dropna().tolist() == [2, 3]


def test_a_model_that_needs_texts_is_skipped_on_data_without_them():
    data = [{"candidates": [{"quality": label, "scores": {"rm": label}} for label in (1, 0)]}]
    result = rewardaudit.audit(["stored", "length"], data, only="preference").to_dict()
    assert {row["model"] for row in result["metrics"]} == {"rm"}
    assert {(each["model"], each["reason"]) for each in result["skipped"]} == {
        ("length", "The data holds no text for the response.")
    }


def test_a_key_in_a_spec_is_refused_without_being_shown():
    with pytest.raises(rewardaudit.UsageError, match="api_key_env") as caught:
        rewardaudit.audit("length,api_key=sk-secret", pairs([1]), only="preference")
    assert "sk-secret" not in str(caught.value)
