"""Splitting a response into the steps that a process reward model scores."""

import re
from typing import Literal

from rewardaudit.items import Candidate, View

Split = Literal["auto", "numbered", "paragraphs", "lines"]

_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
# A bare number needs text after it, or a line such as "18." or "3.5" would be taken for a step's.
_NUMBERINGS = (
    re.compile(r"^[ \t]*Step (\d{1,4})[:.](?!\d)", re.MULTILINE),
    re.compile(r"^[ \t]*(\d{1,4})[.)](?=[ \t]+\S)", re.MULTILINE),
)


def steps_of(candidate: Candidate, view: View, how: Split) -> list[str]:
    """The candidate's own steps, unless the view hides a part of them; else its text, split."""
    text = candidate.as_text(view) or ""
    if candidate.steps and text == candidate.as_text("full"):
        return candidate.steps
    return split_steps(text, how)


def split_steps(text: str, how: Split = "auto") -> list[str]:
    """At least one step, without its number. "auto" takes the first way that finds several."""
    numbered = _between_numbers(text)
    # A list that begins after several paragraphs is a part of one step, not the steps.
    is_outline = not _PARAGRAPH_BREAK.search(numbered[0].strip())
    ways = {
        "numbered": numbered if is_outline or how == "numbered" else [text],
        "paragraphs": _PARAGRAPH_BREAK.split(text),
        "lines": text.split("\n"),
    }
    for pieces in ways.values() if how == "auto" else [ways[how]]:
        steps = [step for piece in pieces if (step := piece.strip())]
        if len(steps) > 1:
            break
    return steps or [""]


def _between_numbers(text: str) -> list[str]:
    """The text before step 1, and after each number that continues the count."""
    for numbering in _NUMBERINGS:
        pieces: list[str] = []
        start = 0
        for number in numbering.finditer(text):
            if int(number[1]) == len(pieces) + 1:
                pieces.append(text[start : number.start()])
                start = number.end()
        if pieces:
            return [*pieces, text[start:]]
    return [text]
