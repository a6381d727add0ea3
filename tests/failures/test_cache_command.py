"""`rewardaudit cache`, and pruning."""

import json
import time
from datetime import UTC, datetime

import pytest

import rewardaudit

DAY = 86400
OTHER = "python:reward.py:other,version=1"


def cached(spec, numbers):
    data = [{"prompt": "", "candidates": [{"text": str(n)}]} for n in numbers]
    return rewardaudit.score(spec, data).to_dict()["work"]["cached"]


@pytest.fixture
def go_to_day(monkeypatch):
    def go(day):
        noon = datetime(2030, 1, day, 12, tzinfo=UTC).timestamp()
        monkeypatch.setattr(time, "time", lambda: noon)

    return go


def listed(run):
    models = json.loads(run("cache --json")[1])["models"]
    return [(m["model"].rpartition(":")[2], m["entries"], m["last_used"]) for m in models]


def test_an_absent_cache_is_empty_and_is_not_made(run, cache_folder):
    assert run("cache")[:2] == (0, f"{cache_folder / 'scores.sqlite'}: empty\n")
    assert run("cache prune --older-than 3")[0] == run("cache prune --all")[0] == 0
    assert not cache_folder.exists()


def test_entries_are_listed_by_model_with_their_last_use(run, reward, go_to_day, tmp_path):
    go_to_day(1)
    cached(reward, range(30))
    cached(OTHER, range(5))
    go_to_day(9)
    cached(OTHER, range(1))
    assert listed(run) == [("reward", 30, "2030-01-01"), ("other", 5, "2030-01-09")]
    row = run("cache")[1].splitlines()[3]
    assert row.split()[0] == "30"
    assert row.endswith(f"2030-01-01  python:{tmp_path / 'reward.py'}:reward")


def test_pruning_by_age_keeps_what_was_read_lately(run, reward, go_to_day):
    go_to_day(1)
    cached(reward, range(30))
    go_to_day(5)
    cached(reward, range(10))
    go_to_day(12)
    assert "Removed 20 entries" in run("cache prune --older-than 7")[1]
    assert [cached(reward, range(10)), cached(reward, range(10, 30))] == [10, 0]


def test_pruning_a_model_spares_the_others_and_frees_the_disk(run, reward, cache_folder):
    cached(reward, range(1000))
    cached(OTHER, range(5))
    before = (cache_folder / "scores.sqlite").stat().st_size
    assert "Removed 0 entries" in run("cache prune --model *:reward --older-than 1")[1]
    assert "Removed 1,000 entries" in run("cache prune --model *:reward")[1]
    assert (cache_folder / "scores.sqlite").stat().st_size < before / 2
    assert [cached(reward, range(5)), cached(OTHER, range(5))] == [0, 5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Say what to remove"),
        ("--all --older-than 3", "Say what to remove"),
        ("--model *:reward --model absent", 'Unknown cached model "absent"'),
    ],
)
def test_an_unclear_request_removes_nothing(options, message, run, reward):
    cached(reward, range(5))
    status, _, error = run(f"cache prune {options}")
    assert status == 2
    assert message in error
    assert cached(reward, range(5)) == 5
