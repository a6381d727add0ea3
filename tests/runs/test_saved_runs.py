"""Saving, reopening and comparing runs."""

import json

import pandas as pd
import pytest
from stored import metric, pairs

import rewardaudit
from rewardaudit.runs import folder

GOOD = [1] * 45 + [-1] * 5
POOR = [1] * 30 + [-1] * 20


def saved(path, data, model="stored", **options):
    rewardaudit.audit(model, data, **options).save(path)
    return path


def test_result_json_has_the_documented_shape(tmp_path):
    result = json.loads((saved(tmp_path, pairs(POOR, subset="a")) / "result.json").read_text())
    assert result["format"] == 1
    assert {"seed", "models", "data", "versions"} <= result["settings"].keys()
    assert list(result["metrics"][0]) == (
        ["model", "versus", "data", "name", "slice", "value", "low", "high", "n", "p", "note"]
    )
    assert list(result["findings"][0]) == (
        ["model", "data", "audit", "key", "severity", "summary", "advice", "examples"]
    )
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


def test_a_failed_save_leaves_the_earlier_run_whole(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    before = {file: file.read_bytes() for file in saved(tmp_path, pairs(GOOD)).iterdir()}
    monkeypatch.setattr(folder, "_column", full_disk)
    with pytest.raises(rewardaudit.UsageError, match="No space left"):
        saved(tmp_path, pairs(POOR))
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("result.json", '{"format": 99}', "Upgrade rewardaudit"),
        ("result.json", '{"format": 1}', "not a rewardaudit result"),
        ("result.json", "{", "Cannot read"),
        ("scores.parquet", "PAR1", "Cannot read .*scores.parquet"),
    ],
)
def test_a_run_that_cannot_be_opened_says_why(name, content, message, tmp_path):
    (saved(tmp_path, pairs(GOOD)) / name).write_text(content)
    with pytest.raises(rewardaudit.DataError, match=message):
        rewardaudit.report(tmp_path)
