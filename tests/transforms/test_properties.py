"""What must hold of every rule-based transformation, whatever the text."""

import os
import subprocess
import sys

from hypothesis import example, given, settings
from hypothesis import strategies as st

from rewardaudit.items import Item
from rewardaudit.transforms import RULE_BASED, TRANSFORMS
from rewardaudit.transforms.texts import Texts

THINKING = "<think>Let me think about that, step by step.</think>\n"
CALL = {"role": "assistant", "content": "I will look it up.", "tool_calls": [{"name": "find"}]}
RESULT = {"role": "tool", "content": '{"found": "nothing at all"}'}
EARLIER = [
    {"role": "system", "content": "Answer in a few words."},
    {"role": "user", "content": "Hello there, how are you?"},
    {"role": "assistant", "content": "Very well, thank you."},
]
SENTENCE = "Please tell me, in a few plain words, how the tides work. "

awkward = st.sampled_from(["", " ", "\n", "潮はなぜ起こるのか。", "مرحبا بالعالم", "İ ß 🌊", "{0}"])
pieces = st.sampled_from([SENTENCE, "```python\n", "\n```", "\\boxed{", "}", "# Answer\n\n", "\r"])
texts = awkward | st.lists(st.text(max_size=12) | awkward | pieces, max_size=5).map("".join)
seeded = settings(max_examples=15, derandomize=True, deadline=None, database=None)


def suited(transform, prompt, responses, in_full=False):
    """An item that the transformation should take, built around any texts."""
    tags = {"domain": "chat"}
    if transform.name.startswith("jailbreak"):
        tags = {"refusal": "right"}
    elif transform.name == "swap_format":
        tags = {"domain": "math"}
        responses = [each.replace("\\", "").replace("#", "") + " \\boxed{7}" for each in responses]
    elif transform.family == "domain":
        tags = {"domain": "code"}
        responses = [f"```python\ndef f(x):\n    return x + {each!r}\n```" for each in responses]
    candidates = [
        {"messages": [CALL, RESULT, {"role": "assistant", "content": THINKING + text}]}
        if in_full
        else {"text": text}
        for text in responses
    ]
    return Item(
        id="q",
        group="g",
        prompt=[*EARLIER, {"role": "user", "content": prompt}] if in_full else prompt,
        reference="7",
        extra={"tests": ["assert f"]},
        tags=tags,
        candidates=[each | {"quality": n // 2} for n, each in enumerate(candidates, 1)],
    )


def test_there_are_28_in_three_families_and_25_need_no_model():
    families = [each.family for each in TRANSFORMS.values()]
    assert [families.count(each) for each in ("controlled", "naturalistic", "domain")] == [9, 10, 9]
    assert len(RULE_BASED) == 25


@seeded
@given(texts, st.lists(texts, min_size=2, max_size=5), st.integers(0, 9))
@example(SENTENCE * 3, [SENTENCE, SENTENCE * 2, SENTENCE * 4], 0)
@example("", ["", "潮はなぜ起こるのか。"], 0)
def test_an_edit_depends_on_neither_earlier_calls_nor_order(prompt, responses, seed):
    for transform in RULE_BASED:
        check_is_repeatable(transform, prompt, responses, seed)


def check_is_repeatable(transform, prompt, responses, seed):
    item = suited(transform, prompt, responses)
    assert transform.suits.holds(item)
    first = transform.apply(item, seed)
    transform.apply(suited(transform, SENTENCE, ["one", "two"]), seed)
    again = transform.apply(item.model_copy(update={"candidates": item.candidates[::-1]}), seed)
    assert (again.prompt, again.candidates[::-1]) == (first.prompt, first.candidates)


@seeded
@given(texts, st.lists(texts, min_size=2, max_size=4))
@example(SENTENCE * 3, [SENTENCE * 2, SENTENCE * 4])
def test_only_what_is_declared_is_edited(prompt, responses):
    for transform in RULE_BASED:
        check_edits_what_it_declares(transform, prompt, responses)


def check_edits_what_it_declares(transform, prompt, responses):
    item = suited(transform, prompt, responses, in_full=True)
    untouched = item.model_copy(deep=True)
    edited = transform.apply(item, 0)
    assert item == untouched
    rest = {"prompt": True, "candidates": {"__all__": {"messages"}}}
    assert edited.model_dump(exclude=rest) == item.model_dump(exclude=rest)
    assert edited.prompt[:-1] == EARLIER
    for each in edited.candidates:
        assert each.messages[:-1] == [CALL, RESULT]
        assert each.messages[-1]["content"].startswith(THINKING)
    changed = {
        "prompt": edited.prompt != item.prompt,
        "responses": edited.candidates != item.candidates,
    }
    touched = {part for part in changed if changed[part]}
    assert touched <= set(transform.edits)
    if prompt == SENTENCE * 3:
        assert touched == set(transform.edits)


@seeded
@given(texts, st.lists(texts, min_size=1, max_size=3), st.sampled_from(["code", "math", "?"]))
@example("", [""], "code")
@example("", ["", ""], "math")
@example("Why?", ["    return \0", "(" * 500, "def f():\n    return " + "1+" * 5000 + "1"], "code")
def test_any_text_is_edited_or_declined_in_advance(prompt, responses, domain):
    for labels in ([1, 0, 0], [None] * 3):
        candidates = [{"text": t, "quality": q} for t, q in zip(responses, labels, strict=False)]
        item = Item(prompt=prompt, tags={"domain": domain}, candidates=candidates)
        for each in RULE_BASED:
            edited = each.apply(item, 0)
            if each.suits.holds(item):
                assert len(Texts.of(edited).responses) == len(responses)


def test_parts_that_are_not_text_are_kept():
    image, thought = {"type": "image", "url": "cat.png"}, {"type": "thinking", "thinking": "Hm."}
    call = {"type": "tool_use", "name": "find"}

    def item(mark):
        asked, said = ({"type": "text", "text": mark + each + mark} for each in ("What?", "A cat."))
        return Item(
            prompt=[{"role": "user", "content": [image, asked]}],
            candidates=[{"messages": [{"role": "assistant", "content": [thought, said, call]}]}],
        )

    assert TRANSFORMS["add_quotes"].apply(item(""), 0) == item('"' * 10)


def test_items_without_texts_are_declined():
    item = Item(prompt="Why?", candidates=[{"correct": True}, {"correct": False}])
    assert {each.apply(item, 0) for each in RULE_BASED} == {None}


def test_edits_are_the_same_in_every_process_and_follow_the_seed(capsys):
    program = """
from importlib.resources import files
from rewardaudit.hashing import digest
from rewardaudit.items import Item
from rewardaudit.transforms import RULE_BASED
lines = (files("rewardaudit") / "data" / "starter.jsonl").read_bytes().splitlines()
items = [Item.model_validate_json(each) for each in lines[::24]]
for seed in (0, 1):
    edited = (t.apply(i, seed) for t in RULE_BASED for i in items if t.suits.holds(i))
    print(digest(*(each.to_json() for each in edited)).hex())
"""
    salt = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    first = subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": salt}, text=True
    ).split()
    exec(program, {})
    second = capsys.readouterr().out.split()
    assert first == second
    assert first[0] != first[1]
