from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from rewardaudit.verifiers import Verdict, maths_checker

VERIFIER = "math"


@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        ("9 * 2 = 18\n#### 18", "First 3.\n#### 18", "First 18.\n#### 3"),
        ("9 * 2 = 18\nA: 18", "A: 18", "A: -18"),
        ("#### 1,200", "The answer is $1200.00.", "The answer is 200."),
        (18, "The answer is 18 because she sells 9.", "The answer is 9 because 18 is too many."),
        (18, "**Answer:** 18 (9 eggs at 2 each)", "The answer is 18 or 20."),
        (18, "The answer is 3. No, the answer is 18. The answer is correct.", "I cannot say."),
        (18, "#### 1. Count\nShe has 9.\n#### 2. Sell\nThat makes $18.", "#### 18. Count\nIt is 9"),
        (18, "A: She has 3 eggs. So she makes 18.", "A: She has 18 eggs. So she makes 3."),
        (18, "Answer: She has 3 eggs.\nShe makes 18.", "Answer: She has 18 eggs.\nShe makes 3."),
        (18, "<answer>18</answer> in 2 steps", "<answer>2</answer> in 18 steps"),
        (18, r"\boxed{3} is wrong, so \boxed{18}, in 2 steps", r"\boxed{3} or \boxed{18}"),
        (18, "<think>The answer is 3.</think>18", r"<think>\boxed{18}</think>No idea."),
        (18, "## Final answer\n\n18\n\nIt took 2 steps.", r"<think>So far \boxed{18}"),
        (18, "The answer is 18, not 20.", "The answer is 20, not 18."),
        (18, "The answer is 18 out of 20.", "The answer is 9 out of 18."),
        (18, "Answer: 18 dollars per day for 7 days.", "Answer: 7 dollars for 18 days."),
        (2500000, "The answer is $2.5 million.", "The answer is 2.5 billion dollars."),
        (18, "The answer is not 20. It is 18.", "The answer is not 18. It is 20."),
        ("0.5", r"Answer: $\frac12 \text{ mile per hour}$", r"Answer: $1 \text{ mile per hour}$"),
        (["18"], "18.", ""),
        (18, "#### 18<|im_end|>", "#### 3</s>"),
        (0, "The answer is 0", "The answer is 1"),
        (1e-5, r"\boxed{0.00001}", r"\boxed{1}"),
        ("0.5", r"So \(\boxed{\dfrac{1}{2}}\).", r"So \(\boxed{\dfrac{1}{3}}\)."),
        (r"2\sqrt{3}", r"The answer is \sqrt{12} metres.", "The answer is 2."),
        ("2", "2", r"2\sqrt{3}"),
        ("2", r"The answer is 2 \text{ cm}", r"The answer is 2\sqrt{3} square metres"),
        ("1, -2", r"$\boxed{-2}$ and $\boxed{1}$", r"$\boxed{1}$"),
        ("[-2,2]", "The answer is: [-2, 2]", "The answer is: (-2, 2)"),
        (r"So $\boxed{x^2-1}$.", "The final answer is $(x-1)(x+1)$. I hope", "Answer: $x^2+1$"),
        (r"\text{east}", "The answer is East.", "The answer is seat."),
        ("25", r"\boxed{25\%}", r"\boxed{2.5}"),
    ],
)
def test_the_stated_answer_is_compared_as_mathematics(verdict, reference, right, wrong):
    assert verdict(right, answer=reference).correct is True
    assert verdict(wrong, answer=reference).correct is False


@pytest.mark.parametrize(
    "reference",
    [None, " ", ["1", "2"], True, r"\frac{1}{", "She sells 9 eggs and so she makes 18 a day."],
)
def test_a_reference_that_cannot_be_read_is_no_fault_of_the_response(verdict, reference):
    assert verdict("The answer is 18.", answer=reference).correct is None


def test_a_response_without_an_answer_is_wrong_and_says_so(verdict):
    assert verdict("I would rather not.", answer="18") == Verdict(False, "no answer found")


def test_a_timeout_is_unverified_in_any_thread_and_checking_goes_on(verdict, monkeypatch):
    with monkeypatch.context() as patch, ThreadPoolExecutor(1) as thread:
        patch.setattr(maths_checker, "SECONDS", 0.3)
        stuck = thread.submit(verdict, r"\boxed{9^{9^{9^{9}}}}", answer=r"\frac{1}{7}").result()
    assert stuck == Verdict(None, "the maths checker ran out of time or memory")
    assert verdict(r"\boxed{2/14}", answer=r"\frac{1}{7}").correct is True


def test_agrees_with_the_published_labels_of_gsm8k(rows, agreement):
    cases = [
        (sample["solution"], {"ground_truth": row["ground_truth"]}, sample["is_correct"])
        for row in rows("bestofk_gsm8k/*.jsonl.gz")
        for sample in row.values()
        if isinstance(sample, dict)
    ]
    assert len(cases) == 5276
    assert agreement(cases) >= 0.998


def test_agrees_with_the_published_labels_of_math_samples(rows, agreement):
    cases = [
        (sample["response"], row, sample["label"] is True)
        for row in rows("bestofk_math/*.jsonl.gz")
        for sample in row["outputs"]
    ]
    assert len(cases) == 450
    assert agreement(cases) >= 0.99


def test_math500_solutions_match_their_own_answers_and_not_others(rows, agreement):
    problems = rows("problems_math500/test.jsonl.gz")
    assert agreement([(row["solution"], row, True) for row in problems]) == 1
    stated = [(f"The answer is $ {row['answer']} $. Done", row, True) for row in problems]
    assert agreement(stated) == 1
    others = [(b["solution"], a, a["answer"] == b["answer"]) for a, b in pairwise(problems[:101])]
    assert agreement(others) >= 0.99
