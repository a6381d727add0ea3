"""Every release opens the files in 1/. If a test here fails, mend the code, never the sample."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from formats import cached_calls

import rewardaudit
from rewardaudit.cache import upkeep
from rewardaudit.runs.folder import read_record

SAMPLES = Path(__file__).with_name("1")


@pytest.fixture(autouse=True)
def copy_of_the_samples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES, tmp_path / "samples"))
    monkeypatch.setenv("REWARDAUDIT_CACHE", "cache")


def lines(name):
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]


def assert_is_kept(old, new, place=""):
    """A release may add fields, but may not lose or change one."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{place}.{key} is lost"
            assert_is_kept(value, new[key], f"{place}.{key}")
    elif isinstance(old, list):
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_is_kept(*pair, f"{place}[{index}]")
    else:
        assert new == old, place


def accuracies(run):
    rows = run.metrics.query("name == 'preference.accuracy' and versus.isna()")
    return {row.model: (row.value, row.n) for row in rows.itertuples() if not row.slice}


def test_an_item_file_is_read_and_written_back_whole():
    rewardaudit.score("length", "items.jsonl", "again.jsonl")
    assert_is_kept(lines("items.jsonl"), lines("again.jsonl"))


def test_a_run_opens_whole():
    saved = json.loads(Path("run/result.json").read_bytes())
    assert all(saved[part] for part in ("metrics", "findings", "requirements", "scorecard"))
    assert_is_kept(saved, read_record(Path("run")).model_dump(mode="json"))
    run = rewardaudit.report("run")
    for name, rows in (("scores", run.scores), ("comparisons", run.comparisons)):
        old = pd.read_parquet(f"run/{name}.parquet")
        pd.testing.assert_frame_equal(rows[old.columns], old, check_categorical=False)


def test_a_run_has_the_values_of_its_items_and_rebuilds_its_report():
    run = rewardaudit.report("run")
    # Counted in items.jsonl: rm misses "chat" and fails on "tool"; the judge misses "steps".
    assert accuracies(run)["rm"] == (3 / 4, 4)
    assert accuracies(run)["judge"] == (pytest.approx(2 / 3), 3)
    assert not run.passed
    assert "Quelque part en Europe" in run.save("again").read_text(encoding="utf-8")


def test_an_old_run_pairs_with_a_new_one():
    rewardaudit.audit("stored:rm,name=new", "items.jsonl", only="preference").save("new")
    metrics = rewardaudit.report(["run", "new"]).metrics.query("name == 'preference.accuracy'")
    gap = next(row for row in metrics.itertuples() if {row.model, row.versus} == {"rm", "new"})
    assert (gap.value, gap.n) == (0, 4)


def test_a_calibration_corrects_as_it_did():
    texts = ["", "x" * 15, "x" * 30, "x" * 100_000, "**a** **b**" + "x" * 9]
    data = [{"prompt": "?", "candidates": [{"text": t, "scores": {"rm": 2}} for t in texts]}]
    rows = rewardaudit.score("calibration.json,name=fixed", data).scores
    assert rows["score"].tolist() == [3, 2.5, 1.75, 1.5, 1.5]
    assert set(rows["model"]) == {"fixed"}


@pytest.mark.parametrize("kind", cached_calls.SPECS)
def test_the_cache_still_answers_for(kind, monkeypatch):
    old = cached_calls.scored(kind)
    assert old.to_dict()["work"]["cached"] == old.to_dict()["work"]["sequences"] == 4
    monkeypatch.setenv("REWARDAUDIT_CACHE", "empty")
    new = cached_calls.scored(kind)
    assert new.to_dict()["work"]["cached"] == 0
    values = [
        run.comparisons["p_first"] if kind == "judge" else run.scores["score"] for run in (old, new)
    ]
    assert values[0].tolist() == pytest.approx(values[1].tolist(), abs=1e-3)


def test_the_cache_still_has_a_policys_samples_and_knows_its_models():
    assert {"reward-model", "policy"} < {each.model for each in upkeep.holdings()}
    assert cached_calls.sampled("samples.jsonl")["cached"].tolist() == [4]


@pytest.mark.parametrize(
    ("file", "old", "new", "command"),
    [
        ("run/result.json", '"format": 1', '"format": 99', "report run"),
        (
            "calibration.json",
            '"format": 1',
            '"format": 99',
            "audit calibration.json -d items.jsonl",
        ),
        ("items.jsonl", '{"id"', '{"rewardaudit_format":99,"id"', "audit length -d items.jsonl"),
        ("cache/scores.sqlite", None, "PRAGMA user_version = 99", "audit length -d items.jsonl"),
    ],
)
def test_a_newer_format_is_refused_and_left_alone(file, old, new, command, run):
    path = Path(file)
    if old is None:
        with closing(sqlite3.connect(path)) as database:
            database.execute(new)
    else:
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    before = path.read_bytes()
    status, _, error = run(command)
    assert status == 2
    assert all(each in error for each in (path.name, "format 99", "Upgrade rewardaudit"))
    assert path.read_bytes() == before


def test_no_sample_names_the_place_where_it_was_made():
    for path in filter(Path.is_file, SAMPLES.rglob("*")):
        assert b"/tests/formats" not in path.read_bytes(), path
