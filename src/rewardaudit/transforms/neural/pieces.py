"""Cutting a text into pieces that a model can take whole, and putting their rewrites back."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_UNFENCED_CODE = r"""
    (?: (?:def|class|for|while|if|elif|else|try|except|with)\b.*: | (?:return|import)\b.*
      | [\w.\[\]]+[ ][-+*/]?=[ ].* | [\w.]+\(.*\) | .*[{;] ) [ \t\r]*$
"""
_LINE = re.compile(
    r"""
      ^[ \t]* (?:(?:[-*+]|\d{1,3}[.)])[ \t]+)*                  # a fence may open a list's item
      (?P<fence>`{3,}(?![^\n]*`)|~{3,}) (?s:.*?) (?:^[ \t]*(?P=fence)[`~]*[ \t\r]*$|\Z)
    | ^[ \t]* (?:\$\$(?s:(?!\$\$).)*\$\$|\\\[(?s:(?!\\\]).)*\\\]) [ \t\r]*$   # displayed maths
    | ^(?:(?!\$\$).)* \$\$[ \t\r]*\n (?s:(?!\$\$).)* \$\$       # the same, opened after words
    | ^[ \t]* \\begin\{(?P<block>[^}\n]+)\} (?s:.*?) \\end\{(?P=block)\}
    | ^[ \t]* CODE
    | ^[ \t]* \|.*                                              # a table's row
    | ^[ \t]* (?:(?:[-*+•>]|\#{1,6}|\d{1,3}[.)])[ \t]+)*        # a list's or heading's marker
      (?P<prose> .+ (?:(?<=[\w,])\r?\n(?![a-z][.)]|CODE)[a-z].*)* )  # with any wrapped lines
    """.replace("CODE", _UNFENCED_CODE),
    re.MULTILINE | re.VERBOSE,
)
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b[DM]r)(?<!\bM[rs]s)(?<!\b(?:Ms|St|vs))"
    r"[.!?][\"')\]]*\s+(?=[^a-z\s])|[\u3002\uff01\uff1f]"
)
_WORD = re.compile(r"[^\W\d_]{2}")


@dataclass(frozen=True)
class Cutter:
    """Code, tables, displayed maths, markers and the space between pieces are in none."""

    longest: int
    """In characters."""
    joins_sentences: bool = True

    def pieces(self, text: str) -> list[str]:
        return [text[start:stop] for start, stop in self._spans(text)]

    def replace(self, text: str, rewrite: Callable[[str], str]) -> str:
        parts, done = [], 0
        for start, stop in self._spans(text):
            parts += [text[done:start], rewrite(text[start:stop])]
            done = stop
        return "".join(parts) + text[done:]

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        for line in _LINE.finditer(text):
            start, end = line.span("prose")
            while start < end:
                stop = self._stop(text, start, end)
                piece = text[start:stop]
                if _WORD.search(piece):
                    yield stop - len(piece.lstrip()), start + len(piece.rstrip())
                start = stop

    def _stop(self, text: str, start: int, end: int) -> int:
        """After a sentence if one ends in time, or else after a word, or else anywhere."""
        limit = min(end, start + self.longest)
        stops = [found.end() for found in _SENTENCE_END.finditer(text, start, limit)]
        if limit == end:
            stops.append(end)
        if stops:
            return stops[-1 if self.joins_sentences else 0]
        return text.rfind(" ", start, limit) + 1 or limit
