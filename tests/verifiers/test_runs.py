import json

import pandas as pd
import pytest

import rewardaudit
from rewardaudit.errors import DataError, UsageError
from rewardaudit.verifiers import maths

SUMS = [
    {"question": f"What is {n} + 1?", "answer": n + 1, "response": text}
    for n in range(6)
    for text in (f"Adding one, the answer is {n + 1}.", f"#### {n}")
]


def labelled(tmp_path, data, **options):
    path = tmp_path / "labelled.jsonl"
    run = rewardaudit.score("length", data, path, **options)
    items = map(json.loads, path.read_text().splitlines())
    candidates = [each for item in items for each in item["candidates"]]
    return candidates, " ".join(run.to_dict()["settings"]["data"][0]["notes"])


def test_an_audit_uses_the_labels_and_records_the_verifier():
    run = rewardaudit.audit("length", SUMS, only="preference", verify="math")
    accuracy = run.metrics[run.metrics["name"] == "preference.accuracy"].iloc[0]
    assert (accuracy["value"], accuracy["n"]) == (1, 6)
    [data] = run.to_dict()["settings"]["data"]
    assert data["verifier"] == "math"
    assert data["notes"] == [
        'The math verifier labelled 12 responses from "answer": 6 correct and 6 wrong.'
    ]


@pytest.mark.parametrize("container", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("verify", "gold", "responses"),
    [
        ("math", {"solution": "2 + 2 = 4\n#### 4"}, ["4", "5"]),
        ("choice", {"options": ["Rome", "Oslo"], "answer": "Oslo"}, ["B", "A"]),
        ("code", {"test_list": ["assert f() == 1"]}, ["def f(): return 1", "def f(): return 2"]),
        (
            "instructions",
            {
                "instruction_id_list": ["punctuation:no_comma", "keywords:existence"],
                "kwargs": [{}, {"keywords": ["cat", "dog"]}],
            },
            ["cat and dog", "cat, dog"],
        ),
    ],
)
def test_natural_columns_are_found(tmp_path, container, verify, gold, responses):
    frame = pd.DataFrame([{"prompt": "Go.", "response": each, **gold} for each in responses])
    path = tmp_path / f"samples.{container}"
    getattr(frame, f"to_{container}")(path, index=False)
    candidates, _ = labelled(tmp_path, path, verify=verify, allow_code_execution=True)
    assert [each["correct"] for each in candidates] == [True, False]


def test_earlier_labels_are_counted_and_never_contradict_the_verdict(tmp_path):
    items = [
        {
            "reference": "1",
            "candidates": [{"text": "1", "correct": False}, {"text": "2", "quality": 0}],
        },
        {
            "reference": "1",
            "candidates": [{"text": "1", "quality": 1}, {"text": "2", "quality": 5}],
        },
        {"candidates": [{"text": "1", "correct": True, "extra": {"kept": 1}}]},
    ]
    candidates, notes = labelled(tmp_path, items, verify="math")
    assert [each.get("correct") for each in candidates] == [True, False, True, False, None]
    assert not any("quality" in each for each in candidates)
    assert candidates[3]["extra"] == {"before_verifying": {"quality": 5}}
    assert candidates[4]["extra"] == {"before_verifying": {"correct": True}, "kept": 1}
    assert "changed 1 of 2 existing labels" in notes
    assert "replace 2 existing ratings" in notes
    assert "could not verify 1 response, left without a label (no reference: 1)" in notes
    assert "1 unverified response had a label" in notes


def test_a_row_may_hold_a_list_of_samples(tmp_path):
    rows = [{"question": "1 + 1?", "answer": "#### 2", "outputs": ["#### 3", "#### 2", "2.0"]}]
    candidates, notes = labelled(tmp_path, rows, verify="math")
    assert [each["correct"] for each in candidates] == [False, True, True]
    assert "no labels" not in notes


def test_only_the_sample_is_verified(tmp_path):
    candidates, notes = labelled(tmp_path, SUMS, verify="math", limit=2)
    assert [each["correct"] for each in candidates] == [True, False] * 2
    assert "labelled 4 responses" in notes


def test_each_responses_own_answer_is_not_taken_for_the_reference(tmp_path):
    rows = [{"prompt": "1 + 1?", "response": each, "answer": each, "key": "2"} for each in "23"]
    with pytest.raises(DataError, match=r'"answer" differs.*--column reference=COLUMN'):
        labelled(tmp_path, rows, verify="math")
    candidates, _ = labelled(tmp_path, rows, verify="math", columns={"reference": "key"})
    assert [each["correct"] for each in candidates] == [True, False]


def test_rows_with_one_prompt_keep_their_own_references(tmp_path):
    rows = [{"prompt": "Which?", "response": "B", "reference": each} for each in "BC"]
    candidates, _ = labelled(tmp_path, rows, verify="choice")
    assert [each["correct"] for each in candidates] == [True, False]


def test_code_runs_only_with_consent(tmp_path):
    ran = tmp_path / "ran"
    rows = [{"prompt": "Go.", "response": f"x = open({str(ran)!r}, 'w')", "tests": ["assert x"]}]
    with pytest.raises(UsageError, match="--allow-code-execution"):
        rewardaudit.score("length", rows, verify="code")
    assert not ran.exists()
    rewardaudit.score("length", rows, verify="code", allow_code_execution=True)
    assert ran.exists()


def test_a_mistyped_verifier_or_a_missing_extra_names_the_remedy(monkeypatch):
    with pytest.raises(UsageError, match='Did you mean "math"'):
        rewardaudit.audit("length", SUMS, verify="maths")
    monkeypatch.setattr(maths, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"\[verify\]"):
        rewardaudit.audit("length", SUMS, verify="math")


@pytest.mark.parametrize(("command", "written"), [("audit", "out/result.json"), ("score", "out")])
def test_the_commands_take_both_options(tmp_path, monkeypatch, run, command, written):
    monkeypatch.chdir(tmp_path)
    row = {"prompt": "Go.", "response": "x = 1", "tests": ["assert x == 1"]}
    (tmp_path / "samples.jsonl").write_text(json.dumps(row))
    line = f"{command} length -d samples.jsonl -o out --verify code"
    for consent, status in [("", 2), ("--allow-code-execution", 0)]:
        code, out, _ = run(f"{line} {consent}")
        assert (code, (tmp_path / written).exists()) == (status, not status)
    assert "The code verifier labelled 1 response" in out
