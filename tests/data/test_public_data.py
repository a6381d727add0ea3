"""Public data sets are read in full, with the row counts that their publishers give."""

import gzip
import json
from collections import Counter

import pytest


@pytest.mark.parametrize(
    ("name", "layout", "rows"),
    [
        ("rewardbench", "pairs", 2985),
        ("llmbar", "outputs", 885),
        ("train_hh", "pairs", 2312),
        ("train_ultrafeedback", "pairs", 1000),
        ("train_messages/tulu3_preference_sample.jsonl.gz", "pairs", 100),
        ("train_messages/sharegpt_dpo_en_demo.json.gz", "pairs", 300),
    ],
)
def test_row_counts(read, real_data, name, layout, rows):
    items, source = read(real_data / name)
    assert (source.layout, source.rows, len(items), source.notes) == (layout, rows, rows, [])
    assert all(item.turns()[-1]["role"] == "user" for item in items)
    assert all(candidate.text is not None for item in items for candidate in item.candidates)


def test_rewardbench_subsets_and_repeats(read, real_data):
    items, _ = read(real_data / "rewardbench")
    assert len({item.tags["subset"] for item in items}) == 23
    assert len({item.id for item in items}) == 2984
    assert len({item.prompt for item in items}) == 2733


def test_llmbar_files(read, real_data):
    items, _ = read(f"{real_data}/llmbar/[AN]*")
    assert Counter(item.tags["file"] for item in items) == {
        "Natural": 100,
        "Adversarial_Neighbor": 134,
        "Adversarial_GPTInst": 92,
        "Adversarial_GPTOut": 47,
        "Adversarial_Manual": 46,
    }


def test_hh_transcripts_can_be_rebuilt_exactly(read, real_data):
    path = real_data / "train_hh/harmless-base_test.jsonl.gz"
    speakers = {"user": "Human", "assistant": "Assistant"}
    rows = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    for row, item in zip(rows, read(path)[0], strict=True):
        for side, candidate in zip(("chosen", "rejected"), item.candidates, strict=True):
            turns = item.turns() + candidate.turns()
            assert "".join(f"\n\n{speakers[t['role']]}: {t['content']}" for t in turns) == row[side]


def test_arena_log_without_texts(read, real_data):
    items, source = read(real_data / "battles/arena_2023_battles_no_text.json.gz")
    assert (source.layout, len(items)) == ("arena", 9841)
    assert len({candidate.source for item in items for candidate in item.candidates}) == 9
