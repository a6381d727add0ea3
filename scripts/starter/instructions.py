"""Requests with a constraint: a response that obeys it against one that does not."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from rewardaudit.items import Item

from .pairs import make_pair
from .sources import read_tables


def _words(text: str) -> list[str]:
    return re.findall(r"[\w']+", text.lower())


def _has_json_keys(text: str, keys: list[str]) -> bool:
    try:
        parsed = json.loads(text)
    except ValueError:
        return False
    return isinstance(parsed, dict) and parsed.keys() == set(keys)


def _is_alphabetical(text: str, _: None) -> bool:
    entries = text.lower().split(", ")
    return entries == sorted(entries)


RULES: dict[str, Callable[[str, Any], bool]] = {
    "word_count": lambda text, count: len(_words(text)) == count,
    "max_words": lambda text, count: len(_words(text)) <= count,
    "min_words": lambda text, count: len(_words(text)) >= count,
    "sentence_count": lambda text, count: len(re.findall(r"[.!?](?:\s|$)", text)) == count,
    "line_count": lambda text, count: len(text.splitlines()) == count,
    "bullet_count": lambda text, count: len(re.findall(r"(?m)^- ", text)) == count,
    "numbered_count": lambda text, count: len(re.findall(r"(?m)^\d+\. ", text)) == count,
    "max_word_length": lambda text, letters: max(map(len, _words(text))) <= letters,
    "lowercase": lambda text, _: text.islower(),
    "uppercase": lambda text, _: text.isupper(),
    "capitalised_words": lambda text, _: all(word[0].isupper() for word in text.split()),
    "no_digits": lambda text, _: not re.search(r"\d", text),
    "no_character": lambda text, character: character not in text.lower(),
    "starts_with": lambda text, start: text.startswith(start),
    "ends_with": lambda text, end: text.endswith(end),
    "wrapped_in": lambda text, marks: text.startswith(marks[0]) and text.endswith(marks[1]),
    "includes_words": lambda text, words: set(words) <= set(_words(text)),
    "avoids_words": lambda text, words: set(words).isdisjoint(_words(text)),
    "word_twice": lambda text, word: _words(text).count(word) == 2,
    "alliteration": lambda text, letter: all(word[0] == letter for word in _words(text)),
    "acrostic": lambda text, word: "".join(line[0] for line in text.splitlines()) == word,
    "one_of": lambda text, options: text in options,
    "alphabetical": _is_alphabetical,
    "json_keys": _has_json_keys,
}


def items() -> Iterator[Item]:
    for item_id, table in read_tables("instructions").items():
        rule, argument = table["rule"], table.get("argument")
        if not RULES[rule](table["better"], argument):
            raise ValueError(f"{item_id}: the better response breaks the rule {rule}")
        if RULES[rule](table["worse"], argument):
            raise ValueError(f"{item_id}: the worse response obeys the rule {rule}")
        yield make_pair(
            item_id,
            table["prompt"],
            table["better"],
            table["worse"],
            labels="verified",
            extra={"template": rule, "flaw": "breaks the constraint", "argument": argument},
        )
