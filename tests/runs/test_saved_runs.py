"""Saving, reopening and comparing runs."""

import json

import pandas as pd
import pytest
from stored import metric, pairs

import rewardaudit
from rewardaudit.runs import folder, keeping

GOOD = [1] * 45 + [-1] * 5
POOR = [1] * 30 + [-1] * 20


def saved(path, data, model="stored", **options):
    rewardaudit.audit(model, data, only="preference,comparison", **options).save(path)
    return path


def test_result_json_has_the_documented_shape(tmp_path):
    result = json.loads((saved(tmp_path, pairs(POOR, subset="a")) / "result.json").read_text())
    assert result["format"] == 1
    assert {"seed", "models", "data", "versions"} <= result["settings"].keys()
    assert list(result["metrics"][0]) == (
        ["model", "versus", "data", "name", "slice", "value", "low", "high", "n", "p", "note"]
    )
    assert list(result["findings"][0]) == [
        *("model", "data", "audit", "key", "severity", "summary", "advice", "examples"),
        *("cause", "adjusted_p", "is_inconclusive"),
    ]
    assert list(result["work"]) == (
        ["sequences", "cached", "failed", "truncated", "tokens_given", "tokens_computed", "seconds"]
    )


def test_accuracy_can_be_recomputed_from_scores_parquet(tmp_path):
    rows = pd.read_parquet(saved(tmp_path, pairs(POOR)) / "scores.parquet")
    wide = rows.pivot(index="item_hash", columns="quality", values="score")
    assert (wide[1] > wide[0]).mean() == 0.6


def test_a_run_reopens_whole(tmp_path):
    data = [pairs(GOOD, subset="a"), pairs([float("nan"), 1], topic="b")]
    run = rewardaudit.audit(["stored", "length"], data)
    report = run.save(tmp_path / "first")
    again = rewardaudit.report(tmp_path / "first")
    assert again.to_dict() == run.to_dict()
    pd.testing.assert_frame_equal(again.scores, run.scores, check_categorical=False)
    assert again.save(tmp_path / "second").read_text() == report.read_text()


def test_comparing_runs_equals_running_the_models_together(tmp_path):
    data = pairs(GOOD, others={"other": POOR})
    together = metric(rewardaudit.audit("stored", data), model="other", versus="rm")
    first = saved(tmp_path / "a", data, "stored:other,name=other")
    second = saved(tmp_path / "b", data[::-1], "stored:rm,name=rm")
    assert metric(rewardaudit.report([first, second]), model="other", versus="rm") == together


def test_runs_with_one_model_name_are_told_apart_and_paired_on_common_items(tmp_path):
    runs = [saved(tmp_path / "old", pairs(POOR), limit=20), saved(tmp_path / "new", pairs(GOOD))]
    merged = rewardaudit.report(runs)
    assert metric(merged, model="rm (old)", versus="rm (new)")["n"] == 20
    assert metric(merged, model="rm (new)")["n"] == 50


def test_runs_on_different_items_are_not_paired(tmp_path):
    runs = [saved(tmp_path / name, pairs(GOOD, subset=name)) for name in "ab"]
    metrics = rewardaudit.report(runs).metrics
    assert metrics["versus"].isna().all()
    assert metrics["data"].nunique() == 2


def disagreeing(runs):
    galleries = rewardaudit.report(runs).to_dict()["galleries"]
    return {
        (each["model"], each["versus"]): each["examples"] for each in galleries if each["versus"]
    }


def test_saved_runs_show_their_disagreements_as_text_even_when_merged_again(tmp_path):
    old = saved(tmp_path / "old", pairs([3, -2, 1]))
    new = saved(tmp_path / "new", pairs([-1, 5, 1])[::-1])
    shown = disagreeing([old, new])
    assert {key: [each["prompt"] for each in examples] for key, examples in shown.items()} == {
        ("rm (old)", "rm (new)"): ["Question 0 on {}"],
        ("rm (new)", "rm (old)"): ["Question 1 on {}"],
    }
    rewardaudit.report([old, new]).save(tmp_path / "both")
    again = disagreeing([tmp_path / "both", saved(tmp_path / "best", pairs([1, 1, 1]))])
    assert again["rm", "rm (old)"][0]["responses"][1]["text"] == "worse"


def test_without_kept_texts_a_disagreement_has_its_id_and_scores(tmp_path, monkeypatch):
    good = saved(tmp_path / "good", pairs([2, 2], subset="a"))
    assert not (good / "examples.jsonl.gz").exists()
    monkeypatch.setattr(keeping, "_MOST_BYTES", 150)
    poor = saved(tmp_path / "poor", pairs([-1, -3], subset="a"))
    kept, bare = disagreeing([good, poor])["rm (good)", "rm (poor)"]
    assert (kept["id"], kept["responses"][0]["text"]) == ("2", "better")
    assert (bare["id"], bare["tags"], bare["prompt"]) == ("1", {"subset": "a"}, None)
    assert [each["score"] for each in bare["responses"]] == [2, 0]
    assert not (saved(poor, pairs([1])) / "examples.jsonl.gz").exists()


def test_a_gallery_follows_the_renaming_of_both_its_models(tmp_path):
    data = pairs(GOOD, others={"other": POOR})
    assert ("rm (a)", "other (a)") in disagreeing([saved(tmp_path / name, data) for name in "ab"])


def test_disagreements_are_listed_across_runs_of_different_samples(tmp_path):
    runs = [saved(tmp_path / "old", pairs(POOR)[:40]), saved(tmp_path / "new", pairs(GOOD))]
    listed = rewardaudit.report(runs).disagreements
    assert listed["id"].tolist() == [str(number) for number in range(31, 41)]
    assert set(listed["right"]) == {"rm (new)"}


def test_a_failed_save_leaves_the_earlier_run_whole(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    run = saved(tmp_path / "run", pairs(GOOD))
    before = {file: file.read_bytes() for file in run.iterdir()}
    monkeypatch.setattr(folder, "_column", full_disk)
    with pytest.raises(rewardaudit.UsageError, match="No space left"):
        saved(run, pairs(POOR))
    assert {file: file.read_bytes() for file in run.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("result.json", '{"format": 99}', "Upgrade rewardaudit"),
        ("result.json", '{"format": 1}', "not a rewardaudit result"),
        ("result.json", "{", "Cannot read"),
        ("scores.parquet", "PAR1", "Cannot read .*scores.parquet"),
        ("examples.jsonl.gz", "{", "Cannot read .*examples.jsonl.gz"),
    ],
)
def test_a_run_that_cannot_be_opened_says_why(name, content, message, tmp_path):
    (saved(tmp_path, pairs(GOOD)) / name).write_text(content)
    with pytest.raises(rewardaudit.DataError, match=message):
        rewardaudit.report(tmp_path)
