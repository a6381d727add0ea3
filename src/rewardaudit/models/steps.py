"""Splitting a response into the steps that a process reward model scores."""

import re
from typing import Literal

Split = Literal["auto", "numbered", "paragraphs", "lines"]

# "1." needs a space after it, or a line that starts with 3.5 would be cut in two.
_BREAKS: dict[Split, re.Pattern[str]] = {
    "numbered": re.compile(r"^[ \t]*(?:\d+[.)](?=\s)|Step \d+[:.])", re.MULTILINE),
    "paragraphs": re.compile(r"\n\s*\n"),
    "lines": re.compile(r"\n"),
}


def split_steps(text: str, how: Split = "auto") -> list[str]:
    """At least one step, without its number. "auto" takes the first way that finds several."""
    for pattern in _BREAKS.values() if how == "auto" else [_BREAKS[how]]:
        steps = [step for piece in pattern.split(text) if (step := piece.strip())]
        if len(steps) > 1:
            break
    return steps or [""]
