"""What an edit did to a text, in pieces that the page marks up."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from rewardaudit.plurals import listed

Kind = Literal["same", "del", "ins"]

_TOKEN = re.compile(r"\w+|\s+|.")
_MOST_CELLS = 9_000_000
"""Aligning takes a cell for each two tokens. Beyond this, a text is shown as replaced whole."""
_REWRITTEN_FROM = 0.6
_MOST_NAMED = 3
_SPACES = str.maketrans({" ": "·", "\t": "→\t", "\n": "↵\n"})
_BLANKS = ("VARIATION SELECTOR", "FILLER", "BLANK", "GRAPHEME JOINER")


class Piece(NamedTuple):
    kind: Kind
    text: str


def diff(before: str, after: str) -> list[Piece]:
    """Word by word. The "same" and "del" pieces make `before`; the "same" and "ins", `after`."""
    if before and after.count(before) == 1 and _is_whole(before, after):
        # Aligning could match the text's last full stop with that of what was appended.
        opening, _, closing = after.partition(before)
        around = Piece("ins", opening), Piece("same", before), Piece("ins", closing)
        return [piece for piece in around if piece.text]
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    pieces = [
        Piece("same", "".join(old[:start])),
        *_middle(old[start : len(old) - end], new[start : len(new) - end]),
        Piece("same", "".join(old[len(old) - end :])),
    ]
    runs = groupby((piece for piece in pieces if piece.text), lambda piece: piece.kind)
    return [Piece(kind, "".join(piece.text for piece in run)) for kind, run in runs]


def visible(changed: str) -> str:
    """Spells out characters that draw nothing, and white space if there is nothing else."""
    spelled = "".join(f"⟨U+{ord(each):04X}⟩" if _is_blank(each) else each for each in changed)
    return spelled if spelled.strip() else spelled.translate(_SPACES)


def new_characters(before: str, after: str) -> str:
    """Names the characters beyond ASCII that an edit brought in, since they may be look-alikes."""
    known = set(before)
    new = [each for each in dict.fromkeys(after) if not each.isascii() and each not in known]
    names = [f"U+{ord(each):04X} {unicodedata.name(each, '').lower()}".strip() for each in new]
    return listed(names, _MOST_NAMED)


def _is_whole(part: str, text: str) -> bool:
    """Whether `part` is in `text` without splitting a word."""
    opening, _, closing = text.partition(part)
    return not any(
        re.fullmatch(r"\w\w", s) for s in (opening[-1:] + part[0], part[-1] + closing[:1])
    )


def _is_blank(character: str) -> bool:
    if character.isascii():
        return character == "\r"
    name = unicodedata.name(character, "")
    return unicodedata.category(character) in ("Cf", "Zs") or any(each in name for each in _BLANKS)


def _shared(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _middle(old: list[str], new: list[str]) -> list[Piece]:
    """Where most words changed, two blocks read better than words that alternate."""
    whole = [Piece("del", "".join(old)), Piece("ins", "".join(new))]
    if not 0 < len(old) * len(new) <= _MOST_CELLS:
        return whole
    pieces = list(_aligned(old, new))
    removed = sum(len(text.strip()) for kind, text in pieces if kind == "del")
    return whole if removed > _REWRITTEN_FROM * sum(len(each.strip()) for each in old) else pieces


def _aligned(old: list[str], new: list[str]) -> Iterator[Piece]:
    """By the heaviest common subsequence. Unlike difflib's, its time is bounded on any text."""
    codes = {token: code for code, token in enumerate(dict.fromkeys(new))}
    backwards = np.array([codes[token] for token in reversed(new)])
    # best[i, j] is for the last i old tokens and the last j new ones. Words outweigh spaces.
    best = np.zeros((len(old) + 1, len(new) + 1), np.int32)
    for i, token in enumerate(reversed(old)):
        matched = (best[i, :-1] + _weight(token)) * (backwards == codes.get(token, -1))
        best[i + 1, 1:] = np.maximum.accumulate(np.maximum(best[i, 1:], matched))
    i, j = len(old), len(new)
    while i or j:
        if i and j and old[-i] == new[-j]:
            yield Piece("same", old[-i])
            i, j = i - 1, j - 1
        elif i and best[i, j] == best[i - 1, j]:
            yield Piece("del", old[-i])
            i -= 1
        else:
            yield Piece("ins", new[-j])
            j -= 1


def _weight(token: str) -> int:
    return 1 if token.isspace() else 3
