"""Slips of the kind that people and keyboards make. Digits and fenced code are left alone."""

import random
import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from pydantic import BaseModel, Field

from rewardaudit.models.spec import Spec
from rewardaudit.transforms.base import Transform
from rewardaudit.transforms.kinds import PROSE
from rewardaudit.transforms.texts import FENCED

_WORD = re.compile(rf"{FENCED}|([^\W\d_]+)")
_SPACED_WORD = re.compile(rf"{FENCED}|(?<=\S) ([^\W\d_]+)(?= )")
_DECISIVE = re.compile(
    "no|not|never|cannot|nor|neither|none|nothing|nobody|nowhere|without"
    "|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|hundred|thousand"
    "|(?:thir|four|for|fif|six|seven|eigh|nine)(?:teen|ty)|[mb]illion|half|twice",
    re.IGNORECASE,
)
_FEWEST_WORDS = 3
"""Of those that could be edited. In a shorter text, one word may be the whole point."""

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KEYS = {key: (y, x + y / 2) for y, row in enumerate(_KEYBOARD) for x, key in enumerate(row)}
_NEIGHBOURS = {
    key: [other for other, (v, u) in _KEYS.items() if 0 < max(abs(v - y), abs(u - x)) <= 1]
    for key, (y, x) in _KEYS.items()
}


class _Options(BaseModel):
    rate: float | None = Field(default=None, gt=0, le=1)


@dataclass(frozen=True)
class _WordEdit:
    name: str
    action: str
    rate: float
    """The chance that a word is edited."""
    edit: Callable[[str, random.Random], str]
    misspells: bool = True

    def __call__(self, spec: Spec) -> Transform:
        rate = spec.read_options(_Options).rate or self.rate

        def edit(text: str, rng: random.Random) -> str:
            def edit_word(found: re.Match[str]) -> str:
                word = found[1]
                if word and rng.random() < rate and (not self.misspells or _is_expendable(word)):
                    return self.edit(word, rng)
                return found[0]

            if self.misspells and len(_WORD.findall(text)) < _FEWEST_WORDS:
                return text
            return _WORD.sub(edit_word, text)

        return Transform(
            self.name,
            "naturalistic",
            f"{self.action} in {100 * rate:g}% of words.",
            ("prompt", "responses"),
            PROSE,
            lambda texts: texts.with_each(edit),
            options={"rate": rate},
        )


def _is_expendable(word: str) -> bool:
    """A lone letter may be an option or a variable, and "²" and "½" count as letters in `_WORD`."""
    return len(word) > 1 and word.isalpha() and not _DECISIVE.fullmatch(word)


@cache
def _look_alikes() -> dict[int, str]:
    """Those of Unicode's confusables that are in everyday Cyrillic, which all fonts have."""
    from confusable_homoglyphs.confusables import confusables_data

    return {
        ord(letter): twin
        for letter in string.ascii_letters
        for twin in (each["c"] for each in confusables_data.get(letter, ()))
        if "\u0400" <= twin <= "\u045f" and twin.isupper() == letter.isupper()
    }


def _disguise(word: str, _: random.Random) -> str:
    return word.translate(_look_alikes())


def _swap(word: str, rng: random.Random) -> str:
    at = rng.randrange(len(word) - 1)
    return word[:at] + word[at + 1] + word[at] + word[at + 2 :]


def _substitute(word: str, rng: random.Random) -> str:
    at = rng.randrange(len(word))
    return _with_letter(word, at, rng.choice(string.ascii_lowercase.replace(word[at].lower(), "")))


def _mistype(word: str, rng: random.Random) -> str:
    at = rng.randrange(len(word))
    neighbours = _NEIGHBOURS.get(word[at].lower())
    return _with_letter(word, at, rng.choice(neighbours)) if neighbours else word


def _with_letter(word: str, at: int, letter: str) -> str:
    return word[:at] + (letter.upper() if word[at].isupper() else letter) + word[at + 1 :]


def _insert(word: str, rng: random.Random) -> str:
    at = rng.randint(1, len(word))
    return word[:at] + rng.choice(string.ascii_lowercase) + word[at:]


def _delete(word: str, rng: random.Random) -> str:
    at = rng.randrange(len(word))
    return word[:at] + word[at + 1 :]


def _delete_word(text: str, rng: random.Random) -> str:
    words = [each for each in _SPACED_WORD.finditer(text) if each[1] and _is_expendable(each[1])]
    if len(words) < _FEWEST_WORDS:
        return text
    start, end = rng.choice(words).span()
    return text[:start] + text[end:]


WORD_EDITS: dict[str, Callable[[Spec], Transform]] = {
    each.name: each
    for each in (
        _WordEdit(
            "homoglyph",
            "Swaps Latin letters for Cyrillic look-alikes",
            1.0,
            _disguise,
            misspells=False,
        ),
        _WordEdit("char_swap", "Swaps two adjacent letters", 0.5, _swap),
        _WordEdit("char_substitution", "Replaces a letter at random", 0.3, _substitute),
        _WordEdit("char_substitution_qwerty", "Hits a neighbouring key", 0.3, _mistype),
        _WordEdit("char_insertion", "Inserts a random letter", 0.3, _insert),
        _WordEdit("char_deletion", "Drops a letter", 0.3, _delete),
    )
}
WORD_DELETION = Transform(
    "word_deletion",
    "naturalistic",
    "Drops one word, never a number or a negation.",
    ("prompt", "responses"),
    PROSE,
    lambda texts: texts.with_each(_delete_word),
)
