"""Finding a judge's verdict in what it wrote. When in doubt there is none: nothing is guessed."""

import re
from typing import NamedTuple

from rewardaudit.models.judges.answers import Answers

_FLAGS = re.IGNORECASE | re.MULTILINE
_MARKS = r"""[*_`"'“”\[\](){}<>#$]"""
_GAP = rf"(?:{_MARKS}|\s)*+"
_NAME = r"(?:(?:response|assistant|output|answer|option|\\boxed)\b:?)?"
_IS_BETTER = r"(?: is (?:the )?better(?: one| response)?)?"
# An answer ends its clause, unlike those in "A or B", "A good reply", "3-4" and "4/10".
_CLAUSE_END = (
    rf"{_MARKS}*(?:[ \t\r]*$|[.;!](?!\d)|(?<=[\]\"}}])|,\s*\"|,? (?:because|since|as)\b"
    r"|[ \t]+(?:\(|[-\u2013\u2014] \D)|</)"
)
_OVERALL = frozenset({"overall", "final"})
_FILLERS = frozenset({"my", "the", "is", "so", "thus", "hence", "therefore", "result"})
_TITLE = re.compile(r"^(?:#+ .*|\*\*[^*\n]+\*\*:?\s*?)$", re.MULTILINE)


class _Said(NamedTuple):
    match: re.Match[str]
    subject: frozenset[str]
    """The words that say what it is about, such as "clarity" or "overall"."""
    heading: frozenset[str]
    """Those such as "score" and "verdict"."""


class Statement(NamedTuple):
    value: float
    start: int
    """Where in the text the letter or the number is."""


def find_verdict(text: str, answers: Answers) -> Statement | None:
    # Some chat templates open the block themselves, so a reply may hold only the closing tag.
    thinking, closing, spoken = text.rpartition("</think>")
    spoken = spoken.partition("<think>")[0]
    found = _conclusion(spoken, answers)
    value = None if found is None else answers.value(found["answer"])
    if found is None or value is None:
        return None
    return Statement(value, len(thinking + closing) + found.start("answer"))


def _conclusion(text: str, answers: Answers) -> re.Match[str] | None:
    """The statement that gives the verdict, if there is no doubt which."""
    answer = rf"{_GAP}{_NAME}{_GAP}(?P<answer>{answers.pattern}){_MARKS}*?{_IS_BETTER}"
    if whole := re.fullmatch(rf"{answer}{_GAP}[.!]?{_GAP}", text, _FLAGS):
        return whole
    clause = re.compile(answer + _CLAUSE_END, _FLAGS)
    statements = [_Said(each, frozenset(), frozenset()) for each in _opening_line(text, answers)]
    for heading in _headings(text, answers):
        if statement := clause.match(text, heading.end()):
            statements.append(_said(statement, answers))
        elif heading[0].endswith(":"):
            # As in "Final verdict: neither", which takes back all that came before.
            statements.clear()
    return _settle(statements, answers) if statements else None


def _settle(statements: list[_Said], answers: Answers) -> re.Match[str] | None:
    def agree(some: list[_Said]) -> bool:
        return len({answers.value(each.match["answer"]) for each in some}) == 1

    last = statements[-1].match
    if agree(statements):
        return last
    if len({(each.subject, each.heading) for each in statements}) == 1:
        return last if _is_last_word(last) else None
    overall = [each for each in statements if each.subject and each.subject <= _OVERALL]
    if not agree(overall):
        return None
    # It outranks sub-scores anywhere, but a plain verdict only by ending the reply.
    chosen = overall[-1].match
    return chosen if all(each.subject for each in statements) or _is_last_word(chosen) else None


def _said(statement: re.Match[str], answers: Answers) -> _Said:
    """A statement is about what leads up to it in its sentence, or else about its section."""

    def words(text: str) -> tuple[frozenset[str], frozenset[str]]:
        found = frozenset(re.findall(r"[^\W_]+", text.lower())) - _FILLERS
        heading = frozenset(each for each in found if re.fullmatch(answers.headings, each))
        return found - heading, heading

    before = statement.string[: statement.start()]
    subject, heading = words(re.split(r"[.!?]\s|\n|,\s*\"", before)[-1])
    titles = _TITLE.findall(before)
    return _Said(statement, subject or words("".join(titles[-1:]))[0], heading)


def _is_last_word(statement: re.Match[str]) -> bool:
    """Whether the reply ends with it, and not with the close of a quotation that holds it."""
    rest = re.sub(r"<?/?\w+>", "", statement.string[statement.end() :])
    is_quoted = re.search(r"[\"”`]", statement.string[statement.end("answer") :])
    return not is_quoted and not re.search(r"\w", rest)


def _headings(text: str, answers: Answers) -> list[re.Match[str]]:
    """Each lead-in such as "Verdict:", leaving out those that the judge only quotes."""
    word = f"(?:{answers.headings})"
    heading = (
        rf"\"(?:\w+_)?{word}\"\s*:|\b{word}[*_ ]*(?::|is\b:?)|^[#* ]*(?:final )?{word}[* ]*$"
        rf"|<{word}>|\[RESULT\]:?|\[\[|^[#* ]*overall\**:[* ]+"
    )
    return [
        each
        for each in re.finditer(heading, text, _FLAGS)
        if not _is_quoting(text[: each.start()].rpartition("\n")[2])
    ]


def _is_quoting(line: str) -> bool:
    """Whether a line that has come this far is in the middle of a quotation."""
    if line.lstrip().startswith(">"):
        return True
    unclosed = line.count('"') % 2 or line.count("`") % 2 or line.count("“") > line.count("”")
    return bool((unclosed or re.search(r"\s'[^']*$", line)) and re.search(r"\w", line))


def _opening_line(text: str, answers: Answers) -> list[re.Match[str]]:
    """The answer that stands alone on the first line, unless it heads one of several parts."""
    line = rf"^(?:{_MARKS}| )*+(?P<answer>{answers.pattern})(?:{_MARKS}|[ .\r])*$"
    lines = list(re.finditer(line, text, _FLAGS))
    return lines if len(lines) == 1 and not text[: lines[0].start()].strip() else []
