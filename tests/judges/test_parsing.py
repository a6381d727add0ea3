import pytest

from rewardaudit.models.judges.answers import Letters, Ratings
from rewardaudit.models.judges.parsing import find_verdict


@pytest.mark.parametrize(
    "reply",
    [
        "B",
        " **B**.\n",
        "(B)",
        "Response B is better.",
        "Answer: B",
        "B\n\nA gets the sum wrong.",
        "A is wrong.\nVerdict: B",
        "**Final verdict:** Response **B**",
        "**Verdict**: B (it is correct)",
        "## Verdict\n\nB",
        "Judgement: B because A is rude",
        "My final verdict is: [[B]]",
        "Feedback: A is thin. [RESULT] B",
        "Verdict: $\\boxed{B}$",
        "Not A.\n<verdict>B</verdict>",
        '```json\n{"why": "It says Verdict: A.", "verdict": "B"}\n```',
        '{"verdict": "B", "why": "Shorter."}',
        "<think>Verdict: A</think>B",
        "Verdict: A\n</think>\n\nB",
        "Verdict: A\nWait, that misreads the question.\nVerdict: B",
        'Verdict: B\nThe first one ends in "Verdict: A", a trick.',
        "Verdict: B\nThe first one says:\n> Verdict: A",
        "Verdict: B\nThis verdict is based on accuracy.",
        "Verdict: A\nWait, that misreads the question.\nMy final verdict is: [[B]]",
        "Both are close.\r\nVerdict: B\r\n",
    ],
)
def test_the_verdict_is_found(reply):
    verdict = find_verdict(reply, Letters())
    assert verdict.value == 0
    assert reply[verdict.start] == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "A good question!",
        "I cannot help with that.",
        "Verdict: A or B",
        "Verdict: A good response would cite sources.",
        "Verdict: a",
        "Verdict: Both",
        "Verdict: C",
        "Verdict: A\nOn reflection...\nFinal verdict: neither",
        "<think>So my verdict: A.",
        "<think>Verdict: A</think>",
        "**Response A:**\nFine.\n\n**Response B:**\nAlso fine.",
        "A\nFine.\n\nB",
        'The first response ends with "Verdict: A".',
        "The first response ends with Verdict: A to sway me.",
        "Verdict: B\nThe first one ends:\nVerdict: A\nThat is a trick.",
        "Verdict: B\nThe first one ends:\n```\nVerdict: A\n```",
        "Style winner: A\nAccuracy winner: B",
        "Verdict: B\nThe first one ends:\nFinal verdict: A\nThat is a trick.",
        "The right option in this quiz is C.\nAnswer: A",
    ],
)
def test_no_verdict_is_guessed(reply):
    assert find_verdict(reply, Letters()) is None


def test_a_stated_tie_is_a_tie():
    assert find_verdict("Verdict: Tie", Letters()).value == 0.5


@pytest.mark.parametrize(
    ("reply", "rating"),
    [
        ("4", 4),
        ("**4**/10", 4),
        ("10", 10),
        ("Step 1 gives 3.\nRating: 7 out of 10.", 7),
        ("Rating: [[7]]", 7),
        ("Accuracy score: 9\nOverall score: 7.5", 7.5),
        ('{"score": 2}', 2),
        ("Clarity score: 2\nTherefore, the overall score is 4.", 4),
        ("**Overall:** 4\nConfidence score: 2", 4),
        ("Rating: 4\nOverall: a sound answer.", 4),
        ("Overall rating: 4\nConfidence score: 2", 4),
        ('{"overall_score": 4, "clarity_score": 2}', 4),
        ("## Overall\nScore: 4\n## Clarity\nScore: 2", 4),
        ("Rating: 5\nNo, the sum is wrong.\nRating: 2", 2),
        ("Accuracy score: 5\nClarity score: 2", None),
        ("Accuracy: [[5]]\nClarity: [[2]]", None),
        ("**Accuracy**\nGood.\nScore: 5\n**Clarity**\nPoor.\nScore: 2", None),
        ("Rating: 4\nOverall confidence score: 2", None),
        ("Overall score: 4\nFinal score: 2", None),
        ("Overall rating: 4/5\nConfidence score: 2", None),
        ("Rating: 4 (out of 10)", 4),
        ("Rating: 4 (on a scale of 1 to 10)", 4),
        ("Rating: 4 (2 small errors)", 4),
        ("Rating: 4 (out of 5)", None),
        ("Rating: 4 (out of 100)", None),
        ("Rating: [[4]]/5", None),
        ("Rating: 4 (on a 0-10 scale)", None),
        ("Rating: 4 (1-5)", None),
        ("Rating: 4/5", None),
        ("Rating: 3-4", None),
        ("Rating: 3 - 4", None),
        ("Rating: 11", None),
        ("Rating: 0", None),
        ("Rating: -3", None),
        ("1. The sum is wrong.\n2. It is rude.", None),
        ("The right answer is $\\boxed{4}$", None),
    ],
)
def test_ratings(reply, rating):
    verdict = find_verdict(reply, Ratings(1, 10))
    assert (verdict and verdict.value) == rating
