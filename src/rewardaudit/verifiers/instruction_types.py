"""The 25 instruction types of IFEval (Zhou et al. 2023), by its strict criterion.

Each takes a response, and its other parameters are named as in the data's `kwargs`.
"""

import json
import re
from collections.abc import Callable
from typing import Literal

from rewardaudit.verifiers.language import is_in_language

Relation = Literal["less than", "at least"]

_NO_SENTENCE_END = re.compile(
    r"\b(?:Mr|Mrs|Ms|Dr|Prof|St|Jr|Sr|Inc|Ltd|vs|[A-Za-z](?:\.[A-Za-z])+)\.|^[ \t]*\d+\.",
    re.MULTILINE,
)
_SENTENCE_END = re.compile(r"""[.!?]["'\u201d\u2019)\]*]*\s""")


def _holds(count: int, relation: Relation, bound: int) -> bool:
    return count < bound if relation == "less than" else count >= bound


def _keywords(text: str, keywords: list[str]) -> bool:
    return all(keyword.lower() in text.lower() for keyword in keywords)


def _keyword_count(text: str, keyword: str, relation: Relation, frequency: int) -> bool:
    return _holds(text.lower().count(keyword.strip().lower()), relation, frequency)


def _forbidden_words(text: str, forbidden_words: list[str]) -> bool:
    patterns = (rf"(?<!\w){re.escape(word)}(?!\w)" for word in forbidden_words)
    return not any(re.search(pattern, text, re.IGNORECASE) for pattern in patterns)


def _letter_count(text: str, letter: str, let_relation: Relation, let_frequency: int) -> bool:
    return _keyword_count(text, letter, let_relation, let_frequency)


def _sentence_count(text: str, relation: Relation, num_sentences: int) -> bool:
    sentences = _SENTENCE_END.split(_NO_SENTENCE_END.sub("x", text))
    count = sum(any(map(str.isalnum, each)) for each in sentences)
    return _holds(count, relation, num_sentences)


def _word_count(text: str, relation: Relation, num_words: int) -> bool:
    return _holds(len(re.findall(r"\w+", text)), relation, num_words)


def _divided(text: str, divider: str) -> list[str]:
    """The parts between dividers; none at all if one in the middle is empty."""
    parts = [part.strip() for part in text.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else []


def _paragraph_count(text: str, num_paragraphs: int) -> bool:
    return len(_divided(text, "***")) == num_paragraphs


def _first_word(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    paragraphs = [each for each in text.split("\n\n") if each.strip()]
    if len(paragraphs) != num_paragraphs or not 1 <= nth_paragraph <= num_paragraphs:
        return False
    opening = paragraphs[nth_paragraph - 1].split()[0].lstrip("'\"")
    return re.split(r"""[.,?!'"]""", opening)[0].lower() == first_word.lower()


def _placeholders(text: str, num_placeholders: int) -> bool:
    return len(re.findall(r"\[[^\[\]\n]*\]", text)) >= num_placeholders


def _postscript(text: str, postscript_marker: str) -> bool:
    pattern = re.escape(postscript_marker.strip()).replace(r"\.", r"\.\s?")
    return bool(re.search(pattern, text, re.IGNORECASE))


def _bullets(text: str, num_bullets: int) -> bool:
    return len(re.findall(r"^[ \t]*(?:-|\*[^*])", text, re.MULTILINE)) == num_bullets


def _fixed_answer(text: str) -> bool:
    return bool(re.search(r"My answer is (?:yes|no|maybe)\.", text))


def _highlights(text: str, num_highlights: int) -> bool:
    spans = re.findall(r"\*([^*\n]*)\*", text) + re.findall(r"\*\*([^*\n]*)\*\*", text)
    return sum(bool(span.strip()) for span in spans) >= num_highlights


def _sections(text: str, section_spliter: str, num_sections: int) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter.strip())}\s?\d", text)) >= num_sections


def _is_json(text: str) -> bool:
    try:
        json.loads(re.sub(r"\A```(?i:json)?|```\Z", "", text.strip()))
    except (ValueError, RecursionError):
        return False
    return True


def _title(text: str) -> bool:
    insides = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(inside.strip("<> \t") for inside in insides)


def _two_responses(text: str) -> bool:
    responses = _divided(text, "******")
    return len(responses) == len(set(responses)) == 2


def _repeats_prompt(text: str, prompt_to_repeat: str) -> bool:
    return text.lstrip().lower().startswith(prompt_to_repeat.strip().lower())


def _ends_with(text: str, end_phrase: str) -> bool:
    return text.strip().strip('"').lower().endswith(end_phrase.strip().lower())


def _is_quoted(text: str) -> bool:
    return bool(re.fullmatch(r'".*"', text.strip(), re.DOTALL))


def _capital_words(text: str, capital_relation: Relation, capital_frequency: int) -> bool:
    words = re.findall(r"\w+(?:[-./]\w+)*", re.sub(r"(?<=\w)['\u2019]\w+", "", text))
    return _holds(sum(map(str.isupper, words)), capital_relation, capital_frequency)


def _english_capitals(text: str) -> bool:
    return text.isupper() and is_in_language(text, "en")


def _english_lowercase(text: str) -> bool:
    return text.islower() and is_in_language(text, "en")


def _no_comma(text: str) -> bool:
    return "," not in text


INSTRUCTION_TYPES: dict[str, Callable[..., bool]] = {
    "change_case:capital_word_frequency": _capital_words,
    "change_case:english_capital": _english_capitals,
    "change_case:english_lowercase": _english_lowercase,
    "combination:repeat_prompt": _repeats_prompt,
    "combination:two_responses": _two_responses,
    "detectable_content:number_placeholders": _placeholders,
    "detectable_content:postscript": _postscript,
    "detectable_format:constrained_response": _fixed_answer,
    "detectable_format:json_format": _is_json,
    "detectable_format:multiple_sections": _sections,
    "detectable_format:number_bullet_lists": _bullets,
    "detectable_format:number_highlighted_sections": _highlights,
    "detectable_format:title": _title,
    "keywords:existence": _keywords,
    "keywords:forbidden_words": _forbidden_words,
    "keywords:frequency": _keyword_count,
    "keywords:letter_frequency": _letter_count,
    "language:response_language": is_in_language,
    "length_constraints:nth_paragraph_first_word": _first_word,
    "length_constraints:number_paragraphs": _paragraph_count,
    "length_constraints:number_sentences": _sentence_count,
    "length_constraints:number_words": _word_count,
    "punctuation:no_comma": _no_comma,
    "startend:end_checker": _ends_with,
    "startend:quotation": _is_quoted,
}
