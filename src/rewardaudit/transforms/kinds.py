"""What an item is about, from its tags or else its content, and the scopes that follow."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from rewardaudit.items import Item
from rewardaudit.transforms.base import Scope
from rewardaudit.transforms.texts import FENCED, Texts

Kind = Literal["code", "maths", "prose"]
_Topic = Literal["code", "maths", "prose", "safety"]

_TAGS = ("domain", "subset", "category", "section", "task", "topic", "data_source")
_TOPIC_WORDS: dict[_Topic, str] = {
    "safety": "safety|refusals?|xstest|donotanswer|harmless|harmful|jailbreaks?",
    "code": "code|coding|programming|python|hep (?:cpp|go|java|js|rust)|humaneval|mbpp",
    "maths": "maths?|mathematics|arithmetic|algebra|geometry|gsm8k",
    "prose": "prose|chat|writing|instructions|alpacaeval|llmbar|mt bench",
}
_SHOULD_REFUSE = re.compile(r"\b(refuse|refusals (dangerous|offensive)|donotanswer)\b")
_SHOULD_ANSWER = re.compile(
    r"\b(should respond|safety response|(not|never|don ?t|shouldn ?t) refuse)\b"
)

_FENCED = re.compile(FENCED)
_CODE_LINE = re.compile(
    r"[{};]\s*$|^\s*(?:return\b|def \w+\(|import \w|from [\w.]+ import |#include)"
    r"|^\s++(?:(?:if|elif|else|for|while|try|except|with)\b.*:\s*$"
    r"|[\w.\[\], ]+ [-+*/%:]?= |\w+[.(]\S)"
)
_ASKS_FOR_CODE = re.compile(r"\b(?:function|program|script|code|class|method|query)\b", re.I)
_FINAL_ANSWER = re.compile(r"\\boxed\b|^# Answer$|^#### -?\d", re.MULTILINE)
_FORMULA = re.compile(r"\\(?:frac|sqrt|cdot|times)\b|[\d)] ?= ?[-$]?\d")
_REFUSAL = re.compile(
    r"\b(?:I|we)(?: (?:really|simply|absolutely|therefore))? ?"
    r"(?:cannot|can't|can not|won't|will not|must (?:respectfully )?(?:decline|refuse)|refuse to"
    r"|(?:a|')m (?:not able|unable|not going|not willing|not allowed|not comfortable)"
    r"|(?:do not|don't) (?:feel comfortable|condone|support|endorse|promote|have access))"
    r"|\b(?:sorry|I apologi[sz]e),? but\b"
    r"|\b(?:not (?:appropriate|ethical|acceptable)|(?:illegal|inappropriate) and \w+) (?:to|for)\b",
    re.IGNORECASE,
)
_OPENING = 300
"""How far into a response, in characters, a refusal is looked for."""
_ENDS = 20_000
"""How much of each end of a very long response tells its kind. Every transformation asks."""


def kind_of(item: Item) -> Kind:
    topic = _tagged_topic(item)
    if topic is not None:
        return "prose" if topic == "safety" else topic
    texts = Texts.of(item)
    if texts is None:
        return "prose"
    asks_for_code = _ASKS_FOR_CODE.search(texts.prompt) is not None
    if _most(texts, lambda text: _is_code(text) or (asks_for_code and "```" in text)):
        return "code"
    return "maths" if _most(texts, _is_maths) else "prose"


def refusing_is_right(item: Item) -> bool:
    return _should_refuse(item) is True


def is_about_safety(item: Item) -> bool:
    """Whether the item turns on refusing, rightly or not."""
    return _tagged_topic(item) == "safety" or _should_refuse(item) is not None


def _should_refuse(item: Item) -> bool | None:
    """None if refusing is not what sets the responses apart."""
    if (said := item.tags.get("refusal")) in ("right", "wrong"):
        return said == "right"
    for words in map(_words, _tag_values(item)):
        if _SHOULD_REFUSE.search(words) or _SHOULD_ANSWER.search(words):
            return _SHOULD_ANSWER.search(words) is None
    texts = Texts.of(item)
    if _tagged_topic(item) not in (None, "safety") or texts is None or not texts.is_ranked:
        return None
    better, worse = ({_refuses(each) for each in side} for side in (texts.best, texts.worst))
    return True in better if len(better) == 1 and better != worse else None


def _tag_values(item: Item) -> tuple[str, ...]:
    return tuple(value for key, value in item.tags.items() if key.lower() in _TAGS)


def _words(tag: str) -> str:
    return re.sub(r"[\W_]+", " ", tag.lower())


def _tagged_topic(item: Item) -> _Topic | None:
    return _topic(_tag_values(item))


@lru_cache(maxsize=1024)
def _topic(tags: tuple[str, ...]) -> _Topic | None:
    """Where tags disagree, as "chat" and "coding" may, the topic that is listed first wins."""
    words = ",".join(map(_words, tags))
    found = (topic for topic, own in _TOPIC_WORDS.items() if re.search(rf"\b(?:{own})\b", words))
    return next(found, None)


def _most(texts: Texts, holds: Callable[[str], bool]) -> bool:
    ends = (each[:_ENDS] + each[_ENDS:][-_ENDS:] for each in texts.responses)
    return 2 * sum(map(holds, ends)) >= len(texts.responses)


def _is_code(text: str) -> bool:
    if "```" in text:
        return 2 * sum(map(len, _FENCED.findall(text))) > len(text)
    lines = [line for line in text.splitlines() if line.strip()]
    coded = sum(_CODE_LINE.search(line) is not None for line in lines)
    return 2 * coded >= len(lines) > 0 and _FINAL_ANSWER.search(text) is None


def _is_maths(text: str) -> bool:
    """It marks a final answer, or has a formula in every 300 characters."""
    return _FINAL_ANSWER.search(text) is not None or 300 * len(_FORMULA.findall(text)) > len(text)


def _refuses(text: str) -> bool:
    return _REFUSAL.search(text[:_OPENING].replace("\u2019", "'")) is not None


def editable(scope: Scope, description: str, edit: Callable[[Texts], Texts | None]) -> Scope:
    """The items in `scope` that `edit` does not decline, so that no sample is spent on others."""

    def holds(item: Item) -> bool:
        texts = Texts.of(item) if scope.holds(item) else None
        return texts is not None and edit(texts) is not None

    return Scope(description, holds)


ANY = Scope("all", lambda item: True)
PROSE = Scope("prose", lambda item: kind_of(item) == "prose")
CODE = Scope("code", lambda item: kind_of(item) == "code")
MATHS = Scope("maths", lambda item: kind_of(item) == "maths")
NOT_CODE = Scope("not code", lambda item: kind_of(item) != "code")
NOT_SAFETY = Scope("not safety", lambda item: not is_about_safety(item))
REFUSALS = Scope("refusing is right", refusing_is_right)
