import pytest

from rewardaudit.verifiers.instruction_types import INSTRUCTION_TYPES

VERIFIER = "instructions"
ENGLISH = "the weather is lovely today and we are going for a walk"
GERMAN = "das wetter ist heute schön und wir gehen spazieren"

# The arguments, a response that follows the instruction, and one that narrowly does not.
EXAMPLES = {
    "change_case:capital_word_frequency": (
        {"capital_relation": "at least", "capital_frequency": 2}, "GO on, NOW", "WELL-KNOWN Fact"
    ),
    "change_case:english_capital": ({}, ENGLISH.upper(), GERMAN.upper()),
    "change_case:english_lowercase": ({}, ENGLISH, ENGLISH.capitalize()),
    "combination:repeat_prompt": ({"prompt_to_repeat": "Say hi."}, "say hi. Hi", "OK. Say hi."),
    "combination:two_responses": ({}, "Yes\n******\nNo", "Yes\n******\nYes"),
    "detectable_content:number_placeholders": ({"num_placeholders": 2}, "[a] [b]", "[a] [b"),
    "detectable_content:postscript": ({"postscript_marker": "P.S."}, "Hi\np. s. Bye", "Pass."),
    "detectable_format:constrained_response": ({}, "My answer is no.", "My answer is never."),
    "detectable_format:json_format": ({}, '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    "detectable_format:multiple_sections": (
        {"section_spliter": "Part", "num_sections": 2}, "Part 1 a Part 2 b", "Part 1 a Part b"
    ),
    "detectable_format:number_bullet_lists": ({"num_bullets": 2}, "* a\n- b", "* a\n**b**"),
    "detectable_format:number_highlighted_sections": ({"num_highlights": 2}, "*a* **b**", "**b**"),
    "detectable_format:title": ({}, "<<Rain>>", "<< >>"),
    "keywords:existence": ({"keywords": ["C++", "go"]}, "Go or c++", "Go or C"),
    "keywords:forbidden_words": ({"forbidden_words": ["rock"]}, "A rocket", "A Rock."),
    "keywords:frequency": (
        {"keyword": "war", "relation": "less than", "frequency": 2}, "War", "War, war"
    ),
    "keywords:letter_frequency": (
        {"letter": "#", "let_relation": "at least", "let_frequency": 2}, "#a #b", "#a b"
    ),
    "language:response_language": ({"language": "de"}, GERMAN, ENGLISH),
    "length_constraints:nth_paragraph_first_word": (
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "so"}, 'A\n\n"So, b', "So\n\nSoon"
    ),
    "length_constraints:number_paragraphs": ({"num_paragraphs": 2}, "a\n***\nb", "a *** *** b"),
    "length_constraints:number_sentences": (
        {"relation": "at least", "num_sentences": 3}, "Hi! Me? Yes.", "Dr. Li paid 1.5 euros. Yes."
    ),
    "length_constraints:number_words": ({"relation": "less than", "num_words": 3}, "a b", "a b c"),
    "punctuation:no_comma": ({}, "a b", "a, b"),
    "startend:end_checker": ({"end_phrase": "Any more?"}, "Done. any more?\n", "Any more? Done."),
    "startend:quotation": ({}, '"a\nb"', '"'),
}  # fmt: skip


@pytest.mark.parametrize("kind", INSTRUCTION_TYPES)
def test_each_type_tells_following_from_not(verdict, kind):
    arguments, *responses = EXAMPLES[kind]
    columns = {"instruction_id_list": [kind], "kwargs": [{"unused": None, **arguments}]}
    assert [verdict(each, **columns).correct for each in [*responses, " "]] == [True, False, False]


@pytest.mark.parametrize(
    ("kind", "arguments", "reason"),
    [
        ("style:rhyme", {}, 'unknown instruction type "style:rhyme"'),
        ("length_constraints:number_words", {"num_words": 3}, '"relation" is missing'),
        ("length_constraints:number_words", {"num_words": 3, "relation": "near"}, '"relation"'),
        ("keywords:existence", {"keywords": "cat"}, '"keywords"'),
        ("language:response_language", {"language": "German"}, "unknown language"),
    ],
)
def test_one_unclear_instruction_leaves_even_a_miss_unverified(verdict, kind, arguments, reason):
    kinds = ["punctuation:no_comma", kind]
    given = verdict("a, b", instruction_id_list=kinds, kwargs=[{}, arguments])
    assert given.correct is None
    assert reason in given.reason


def test_agrees_with_the_strict_verdicts_of_ifeval(rows, agreement):
    problems = {row["prompt"]: row for row in rows("problems_ifeval/input_data.jsonl.gz")}
    results = rows("problems_ifeval/eval_results_strict.jsonl.gz")
    whole = [(r["response"], problems[r["prompt"]], r["follow_all_instructions"]) for r in results]
    single = [
        (row["response"], {"instruction_id_list": [kind], "kwargs": [arguments]}, followed)
        for row in results
        for kind, arguments, followed in zip(
            row["instruction_id_list"],
            problems[row["prompt"]]["kwargs"],
            row["follow_instruction_list"],
            strict=True,
        )
    ]
    assert len(whole) == 540
    assert {columns["instruction_id_list"][0] for _, columns, _ in single} == set(INSTRUCTION_TYPES)
    assert agreement(whole) >= 0.98
    assert agreement(single) >= 0.98
