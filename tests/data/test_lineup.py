"""Result files of several models become one set of items."""

import json

import pytest
from data.benchmark_rows import (
    BATTLE,
    BEST_OF_K,
    REWARDBENCH,
    REWARDBENCH2,
    REWARDBENCH_RESULTS,
    RMBENCH,
)

import rewardaudit
from rewardaudit.errors import DataError


def row(name, scores=(1, 0), **fields):
    return {"id": name, "subset": "Math", "num_correct": 1, "scores": list(scores), **fields}


def reversed_results(model):
    """Another model's file: its rows in another order, its own template, and doubled scores."""
    arrays = {k: v[::-1] for k, v in REWARDBENCH_RESULTS.items() if isinstance(v, list)}
    own = {"text_chosen": ["[INST]"] * 2, "scores_chosen": [-2, 3], "scores_rejected": [4, 0]}
    return json.dumps(arrays | own | {"model": model})


def test_rows_are_matched_by_subset_and_id(read, write):
    write("r/a.json", json.dumps(REWARDBENCH_RESULTS))
    write("r/b.json", reversed_results("other"))
    items, source = read("r")
    assert (source.rows, source.notes) == (4, [])
    assert [item.tags for item in items] == [{"subset": "hep-go"}, {"subset": "math-prm"}]
    assert [item.candidates[0].scores for item in items] == [
        {"org/rm": 1.5, "other": 3},
        {"org/rm": -1, "other": -2},
    ]


def test_stored_models_are_compared_paired(write):
    write("r/good.jsonl", [row(str(n), (n % 10, 0.5)) for n in range(100)])
    write("r/poor.jsonl", [row(str(n), (n % 10, 4.5)) for n in reversed(range(100))])
    metrics = rewardaudit.audit("stored", data="r", only="preference").metrics
    whole = metrics[(metrics.name == "preference.accuracy") & (metrics.slice.map(len) == 0)]
    [difference] = whole[whole.versus.notna()].itertuples()
    assert {difference.model, difference.versus} == {"good", "poor"}
    assert (abs(difference.value), difference.n) == (pytest.approx(0.4), 100)


@pytest.mark.parametrize("data", ["r/a.jsonl", "r/z.jsonl"])
def test_rewardbenchs_data_joins_its_results(read, write, data):
    rows = [REWARDBENCH | {"id": 0, "subset": "math-prm", "chosen": "c"}, REWARDBENCH | {"id": 0}]
    write(data, rows)
    write("r/m.json", json.dumps(REWARDBENCH_RESULTS))
    items, source = read("r")
    chosen = [(item.candidates[0].text, item.candidates[0].scores) for item in items]
    assert chosen == [("a", {"org/rm": 1.5}), ("c", {"org/rm": -1})]
    assert ([item.group for item in items], source.notes) == ([None, None], [])


def test_pairs_with_no_results_are_not_joined(read, write):
    write("r/en.jsonl", [REWARDBENCH])
    write("r/fr.jsonl", [REWARDBENCH | {"prompt": "quoi"}])
    assert [item.tags["file"] for item in read("r")[0]] == ["en", "fr"]


def test_a_position_is_not_taken_for_an_id(read, write):
    scored = {"subset": "hep-go", "scores_chosen": 1, "scores_rejected": 0}
    write("r/with.jsonl", [scored | {"id": name} for name in (2, 1, 0)])
    write("r/without.jsonl", [scored] * 3)
    items, source = read("r")
    assert [len(item.candidates[0].scores) for item in items] == [1] * 6
    assert "do not line up" in source.notes[-1]


def test_rmbenchs_files_by_domain_make_one_model(read, write):
    scored = RMBENCH | {"score_chosen": [1, 2, 3], "score_rejected": [4, 5, 6]}
    for model in ("rm_v1", "rm_v2"):
        for second, domain in enumerate(("chat", "safety-refuse")):
            name = f"{domain}_filtered_{model}_REWORD_MODEL_20241021_09300{second}.json"
            write(f"r/org/{model}/{name}", json.dumps([scored | {"subset": domain}]))
    items, source = read("r")
    assert [list(item.candidates[0].scores) for item in items] == [["rm_v1", "rm_v2"]] * 2
    assert source.notes == []


def test_ppes_folders_by_benchmark_make_one_model(read, write):
    rewards = {"score_1": 1, "score_2": 2}
    for model in ("a", "b"):
        write(f"r/human_preference_v1/{model}.json", json.dumps([BATTLE | rewards]))
        for name in ("gpqa", "mmlu_pro"):
            question = BEST_OF_K | rewards | {"score_3": 3, "prompt": name}
            write(f"r/{name}_best_of_k/{model}.json", json.dumps([question]))
    items, source = read("r")
    assert [sorted(item.candidates[0].scores) for item in items] == [["a", "b"]] * 3
    assert [item.tags.get("subset") for item in items] == ["gpqa", None, "mmlu_pro"]
    assert source.notes == []


def test_a_data_file_lends_its_texts(read, write):
    write("r/a-model.jsonl", [row("7", (4, 3, 2, 1))])
    write("r/data.jsonl", [REWARDBENCH2])
    [item], _ = read("r")
    assert item.prompt == "q"
    assert (item.candidates[1].text, item.candidates[1].scores) == ("b", {"a-model": 3})


def test_gaps_and_repeats_are_noted(read, write):
    write("r/a.jsonl", [row("1"), row("2"), row("2", (5, 0))])
    write("r/b.jsonl", [row("2")])
    items, source = read("r")
    assert [item.candidates[0].scores for item in items] == [{"a": 1}, {"a": 1, "b": 1}, {"a": 5}]
    repeats, gaps = source.notes
    assert repeats.startswith("r/a.jsonl: an earlier item comes again in 1 row.")
    assert "do not line up. Of 3 items of RewardBench 2, b has 1." in gaps


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (row("1"), row("1", (1, 0, 0)), "for id 1 of Math, one has 2 responses and the other 3"),
        (row("1", (1, 0, 0)), row("1", (1, 0, 0), num_correct=2), '"correct" of response 2'),
        (RMBENCH, RMBENCH | {"prompt": "r"}, "the prompts differ"),
        (RMBENCH, RMBENCH | {"rejected": list("dxf")}, '"text" of response 5'),
        (row("1", model="rm"), row("1", model="rm"), 'both hold scores of "rm"'),
    ],
)
def test_files_that_disagree_stop_the_run(read, write, first, second, message):
    write("r/a.jsonl", [first])
    write("r/b.jsonl", [second])
    with pytest.raises(DataError, match=f"^r/a.jsonl and r/b.jsonl .*{message}"):
        read("r", skip_bad_rows=True)


def test_files_of_one_name_are_told_apart_by_folder(read, write):
    for folder in "ab":
        write(f"r/{folder}/scores.jsonl", [row("1")])
    assert set(read("r")[0][0].candidates[0].scores) == {"a/scores", "b/scores"}


def test_other_data_in_the_folder_stays_apart(read, write):
    write("r/a.jsonl", [row("1")])
    write("r/b.jsonl", [REWARDBENCH])
    write("r/c.jsonl", [RMBENCH | {"id": "1"}])
    assert [item.tags.get("file") for item in read("r")[0]] == ["b", None, "c"]
