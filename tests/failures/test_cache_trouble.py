"""A cache that is full, read-only, locked, damaged or from another release."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import rewardaudit
from rewardaudit.cache import Cache, database, tolerant


def cached(spec, count):
    """How many of so many scores came from the cache. All of them must be right."""
    data = [{"prompt": "", "candidates": [{"text": str(n)}]} for n in range(count)]
    run = rewardaudit.score(spec, data)
    assert run.scores["score"].tolist() == [n + 0.5 for n in range(count)]
    return run.to_dict()["work"]["cached"]


@pytest.fixture
def file(cache_folder):
    return cache_folder / "scores.sqlite"


@pytest.fixture
def make_read_only(monkeypatch):
    """As SQLite opens a file that it may not write. Permissions would not stop root."""
    connect = sqlite3.connect

    def read_only(path, **options):
        return connect(path and f"{path.as_uri()}?mode=ro", uri=True, **options)

    return lambda: monkeypatch.setattr(sqlite3, "connect", read_only)


def test_a_disk_that_fills_costs_neither_the_run_nor_what_was_cached(reward, full_disk, caplog):
    with full_disk(50_000):
        assert cached(reward, 1000) == 0
    (warning,) = caplog.messages
    assert "scores.sqlite cannot be written" in warning
    assert 0 < cached(reward, 1000) < 1000


def test_what_a_full_disk_refused_is_saved_once_there_is_room(cache_folder, full_disk):
    with closing(Cache(cache_folder)) as cache, full_disk(1):
        cache.put({b"key": 1.5})
        assert cache.get([b"key"]) == {b"key": 1.5}
    with closing(Cache(cache_folder)) as cache:
        assert cache.get([b"key"]) == {b"key": 1.5}


def test_a_read_only_cache_still_answers(reward, make_read_only, caplog, monkeypatch):
    cached(reward, 10)
    make_read_only()
    monkeypatch.setattr(tolerant, "today", lambda: database.today() + 1)
    assert cached(reward, 10) == 10
    assert not caplog.messages
    assert cached(reward, 200) == 10
    (warning,) = caplog.messages
    assert "readonly" in warning
    assert "REWARDAUDIT_CACHE" in warning


def test_a_cap_on_requests_needs_a_cache_that_can_be_written(reward, make_read_only):
    cached(reward, 1)
    make_read_only()
    with pytest.raises(rewardaudit.UsageError, match="cannot be written"):
        rewardaudit.score(reward, "starter", max_requests=5)


def test_a_cache_that_cannot_be_made_does_not_stop_a_run(reward, cache_folder, caplog):
    cache_folder.write_text("A file, where a folder should be.")
    assert cached(reward, 10) == 0
    assert "cannot be written" in caplog.text


def test_a_lock_that_is_never_released_does_not_stop_a_run(reward, file, monkeypatch, caplog):
    cached(reward, 10)
    monkeypatch.setattr(database, "_LOCK_WAIT_SECONDS", 0.01)
    with closing(sqlite3.connect(file)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert cached(reward, 20) == 10
    assert "locked" in caplog.text


@pytest.mark.parametrize(
    "damage", [lambda whole: b"No database. " * 50, lambda whole: whole[:5000]]
)
def test_a_damaged_file_is_kept_until_it_is_pruned(damage, reward, file, run):
    cached(reward, 500)
    file.write_bytes(damaged := damage(file.read_bytes()))
    for line in (f"audit {reward}", "cache", "cache prune --older-than 1"):
        status, _, error = run(line)
        assert status == 2
        assert f"{file} is damaged" in error
        assert "rewardaudit cache prune --all" in error
    assert file.read_bytes() == damaged
    assert run("cache prune --all")[0] == 0
    assert [cached(reward, 10), cached(reward, 10)] == [0, 10]


def test_a_damaged_page_costs_only_some_hits(reward, file, caplog):
    cached(reward, 1000)
    file.write_bytes(file.read_bytes()[:-4096] + b"\xff" * 4096)
    assert cached(reward, 1000) < 1000
    assert "is damaged" in caplog.text


def test_a_changed_digit_never_becomes_a_score(reward, file, caplog):
    cached(reward, 200)
    assert b"123.5" in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(b"123.5", b"923.5"))
    assert [cached(reward, 200), cached(reward, 200)] == [199, 200]
    (warning,) = caplog.messages
    assert "damaged entries" in warning


def test_a_cache_from_before_the_first_release_starts_afresh(reward, file):
    file.parent.mkdir()
    with closing(sqlite3.connect(file)) as old:
        old.executescript("CREATE TABLE entries (key BLOB, value TEXT); PRAGMA user_version = 1;")
    assert [cached(reward, 10), cached(reward, 10)] == [0, 10]


@pytest.mark.parametrize("size", [100, 20_000])
def test_no_room_for_the_working_copy_names_tmpdir(size, full_disk):
    data = [{"prompt": "?", "candidates": [{"text": "x" * (size // 10)}]}] * 20
    with full_disk(size), pytest.raises(rewardaudit.UsageError, match="TMPDIR") as raised:
        rewardaudit.score("length", data)
    assert str(Path("temporary").resolve()) in str(raised.value)
