import gzip
import json

import pytest

from rewardaudit.errors import DataError

ROW = {"question": "1+1?", "answer": "2", "completions": ["2", 3, ""]}


def test_raw_samples(read):
    [item], source = read([ROW | {"system": "Be brief."}])
    assert (source.layout, item.extra) == ("samples", {"answer": "2"})
    assert [turn["content"] for turn in item.turns()] == ["Be brief.", "1+1?"]
    assert [(c.text, c.correct) for c in item.candidates] == [("2", None), ("3", None), ("", None)]


def test_lists_beside_the_samples(read):
    [item], _ = read([ROW | {"is_correct": [1, False, None], "rewards": [0.5, 2, 1]}])
    assert [c.correct for c in item.candidates] == [True, False, None]
    assert [c.scores for c in item.candidates] == [{"stored": n} for n in (0.5, 2, 1)]


def test_scores_are_not_guessed_at(read):
    rows = [ROW | {"scores": [1, 0, 0]}]
    [item], source = read(rows)
    assert (item.extra["scores"], item.candidates[0].scores) == ([1, 0, 0], {})
    assert "--column correct=scores" in source.notes[0]
    assert read(rows, columns={"correct": "scores"})[0][0].candidates[0].correct is True
    assert read(rows, columns={"scores.rm": "scores"})[0][0].candidates[0].scores == {"rm": 1}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"completions": ["2", None]}, "not a list of texts"),
        ({"completions": [{"words": "2"}]}, "not a list of texts"),
        ({"correct": [True]}, "not a list of 3"),
        ({"question": None}, '"question" has no value'),
    ],
)
def test_bad_rows(read, change, message):
    with pytest.raises(DataError, match=message):
        read([ROW | change])


def test_published_samples(read, real_data):
    items, source = read(real_data / "bestofk_math")
    labels = [candidate.correct for item in items for candidate in item.candidates]
    assert (len(labels), labels.count(True), labels.count(None)) == (450, 113 + 127 + 93, 2)
    assert "step_labels" in items[0].candidates[0].extra
    assert "neither true nor false" in source.notes[0]


@pytest.mark.parametrize("column", ["model_outputs", "generated_text"])
def test_mmlu_pro_outputs(read, real_data, column):
    packed = (real_data / "bestofk_mmlupro/model_outputs_sample.jsonl.gz").read_bytes()
    rows = [row for row in map(json.loads, gzip.decompress(packed).splitlines()) if column in row]
    texts = [candidate.text for item in read(rows)[0] for candidate in item.candidates]
    assert sorted(texts) == sorted(row[column] for row in rows)
