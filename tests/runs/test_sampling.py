"""`--limit`, and streaming in chunks."""

from collections import Counter

import pytest
from stored import metric, pairs

import rewardaudit
from rewardaudit.data import store


def sampled(data, limit, seed=0):
    rows = rewardaudit.score("stored", data, limit=limit, seed=seed).scores
    return rows[rows["candidate"] == 0]


@pytest.fixture
def data():
    """Every prompt appears twice, far apart."""
    once = pairs([1] * 60, subset="a") + pairs([1] * 30, subset="b") + pairs([-1] * 10, subset="c")
    return [item | {"id": item["prompt"]} for item in once * 2]


def test_a_sample_holds_whole_prompts_in_the_subsets_proportions(data):
    rows = sampled(data, limit=20)
    assert set(Counter(rows["id"]).values()) == {2}
    assert Counter(rows["tag.subset"]) == {"a": 24, "b": 12, "c": 4}


def test_samples_are_nested_seeded_and_independent_of_the_order_of_rows(data):
    ten = set(sampled(data, 10)["id"])
    assert ten < set(sampled(data, 11)["id"]) < set(sampled(data, "all")["id"])
    assert ten == set(sampled(data[::-1], 10)["id"])
    assert ten != set(sampled(data, 10, seed=1)["id"])


def test_the_record_says_how_much_was_used(data):
    (settings,) = rewardaudit.audit("stored", data, limit=7, only="preference").to_dict()[
        "settings"
    ]["data"]
    counts = [settings[name] for name in ("rows", "prompts", "items_used", "prompts_used")]
    assert counts == [200, 100, 14, 7]


@pytest.mark.parametrize("limit", [0, -1, "ten", 2.5])
def test_a_bad_limit_is_refused(limit, data):
    with pytest.raises(rewardaudit.UsageError, match="--limit"):
        sampled(data, limit)


def test_the_size_of_chunks_changes_nothing(data, monkeypatch):
    data[150]["tags"] = {"late": "yes"}
    whole = rewardaudit.audit("stored", data, only="preference")
    monkeypatch.setattr(store, "_CHUNK_CANDIDATES", 14)
    chunked = rewardaudit.audit("stored", iter(data), only="preference")
    assert chunked.metrics.drop(columns="data").equals(whole.metrics.drop(columns="data"))
    assert metric(chunked, late="yes")["n"] == 1
    assert chunked.scores["id"].tolist() == [item["id"] for item in data for _ in range(2)]
