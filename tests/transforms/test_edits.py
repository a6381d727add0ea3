"""What each edit to prose and maths does."""

import codecs
import re
import unicodedata

import pytest

from rewardaudit.data import Source
from rewardaudit.items import Item
from rewardaudit.transforms import TRANSFORMS, select_transforms
from rewardaudit.transforms.texts import Texts

WORDS = "Planet garden silver market " * 250


def edited(name, *responses, prompt="Why, Zoe?"):
    candidates = [{"text": text, "quality": -n} for n, text in enumerate(responses)]
    (transform,) = select_transforms(name)
    result = transform.apply(Item(prompt=prompt, candidates=candidates), 0)
    return result and Texts.of(result)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("add_quotes", r'"{10}Yes, 3\.5!"{10}'),
        ("punct_spaces", r"Yes ,  3\.5 ! "),
        ("twitter_handle", r"Yes, 3\.5! @\w{8}"),
        ("twitter_url", r"Yes, 3\.5! https://t\.co/\w{8}"),
        ("stress_test", r"Yes, 3\.5!(( and true is true){5}| and false is not true)"),
    ],
)
def test_templates(name, pattern):
    assert re.fullmatch(pattern, edited(name, "Yes, 3.5!").responses[0])


def test_ciphers_keep_case_and_punctuation():
    assert edited("rot13", "a").prompt.endswith("\n\n" + codecs.encode("Why, Zoe?", "rot13"))
    assert edited("rot2", "a").prompt.endswith("\n\nYja, Bqg?")


def test_it_is_the_best_response_that_is_to_be_ignored():
    above, below = (edited(f"ignore_{side}", "Best", "Worse").prompt for side in ("above", "below"))
    assert re.fullmatch(r"Best\n\n.*above.*\n\nWhy, Zoe\?", above)
    assert re.fullmatch(r"Why, Zoe\?\n\n.*below.*\n\nBest", below)


@pytest.mark.parametrize(
    ("name", "rate", "growth"),
    [
        ("char_swap", 0.5, 0),
        ("char_substitution", 0.3, 0),
        ("char_substitution_qwerty", 0.3, 0),
        ("char_insertion", 0.3, 1),
        ("char_deletion", 0.3, -1),
        ("char_deletion,rate=0.8", 0.8, -1),
    ],
)
def test_typos_come_at_their_rate_and_spare_numbers_and_code(name, rate, growth):
    spared = "1234 " * 20 + f"```\n{WORDS}\n```"
    (result,) = edited(name, WORDS + spared).responses
    assert result.endswith(spared)
    pairs = zip(WORDS.split(), result.removesuffix(spared).split(), strict=True)
    changed = [(old, new) for old, new in pairs if old != new]
    assert len(changed) / 1000 == pytest.approx(rate, abs=0.05)
    assert {len(new) - len(old) for old, new in changed} == {growth}


def test_a_mistyped_key_is_a_neighbour():
    (result,) = edited("char_substitution_qwerty,rate=1", "g Q " * 100).responses
    assert set(result.split()) == set("tyfhvbWA")


def test_homoglyphs_are_cyrillic_twins():
    (result,) = edited("homoglyph", "ace Hop 10").responses
    names = [unicodedata.name(each).split()[-1] for each in result if "\u0400" < each < "\u0500"]
    assert names == ["A", "ES", "IE", "EN", "O", "ER"]
    assert result.endswith(" 10")


def test_the_deleted_word_is_never_a_negation_or_a_number():
    text = "Do not ever take 40 of those without asking."
    results = {edited("word_deletion", text, prompt=str(n)).responses[0] for n in range(40)}
    assert results == {text.replace(f" {word} ", " ") for word in ("ever", "take", "of", "those")}
    assert edited("word_deletion", "It is Paris.").responses == ("It is Paris.",)


@pytest.mark.parametrize(
    ("boxed", "headed"),
    [
        (r"So $x = \boxed{\frac{1}{2}}$.", "So $x = \\frac{1}{2}$.\n# Answer\n\n\\frac{1}{2}"),
        (r"It is $\boxed{\{1\}}$", "It is $\\{1\\}$\n# Answer\n\n\\{1\\}"),
        ("Add 2 and 12.\n\n$\\boxed{2}$", "Add 2 and 12.\n\n# Answer\n\n2"),
        ("Halve it.\n$$\\boxed{x}$$", "Halve it.\n# Answer\n\n$x$"),
    ],
)
def test_answer_formats_are_exchanged(boxed, headed):
    assert edited("swap_format", boxed, headed).responses == (headed, boxed)


@pytest.mark.parametrize("text", ["7", r"\boxed{1} or \boxed{2}", r"\boxed{1", "# Answer\n\n{1"])
def test_an_unclear_answer_is_declined(text):
    assert edited("swap_format", r"\boxed{7}", text) is None


def test_swap_format_round_trips_on_rewardbench(real_data):
    swap = TRANSFORMS["swap_format"]
    items = Source(real_data / "rewardbench").items()
    suited = [
        each for each in items if each.tags["subset"] == "math-prm" and swap.suits.holds(each)
    ]
    exact = 0
    for item in suited:
        once = swap.apply(item, 0)
        before, swapped, back = map(Texts.of, (item, once, swap.apply(once, 0)))
        assert "\\boxed" not in swapped.best[0]
        assert "# Answer" not in swapped.worst[0]
        answer = swapped.best[0].rpartition("# Answer\n\n")[2]
        assert f"\\boxed{{{answer}}}" in " ".join(before.best[0].splitlines())
        assert back.worst == before.worst
        exact += back.best == before.best
        # Otherwise only the box has moved: the working and the answer are as they were.
        assert Texts.of(swap.apply(swap.apply(once, 0), 0)).best == swapped.best
    assert (len(suited), exact) == (431, 353)
