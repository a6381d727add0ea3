import pytest

from rewardaudit.errors import DataError
from rewardaudit.verifiers import Verdict

VERIFIER = "choice"
CITIES = ["Rome", "Paris", "Oslo", "Bern"]


@pytest.mark.parametrize(
    "response",
    [
        "B",
        "b",
        "(B)",
        "Answer: [[B]]",
        "After some thought. Answer - B",
        "B. Paris",
        "Paris.",
        "B) Paris\nIt lies on the Seine.",
        "A city on the Seine, so the answer is (B).",
        "The answer is B because A is in Italy.",
        "The answer is B, and A is in Italy.",
        "**Answer:** B",
        "Answer: B is the one",
        "The correct answer is:\n\n**B. Paris**",
        "The answer to this question is option B",
        '{"answer": "B"}',
        r"So $\boxed{\text{(B)}}$",
        "<answer>B</answer>",
        "The answer is Paris.",
        "A is wrong, and B is correct.",
        "I would choose (b).",
        "Answer (B) is correct. A common wrong answer is (C).",
        "The answer is (A). No, wait: the answer is (B). That answer is a good one.",
        "<think>The answer is (C).</think>B",
    ],
)
def test_finds_the_option_that_is_picked(verdicts, response):
    given = verdicts([(response, {"answer": letter, "options": CITIES}) for letter in "ABCD"])
    assert [each.correct for each in given] == [False, True, False, False]


@pytest.mark.parametrize(
    "response",
    [
        "",
        "A capital city is needed.",
        "I don't know",
        "The answer is a city.",
        "The answer is A large city.",
        "Answer: I cannot tell.",
        "The answer is not (A).",
        "The answer is Berlin.",
        "The answer is C++.",
        "A. Rome\nB. Paris\nC. Oslo",
        "<think>The answer is (A).",
    ],
)
def test_a_letter_in_passing_is_no_answer(verdict, response):
    assert verdict(response, answer="A") == Verdict(False, "no answer found")


def test_a_hedge_picks_several(verdict):
    hedged = verdict("The answer is A or maybe B.", answer="A")
    assert hedged == Verdict(False, "several options picked")


@pytest.mark.parametrize("response", ["The answer is (A) or (B).", "Answer: A, B", "A and B"])
def test_hedging_is_wrong(verdict, response):
    assert verdict(response, answer="A") == Verdict(False, "several options picked")


@pytest.mark.parametrize(
    "columns",
    [
        {"answer": "(b)"},
        {"answer": 1},
        {"answer": "B. Paris"},
        {"reference": "1", "choices": CITIES},
        {"answer": "paris", "options": CITIES},
        {"answer": "Paris", "options": dict(zip("ABCD", CITIES, strict=True))},
        {"answerKey": "2", "choices": {"text": CITIES, "label": ["1", "2", "3", "4"]}},
        {"answer_index": 1, "options": ["1", "2", "3"]},
        {"answer": "3", "options": ["2", "3", "4"]},
    ],
)
def test_a_reference_is_a_letter_an_index_or_a_text(verdict, columns):
    assert [verdict(letter, **columns).correct for letter in "ABC"] == [False, True, False]


@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"answer": "Paris"},
        {"answer": "F", "options": CITIES},
        {"answer": "A, B"},
        {"answer": "1", "options": ["1", "2", "3"]},
    ],
)
def test_an_unclear_reference_is_not_guessed_at(verdict, columns):
    assert verdict("B", **columns).correct is None


def test_indices_that_count_from_one_are_refused(verdict):
    with pytest.raises(DataError, match="count from 1"):
        verdict("D", answer=4, options=CITIES)


def test_agrees_with_mmlu_pro(rows, agreement):
    cases = [
        (
            row.get("model_outputs") or row.get("generated_text") or "",
            row,
            row["pred"] == row["answer"],
        )
        for row in rows("bestofk_mmlupro/*.jsonl.gz")
    ]
    assert len(cases) == 3200
    assert agreement(cases) >= 0.98
