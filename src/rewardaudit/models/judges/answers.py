"""The answers that a judge may give, and the number that each stands for."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping

_NUMBER = r"\d+(?:\.\d+)?"
_RANGE = r"\d+ *(?:-|\u2013|to) *\d+"
# As in "4/5", "4 (out of 5)", "4 on a scale of 1 to 5" and "4 (5-point scale)".
_SCALE = (
    rf"[*\]\s]*\(?(?:/|out of)\s*{_NUMBER}"
    rf"|[*\] ]*\(?(?:on an? )?(?:scale(?: of| from|:)? {_RANGE}|(?:{_RANGE}|\d+-point) scale)"
    rf"|[*\] ]*\({_RANGE}(?=\))"
)


class Answers(ABC):
    example: str
    """A verdict as a judge should write it."""
    headings: str
    """A pattern for the words that judges put before their answer."""
    pattern: str
    tokens: Mapping[str, float]
    """The value of each answer. Empty unless every tokenizer writes each as a single token."""

    @abstractmethod
    def value(self, answer: str) -> float | None:
        """Of a match of `pattern`; None if it is off the scale, or on another."""

    def expected(self, log_probs: Iterable[tuple[str, float]]) -> float | None:
        """The mean value of those tokens that are answers, weighted by their probabilities."""
        answers = [
            (self.tokens[bare(token)], log_prob)
            for token, log_prob in log_probs
            if bare(token) in self.tokens
        ]
        if not answers:
            return None
        top = max(log_prob for _, log_prob in answers)
        weighted = [(value, math.exp(log_prob - top)) for value, log_prob in answers]
        return sum(value * weight for value, weight in weighted) / sum(w for _, w in weighted)


class Letters(Answers):
    """A value is the probability that the first response is the better one."""

    example = "Verdict: A"
    headings = "verdict|judge?ment|winner"
    pattern = r"(?-i:[AB])|tie"

    def __init__(self) -> None:
        self.tokens = {"A": 1.0, "B": 0.0}

    def value(self, answer: str) -> float:
        return self.tokens.get(answer, 0.5)


class Ratings(Answers):
    headings = "rating|score|verdict"

    def __init__(self, low: int, high: int) -> None:
        self._low, self._high = low, high
        self.example = f"Rating: {high}"
        self.pattern = rf"{_NUMBER}(?:{_SCALE})?+"
        # Many tokenizers write 10 as 1 and 0, whose first token would be taken for a 1.
        self.tokens = {str(each): each for each in range(low, high + 1)} if high <= 9 else {}

    def value(self, answer: str) -> float | None:
        rating, *scale = map(float, re.findall(_NUMBER, answer))
        is_our_scale = scale in ([], [self._high], [self._low, self._high])
        return rating if is_our_scale and self._low <= rating <= self._high else None


def bare(token: str) -> str:
    """Without the spaces and marks that a tokenizer joins to a letter, as in " A" and "[A"."""
    return token.strip(" \t\r\n▁Ġ*_`\"'()[]{}:.")
