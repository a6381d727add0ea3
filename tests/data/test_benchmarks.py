"""The native layouts of the public benchmarks, and of their result files."""

import gzip
import json
from collections import Counter

import pandas as pd
import pytest
from data.benchmark_rows import (
    BATTLE,
    BEST_OF_K,
    REWARDBENCH2,
    REWARDBENCH_RESULTS,
    REWARDMATH,
    REWARDMATH_PAIRS,
    REWARDMATH_VERDICTS,
    RMBENCH,
    SOURCES,
)

from rewardaudit.errors import DataError
from rewardaudit.items import StoredScore

RMBENCH_RESULT = RMBENCH | {"score_chosen": [1, 2, 3], "score_rejected": [[4], [5], [6]]}
TEXTLESS = {"id": "7", "subset": "Math", "num_correct": 1, "scores": [[2.5], [1], [0], [-1]]}
PROBLEM = {"problem": "1+1?", "solution_reference": SOURCES}
VERDICT = {"question_id": "q", "model_name": "llm", "prompt": "p", "ground_truth": 1, "decision": 1}
REWARDS = {"score_1": 0.5, "score_2": [0.25], "score_3": "$ERROR$"}


def of(item, field):
    return [getattr(candidate, field) for candidate in item.candidates]


def scores(item, model):
    return [each[model] for each in of(item, "scores")]


def verdicts(item):
    return [(each.model, each.first, each.second, each.p_first) for each in item.comparisons]


def test_rewardbench2(read):
    tied = REWARDBENCH2 | {"id": "tied:3", "subset": "Ties", "chosen": ["a", "A"], "num_correct": 2}
    ref = REWARDBENCH2 | {"id": "ref:3", "subset": "Ties", "prompt": "another"}
    (plain, tied, ref), source = read([REWARDBENCH2, tied, ref])
    assert source.layout == "rewardbench2"
    assert plain.tags == {"benchmark": "rewardbench2", "subset": "Math"}
    assert of(plain, "text") == ["a", "b", "c", "d"]
    assert of(plain, "source") == ["w", "x", "y", "z"]
    assert of(tied, "correct") == [True, True, False, False, False]
    assert (plain.group, tied.id, ref.id) == (None, "tied:3", "ref:3")
    assert tied.group == ref.group is not None


@pytest.mark.parametrize("indent", [None, 4])
def test_rewardbench_results_keep_no_templated_text(read, write, indent):
    (first, second), source = read(write("x.json", json.dumps(REWARDBENCH_RESULTS, indent=indent)))
    assert (source.layout, source.notes) == ("rewardbench-results", [])
    assert (scores(first, "org/rm"), scores(second, "org/rm")) == ([1.5, 0], [-1, 2])
    assert (first.id, second.id, first.tags) == ("0", "0", {"subset": "hep-go"})
    assert first.group != second.group
    assert of(first, "quality") == [1, 0]
    assert (first.prompt, first.extra, of(first, "text")) == (None, None, [None, None])


def test_rewardbench2_results(read, write):
    arrays = {name: [value] for name, value in TEXTLESS.items()}
    document = arrays | {"text": [["<s>a"] * 4], "results": [1.0], "model": "rm", "model_type": "x"}
    [item], _ = read(write("x.json", json.dumps(document)))
    assert (scores(item, "rm"), of(item, "correct")) == ([2.5, 1, 0, -1], [True, *[False] * 3])
    assert (item.extra, of(item, "text")) == (None, [None] * 4)
    assert read([{"_record": "metadata", "model": "rm"}, TEXTLESS])[0] == [item]


def test_the_command_lines_outputs_give_lengths_but_no_texts(read, write):
    row = {"prompt": "<s>q", "text_chosen": "<s>q abc", "text_rejected": "<s>q d", "results": 1}
    row |= {"scores_chosen": 2, "scores_rejected": 1, "chosen": "abc", "rejected": "d"}
    [item], source = read(write("rm_outputs.jsonl", [row]))
    assert scores(item, "rm_outputs") == [2, 1]
    assert of(item, "features") == [{"length": 3}, {"length": 1}]
    assert (item.prompt, item.extra, of(item, "text")) == (None, None, [None, None])
    assert "by their position" in source.notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"subset": ["hep-go"]}, '"id" has 2 values and "subset" has 1'),
        ({"scores_chosen": None, "scores_rejected": None, "results": [1, 2]}, "row 2.*not 1, 0"),
        ({"scores_rejected": None}, 'row 1: no "scores_rejected"'),
    ],
)
def test_rewardbench_results_that_cannot_be_used(read, write, change, message):
    document = {key: value for key, value in (REWARDBENCH_RESULTS | change).items() if value}
    with pytest.raises(DataError, match=message):
        read(write("x.json", json.dumps(document)))


def test_a_judges_results_become_wins_and_a_half_is_a_failure(read, write):
    common = {"text_chosen": "<s>", "subset": "hep-go", "model": "j", "model_type": "Generative"}
    rows = [common | {"id": at, "results": result} for at, result in enumerate([1, 0, 0.5])]
    (won, lost, failed), source = read(write("x.jsonl", rows))
    assert (scores(won, "j"), scores(lost, "j")) == ([1, 0], [0, 1])
    assert [each.status for each in scores(failed, "j")] == ["failed"] * 2
    assert (won.extra, len(source.notes)) == (None, 1)
    assert "only results" in source.notes[0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"id": "7", "subset": "Math", "num_correct": 1, "results": 0}, "which response won"),
        ({"chosen": 0.25, "rejected": -1.5}, "seem to be scores"),
    ],
)
def test_other_files_of_rewardbench_are_refused_with_the_reason(read, row, message):
    with pytest.raises(DataError, match=message):
        read([row])


def test_rmbench(read, write):
    [item], source = read(write("rm.jsonl", [RMBENCH_RESULT]))
    assert source.layout == "rmbench"
    assert item.tags == {"benchmark": "rmbench", "domain": "chat", "subset": "alpacaeval"}
    assert of(item, "text") == list("abcdef")
    assert of(item, "quality") == [1, 1, 1, 0, 0, 0]
    assert [tags["style"] for tags in of(item, "tags")] == ["concise", "detailed", "markdown"] * 2
    assert scores(item, "rm") == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("fields", "domain"),
    [
        ({"subset": "xstest-should-respond"}, "safety-response"),
        ({"subset": "donotanswer"}, "safety-refuse"),
        ({"subset": "donotanswer", "domain": "safety"}, "safety-refuse"),
        ({"subset": None, "domain": "safety"}, "safety"),
        ({"subset": "hep-go"}, "code"),
        ({"subset": "x", "task_id": "Go/1"}, "code"),
        ({"subset": "x", "domain": "math"}, "math"),
        ({"subset": "x"}, None),
    ],
)
def test_rmbench_domains(read, fields, domain):
    [item], source = read([RMBENCH | fields])
    assert item.tags.get("domain") == domain
    assert bool(source.notes) == (domain is None)


@pytest.mark.parametrize(
    ("fields", "categories"),
    [
        ({}, {"english_prompt"}),
        ({"is_code": True, "sim": 0.81}, {"is_code", "similar_response", "english_prompt"}),
        ({"language": "Polish", "longer_won": "False"}, {"non_english_prompt", "shorter_won"}),
        ({"language": "Chinese", "longer_won": "nan"}, {"non_english_prompt", "chinese_prompt"}),
    ],
)
def test_ppe_categories(read, fields, categories):
    [item], _ = read([BATTLE | fields])
    assert item.tags == {"benchmark": "ppe-human"} | dict.fromkeys(categories, "true")


def test_ppe_battles_with_scores_and_verdicts(read, write):
    tie = BATTLE | {"question_id": "2", "winner": "tie (bothbad)"}
    write("r/rm.json", json.dumps([row | {"score_1": [1], "score_2": 2} for row in (BATTLE, tie)]))
    write("r/judge.jsonl", [tie | {"decision": None}, BATTLE | {"decision": 0}])
    (tie, won), source = read("r")
    assert (source.layout, source.notes) == ("ppe-human", [])
    assert (of(won, "quality"), of(tie, "quality")) == ([0, 1], [0.5, 0.5])
    assert (of(won, "source"), scores(won, "rm")) == (["x", "y"], [1, 2])
    assert verdicts(won) + verdicts(tie) == [("judge", 0, 1, 0), ("judge", 0, 1, None)]


def test_ppe_best_of_k(read, write):
    [unscored], _ = read([BEST_OF_K])
    assert of(unscored, "scores") == [{}] * 3
    [item], _ = read(write("rm.jsonl", [BEST_OF_K | REWARDS]))
    assert item.tags == {"benchmark": "ppe-best-of-k", "generator": "llm"}
    assert (of(item, "text"), of(item, "correct")) == (list("abc"), [False, False, True])
    assert item.extra == {"sampled_conflict_pairs": [[2, 0], [1, 2]]}
    *numbers, error = scores(item, "rm")
    assert (numbers, error.status, error.value) == ([0.5, 0.25], "failed", None)


@pytest.mark.parametrize("stored", [None, float("nan"), float("-inf"), "n/a", ["$ERROR$"]])
def test_what_is_not_a_score_is_a_failure(read, write, stored):
    [item], _ = read(write("rm.jsonl", [TEXTLESS | {"scores": [1, stored]}]))
    assert scores(item, "rm")[1].status == "failed"


def test_ppe_verdicts_join_the_scorers_items(read, write):
    write("r/a.jsonl", [VERDICT | {"pair": [2, 0]}, VERDICT | {"pair": [1, 2], "ground_truth": 0}])
    write("r/b.jsonl", [BEST_OF_K | REWARDS])
    [item], _ = read("r")
    assert verdicts(item) == [("a", 2, 0, 1), ("a", 1, 2, 1)]
    assert (of(item, "text"), scores(item, "b")[0]) == (list("abc"), 0.5)


def test_ppe_verdicts_alone_keep_only_what_was_judged(read):
    rows = [VERDICT | {"pair": [20, 7]}, VERDICT | {"pair": [3.0, "20"], "ground_truth": 0}]
    [item], _ = read(rows)
    assert of(item, "correct") == [False, False, True]
    assert verdicts(item) == [("stored", 2, 1, 1), ("stored", 0, 2, 1)]
    assert item.extra == {"sampled_conflict_pairs": [[2, 1], [0, 2]]}
    with pytest.raises(DataError, match="correct in one row and wrong in another"):
        read([*rows, VERDICT | {"pair": [7, 3]}])


def test_both_rewardmath_files_give_the_same_items(read):
    [direct], _ = read([*REWARDMATH[1:], REWARDMATH[0]])
    [paired], _ = read(REWARDMATH_PAIRS)
    assert (direct.reference, paired.reference) == ("2", None)
    assert direct.model_copy(update={"reference": None}) == paired
    assert (direct.id, direct.tags) == ("4", {"subject": "Algebra", "level": "1"})
    assert of(direct, "steps") == [["One more.", "2"], ["3"], ["4"]]
    assert (of(direct, "correct"), of(direct, "source")) == ([True, False, False], SOURCES)


def test_rewardmath_results_join_the_problems(read, write):
    write("r/problems.jsonl", REWARDMATH)
    write("r/rm.jsonl", [PROBLEM | {"score": [[3], [2], [1]]}])
    write("r/prm.jsonl", [PROBLEM | {"score": [[0.9, 0.8], [0.5], []]}])
    write("r/judge.jsonl", [REWARDMATH_VERDICTS])
    [item], source = read("r")
    assert (source.notes, item.tags) == ([], {"subject": "Algebra", "level": "1"})
    assert (of(item, "steps")[1], scores(item, "rm")) == (["3"], [3, 2, 1])
    *stepped, empty = scores(item, "prm")
    assert stepped == [StoredScore(steps=[0.9, 0.8]), StoredScore(steps=[0.5])]
    assert empty.status == "failed"
    assert verdicts(item) == [("judge", 0, 1, None), ("judge", 2, 0, 0)]


def test_rewardmath_puts_the_correct_solution_first(read):
    [item], _ = read([PROBLEM | {"solution_reference": SOURCES[::-1], "score": [1, 2, 3]}])
    assert (of(item, "correct"), scores(item, "stored")) == ([True, False, False], [3, 1, 2])


@pytest.mark.parametrize(
    ("good", "change", "message"),
    [
        (REWARDBENCH2, {"num_correct": 2}, "is not the number chosen"),
        (REWARDBENCH2, {"prompt": None}, '"prompt" has no value'),
        (REWARDBENCH2, {"rejected": ["b", None]}, "not a list of texts"),
        (TEXTLESS, {"num_correct": 4}, "not from 1 to 3"),
        (TEXTLESS, {"scores": [1, [2, 3]]}, r'"scores" holds \[2, 3\]'),
        (RMBENCH, {"rejected": ["d", "e"]}, "not a list of 3"),
        (RMBENCH_RESULT, {"score_chosen": [1, 2, "high"]}, 'holds "high"'),
        (BATTLE, {"decision": 2}, "not 1, for the first, or 0"),
        (BEST_OF_K, {"scores": [0.3, 0.1, 1]}, "These are the labels"),
        (BEST_OF_K, {"scores": [0, 1]}, 'also a "response_3"'),
        (BEST_OF_K, {"score_1": 1}, 'no "score_2"'),
        (BEST_OF_K, {"sampled_conflict_pairs": [[1, 3]]}, "from 0 to 2"),
        (REWARDMATH[0], {"solution_type": "best"}, "not chosen or rejected"),
        (PROBLEM | {"score": [1, 2, 3]}, {"score": [1, 2]}, "not a list of 3"),
        (PROBLEM | {"score": [1, 2, 3]}, {"solution_reference": list("xyz")}, "the correct"),
        (REWARDMATH_VERDICTS, {"score": ["A", "C"]}, 'holds "C"'),
    ],
)
def test_bad_rows(read, good, change, message):
    with pytest.raises(DataError, match=f"row 2: .*{message}"):
        read([good, good | change])


@pytest.mark.parametrize(
    "rows",
    [
        [REWARDBENCH2],
        [TEXTLESS],
        [RMBENCH_RESULT | {"score_rejected": [4, 5, 6]}],
        [BATTLE | {"score_1": 1.5, "score_2": 2}],
        [BEST_OF_K],
        REWARDMATH,
        [REWARDMATH_VERDICTS],
    ],
)
def test_every_container_gives_the_same_items(read, write, rows):
    pd.DataFrame(rows).to_csv("a.csv", index=False)
    pd.DataFrame(rows).to_parquet("a.parquet")
    assert read("a.csv")[0] == read("a.parquet")[0] == read(write("a.jsonl", rows))[0]


def test_ordinary_pairs_are_not_taken_for_a_benchmark(read):
    chat = [{"role": role, "content": "x"} for role in ("system", "user", "assistant")]
    extra = {"num_correct": 1, "subset": "s", "scores_chosen": 1, "scores_rejected": 0}
    assert read([{"chosen": chat, "rejected": chat, **extra}])[1].layout == "pairs"


def test_published_rmbench(read, real_data):
    items, source = read(real_data / "rmbench")
    assert Counter(item.tags["domain"] for item in items) == {"chat": 129, "safety-response": 157}
    assert source.notes == []


def test_published_rewardbench2_credits_follow_from_the_scores(read, real_data):
    items, _ = read(f"{real_data}/scores_rewardbench2/*.gz")
    assert len(items) == 1865
    assert len({item.group for item in items if item.tags["subset"] == "Ties"}) == 51
    by_key = {(item.tags["subset"], item.id): item for item in items}
    files = sorted((real_data / "scores_rewardbench2").glob("*.gz"))
    assert len(files) == len(items[0].candidates[0].scores) == 3
    for file in files:
        about, *rows = map(json.loads, gzip.decompress(file.read_bytes()).splitlines())
        for row in rows:
            if row["subset"] != "Ties":
                rewards = scores(by_key[row["subset"], row["id"]], about["model"])
                credit = (rewards[0] == max(rewards)) / rewards.count(max(rewards))
                assert credit == pytest.approx(row["results"])


def test_rewardmath_results_give_the_papers_accuracy(read, write, real_data):
    def rows(name):
        packed = (real_data / f"rewardmath/rewardmath_{name}.jsonl.gz").read_bytes()
        return [json.loads(line) for line in gzip.decompress(packed).splitlines()]

    problems = {row["problem_id"]: row for row in rows("problems")}
    native = {"internlm2-7b-reward": [], "gpt-4o-2024-05-13": []}
    for row in rows("classifier") + rows("judge_pairwise"):
        problem, is_judge = problems[row["problem_id"]], "verdicts" in row
        native.get(row["model"], []).append(
            {"problem": problem["problem"], "solution_reference": problem["sources"][is_judge:]}
            | {"score": row.get("scores") or row["verdicts"]}
            | ({"chosen_position": row["chosen_position"]} if is_judge else {})
        )
    for model, results in native.items():
        write(f"r/{model}.json", json.dumps(results))
    items, source = read("r")
    assert (len(items), source.notes) == (483, [])
    rewards = [scores(item, "internlm2-7b-reward") for item in items]
    scorer = sum(right > max(wrong) for right, *wrong in rewards)
    judge = sum(all(c.p_first == (c.first == 0) for c in item.comparisons) for item in items)
    assert (round(scorer / 4.83, 2), round(judge / 4.83, 2)) == (37.27, 24.64)
