"""The `choice` verifier: the option that a response picks, against the right one."""

import re
from typing import Any

from rewardaudit.errors import DataError
from rewardaudit.verifiers.base import NO_ANSWER, Gold, UnverifiableError, Verdict, Verifier
from rewardaudit.verifiers.stated import boxed, tagged, without_text_commands

_LETTERS = "ABCDEFGHIJ"
_INDEX_COLUMNS = ("answer_index", "answer_idx")

# "A" and "I" are also words, and a small letter counts only in brackets or alone.
_LETTER = r"""(?: (?:\(|\[\[?) ([A-Ja-j]) [)\]]
                | (?! A[ ](?!(?:and|or|because|since|as|is)\b)[a-z]
                    | I[ ](?!(?:and|or|because|since|as|is)\b)[a-z] )
                  ([A-J]) (?![\w'\u2019+=/^-]|\.\w|[ ]=)
                | ([a-j]) (?=\)|\.?[ ]*$) )"""
_NAME = r"(?i:(?:option|choice|letter)[ ])?"
_PICK = re.compile(_NAME + _LETTER, re.VERBOSE)
_FURTHER_PICK = re.compile(
    rf"""(?: ,?[ ](?:or|and)[ ](?:(?:maybe|perhaps|possibly)[ ])?
          | ,[ ]?(?=\(?[A-J]\)?(?:[,.]|[ ]or|[ ]and|$)) )
        {_NAME}{_LETTER} (?![ ]is\b)""",
    re.VERBOSE,
)
_ANNOUNCEMENT = re.compile(
    r"""(?i: (?<!wrong[ ])(?<!incorrect[ ])
             \b(?: answer | (?:correct|right|best|closest|final)[ ](?:option|choice) )
             (?: "?[ ]?: | [ ]-[ ] | [ ]*\n | [^.\n:]{0,80}? [ ](?:is|be)\b(?![ ]correct):? )
           | \bI(?:[ ]would|[ ]will|'d|'ll)?[ ](?:choose|pick|select|go[ ]with)\b:?
           | \b(?:corresponds[ ]to|matches)(?=[ ](?:option|choice)) )
        [\s"]* (?=(.{1,500}))
      | (\([A-J]\)|\b[A-J]) [ ]is[ ](?:the[ ])?(?:correct|right|best)
        (?:[ ](?:answer|option|choice))? (?:[.,]|$)""",
    re.VERBOSE | re.MULTILINE,
)
_DECORATION = re.compile(r"[*`$]|\\[()\[\]]|\r")


class ChoiceVerifier(Verifier):
    name = "choice"
    needs = (
        'the right option in "reference", "ground_truth" or "answer": a letter, an index from 0, '
        'or the text of one of "options". For another column, use --column reference=COLUMN'
    )

    def check(self, gold: Gold, response: str) -> Verdict:
        options, labels = _options(gold.get("options", "choices"))
        column, reference = gold.answer("answer", "answer_key", *_INDEX_COLUMNS, "gold", "target")
        expected = _expected(reference, options, labels, is_index=column in _INDEX_COLUMNS)
        picked = _picked(response, options)
        if len(picked) > 1:
            return Verdict(False, "several options picked")
        return Verdict(picked == {expected}) if picked else NO_ANSWER


def _options(given: Any) -> tuple[list[str], list[str]]:
    """The options' texts and any labels, from a list, a mapping or ARC's two lists."""
    labels: list[Any] = []
    if isinstance(given, dict) and isinstance(given.get("text"), list):
        given, labels = given["text"], given.get("label") or []
    elif isinstance(given, dict):
        labels = sorted(given)
        given = [given[label] for label in labels]
    options = given if isinstance(given, list) else []
    if len(options) > len(_LETTERS):
        raise UnverifiableError("more than ten options")
    return [_plain(str(option)) for option in options], list(map(str, labels))


def _expected(reference: Any, options: list[str], labels: list[str], is_index: bool) -> int:
    text = str(reference).strip()
    if text in labels:
        return labels.index(text)
    letters = _LETTERS[: len(options) or None]
    if len(letter := text.strip("().").upper()) == 1 and letter in letters:
        return letters.index(letter)
    meant = set() if is_index else _matching(text, options)
    if number := re.fullmatch(r"([0-9]{1,2})(?:\.0)?", text):
        index = int(number[1])
        if not meant and options and index == len(options):
            raise DataError(
                f"The reference {index} is one past the last of {index} options, so the references "
                "seem to count from 1. Count from 0, or give letters."
            )
        meant |= {index} if index < len(letters) else set()
    elif not meant:
        meant = {each for each in _picked(text, options) if each < len(letters)}
    if len(meant) != 1:
        fault = "could mean several options" if meant else "names no option"
        raise UnverifiableError(f"the reference {fault}")
    return meant.pop()


def _picked(response: str, options: list[str]) -> set[int]:
    """The options in the last statement of an answer. One that is merely discussed is not it."""
    text = _undecorated(tagged(response) or response).strip()
    statements = [after or before for after, before in _ANNOUNCEMENT.findall(text)]
    if box := boxed(response):
        statements.append(_undecorated(box))
    for statement in reversed(statements):
        if picked := _named(statement, options):
            return picked
    return _unannounced(text, options)


def _named(statement: str, options: list[str]) -> set[int]:
    """The options with which a statement begins."""
    statement = statement.strip()
    if len(statement) > 3 and (by_text := _matching(statement, options)):
        return by_text
    picked = set()
    match = _PICK.match(statement)
    while match:
        picked.add(_LETTERS.index("".join(match.groups("")).upper()))
        match = _FURTHER_PICK.match(statement, match.end())
    return picked or _matching(statement, options)


def _unannounced(text: str, options: list[str]) -> set[int]:
    """A first or last line such as "B" or "(B) Paris", unless the response lists the options."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    marked = [line for line in lines if re.match(r"\(?[A-J](?:[).:](?:\s|$)|$)", line)]
    if len(marked) == 1 and marked[0] in (lines[0], lines[-1]):
        return _named(marked[0], options)
    if len(lines) == 1 and len(text.split()) <= 3:
        return _named(text, options)
    return _matching(text, options)


def _matching(text: str, options: list[str]) -> set[int]:
    plain = _plain(text)
    return {index for index, option in enumerate(options) if plain and option == plain}


def _undecorated(text: str) -> str:
    return _DECORATION.sub("", without_text_commands(text))


def _plain(text: str) -> str:
    return " ".join(_undecorated(text).lower().split()).rstrip(".").strip('"')
