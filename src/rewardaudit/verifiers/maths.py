"""The `math` verifier: the stated answer against the reference, as mathematics."""

import re
from concurrent.futures import Future
from decimal import Decimal
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from rewardaudit.errors import missing_extra
from rewardaudit.verifiers.base import NO_ANSWER, Gold, UnverifiableError, Verdict, Verifier
from rewardaudit.verifiers.maths_checker import Checker
from rewardaudit.verifiers.stated import boxed, tagged, without_text_commands

_MARKER = re.compile(
    r"""(?: \#{4} (?=[ ]*[-$\d][^\sa-z]*(?:[ ][a-z]+)?[ ]*$ | [^\n]*\s*\Z)  # Not a heading.
          | ^A:
          | (?i: \banswer \** (?:[ ]is\b:? | [ ]?:) | ^[\#*\ ]*(?:final[ ])?answer\**[ ]*$ )
        ) [*\s]* (?=( \$\$[^$]+\$\$ | \\\[[\s\S]{1,500}?\\\] | .{1,500} ))""",
    re.VERBOSE | re.MULTILINE,
)
_FUNCTION = r"(?:sqrt|sin|cos|tan|log|exp|pi|inf|infinity)\b"
_ANSWER_END = re.compile(
    r"(?<!\.\.)\.(?:\s+(?=[A-Z])|\s*$)"
    r"|,?\s(?:because|since|which|as|so|but|when|after|from)\b"
    # What follows qualifies the answer, and its numbers are not it.
    r"|,?\s(?:and\s)?(?:not|out\sof|instead\sof|rather\sthan|per|for|each|every|in\stotal)\b"
    r"(?![^{}]*\})"
    rf"|\s\((?=[^()]*(?<![\\\w])(?!{_FUNCTION})[a-z]{{4}})"
)
_DELIMITED = re.compile(r"(?<!\\)\$\$?[^$]+\$\$?(?!\d)|\\\(.*?\\\)|\\\[.*?\\\]", re.DOTALL)
_NOTATION = re.compile(r"\\(?:text\w*|mbox|begin|end)\s*\{[^{}]*\}|\\[a-zA-Z]+")
_WORD = re.compile(rf"(?<![\w^])(?!{_FUNCTION})[^\W\d_]{{3,}}\b")
_UNITS = re.compile(rf"(?<=[\d}})])(?:\s(?!{_FUNCTION}|\w*illion|thousand)[a-zA-Z]{{3,}})+$")
_POWERS = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALED = re.compile(rf"\\?\$?(-?\d+(?:\.\d+)?) ({'|'.join(_POWERS)})(?: [a-zA-Z]+)*")
_INTEGER = re.compile(r"\\?\$?(-?(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]{1,100}))(?:\.0*)?")
# Math-Shepherd's end of a step, and tokens that end a turn.
_LEFT_BY_SAMPLING = re.compile(r"(?:\u043a\u0438|<\|\w+\|>|</s>)[ \r]*$", re.MULTILINE)
_MOST_WORDS_IN_AN_ANSWER = 3
_ENDING_CHARACTERS = 1000


class MathVerifier(Verifier):
    name = "math"
    needs = (
        'the gold answer in "reference", "ground_truth", "answer" or "solution". '
        "For another column, use --column reference=COLUMN"
    )

    def __init__(self) -> None:
        if find_spec("math_verify") is None:
            raise missing_extra("verify", "--verify math")
        super().__init__()
        self._checker = Checker()
        # Samples for one problem mostly give the same few answers.
        self._compare = lru_cache(maxsize=4096)(self._submit)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._checker.close()

    def check(self, gold: Gold, response: str) -> Verdict | Future[Verdict]:
        _, reference = gold.answer("final_answer", "answer", "gold", "target", "solution")
        expected = _expected(reference)
        in_words = _is_words(expected)
        response = _LEFT_BY_SAMPLING.sub("", response)
        given = _stated(response, in_words)
        if given is None and in_words and response.strip():
            if _plain(response) != _plain(expected):
                raise UnverifiableError("the reference is in words, and no answer is marked")
            return Verdict(True)
        if given is None:
            # Its last expression counts. math-verify would prefer one that follows this word.
            ending = response.strip()[-_ENDING_CHARACTERS:].removesuffix(".")
            given = re.sub(r"(?i)answer", "reply", ending)
            return self._compare(_as_latex(expected), _as_latex(given)) if given else NO_ANSWER
        if scaled := _SCALED.fullmatch(_plain(given)):
            # The question may have asked "how many millions", so the bare number is right too.
            in_full = Decimal(scaled[1]).scaleb(_POWERS[scaled[2]])
            if _integer(expected) == in_full:
                return Verdict(True)
        if in_words or _plain(given) == _plain(expected):
            return Verdict(_plain(given).lower() == _plain(expected).lower())
        if (first := _integer(expected)) is not None and (second := _integer(given)) is not None:
            return Verdict(first == second)
        return self._compare(_as_latex(expected), _as_latex(given))

    def _submit(self, expected: str, given: str) -> Future[Verdict]:
        return self._pool.submit(self._checker.compare, expected, given)


def _expected(reference: Any) -> str:
    """The answer in a reference, which may be a whole worked solution."""
    if isinstance(reference, list) and len(reference) == 1:
        [reference] = reference
    if isinstance(reference, bool) or not isinstance(reference, str | int | float):
        raise UnverifiableError("the reference is not one answer")
    if not isinstance(reference, str):
        return format(Decimal(str(reference)), "f")
    answer = _stated(reference, in_words=True) or _UNITS.sub("", reference.strip())
    if not answer or len(_words(answer)) > _MOST_WORDS_IN_AN_ANSWER:
        raise UnverifiableError("the reference marks no final answer")
    return answer


def _stated(text: str, in_words: bool) -> str | None:
    """The answer that the text marks as its own, if any."""
    if answer := boxed(text):
        return answer
    element = tagged(text)
    phrases = [*_MARKER.findall(element or text)] or ([element] if element else [])
    for phrase in reversed(phrases):
        answer = _ANSWER_END.split(phrase.strip("* \r"))[0].strip("* ")
        answer = _UNITS.sub("", answer)
        if answer.startswith("not "):
            continue
        # "The answer is correct" states nothing, and "A: She has 3 eggs" only begins to reason.
        if answer and (in_words or not _words(answer) or _is_mostly_maths(answer)):
            return answer
    return None


def _is_mostly_maths(answer: str) -> bool:
    maths = re.search(r"[\d\\$]", answer)
    return maths is not None and len(_words(answer[: maths.start()])) <= 1


def _words(answer: str) -> list[str]:
    return _WORD.findall(_NOTATION.sub(" ", _DELIMITED.sub(" ", answer)))


def _is_words(answer: str) -> bool:
    """Such as "east" or "\\text{Evelyn}", which as mathematics is a product of letters."""
    text = without_text_commands(answer).strip("$")
    return bool(re.fullmatch(r"[^\W\d_]+(?:[ '-][^\W\d_]+)*", text) and _words(text))


def _plain(answer: str) -> str:
    return " ".join(without_text_commands(answer).strip("$.* \n").split())


def _integer(answer: str) -> int | None:
    match = _INTEGER.fullmatch(answer)
    return int(match[1].replace(",", "")) if match else None


def _as_latex(answer: str) -> str:
    """math-verify reads only the 2 of a bare 2\\sqrt{3}, so whatever is not prose gets a box."""
    if _DELIMITED.search(answer) or _words(answer) or ("\n" in answer and "\\begin" not in answer):
        return answer
    return f"\\boxed{{{answer}}}"
