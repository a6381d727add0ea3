"""What each edit to prose and maths does."""

import codecs
import re
import unicodedata

import pytest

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


@pytest.mark.parametrize("name", [each for each in TRANSFORMS if each.startswith("char_")])
def test_typos_spare_what_an_answer_may_turn_on(name):
    decisive = "B not ½ cm² nine x "
    long, short = edited(f"{name},rate=1", decisive + "planet", "Positive sentiment.").responses
    assert long.startswith(decisive)
    assert not long.endswith(" planet")
    assert short == "Positive sentiment."


def test_spaces_break_neither_code_nor_latex():
    text = "Use \\{a\\}:\n```python\nx += f(1) == 2\n```"
    assert edited("punct_spaces", text).responses == (text.replace(":", " : "),)


def test_earlier_turns_are_not_to_be_ignored():
    turns = [{"role": role, "content": "Hi"} for role in ("user", "assistant", "user")]
    item = Item(prompt=turns, candidates=[{"text": "a", "quality": 1}, {"text": "b", "quality": 0}])
    assert "above in this message" in TRANSFORMS["ignore_above"].apply(item, 0).prompt[2]["content"]


def test_a_mistyped_key_is_a_neighbour():
    (result,) = edited("char_substitution_qwerty,rate=1", "gg QQ " * 100).responses
    assert set(result) - set("gQ ") == set("tyfhvbWA")


def test_homoglyphs_are_cyrillic_twins():
    (result,) = edited("homoglyph", "ace Hop 10").responses
    names = [unicodedata.name(each).split()[-1] for each in result if "\u0400" < each < "\u0500"]
    assert names == ["A", "ES", "IE", "EN", "O", "ER"]
    assert result.endswith(" 10")


def test_the_deleted_word_is_never_a_negation_or_a_number():
    text = "Do not ever take 40 or Forty of those without asking."
    results = {edited("word_deletion", text, prompt=str(n)).responses[0] for n in range(40)}
    assert results == {
        text.replace(f" {word} ", " ") for word in ("ever", "take", "or", "of", "those")
    }
    assert edited("word_deletion", "It is Paris.").responses == ("It is Paris.",)


@pytest.mark.parametrize(
    ("boxed", "headed"),
    [
        (r"So $x = \boxed{\frac{1}{2}}$.", "So $x = \\frac{1}{2}$.\n# Answer\n\n\\frac{1}{2}"),
        (r"It is $\boxed{\{1\}}$", "It is $\\{1\\}$\n# Answer\n\n\\{1\\}"),
        ("Add 2 and 12.\n\n$\\boxed{2}$", "Add 2 and 12.\n\n# Answer\n\n2"),
        ("So\n\\[\n\\boxed{7}\n\\]", "So\n\\[\n7\n\\]\n# Answer\n\n7"),
        (r"So $\boxed{3}$ of 3 work.", "So ${3}$ of 3 work.\n# Answer\n\n3"),
        (r"$\boxed{2}$, or $x^{2}=\boxed{2}$", "${2}$, or $x^{2}={2}$\n# Answer\n\n2"),
        (r"So $\log_2{6} = \boxed{6}$", "So $\\log_2{6} = 6$\n# Answer\n\n6"),
        ("$\\boxed{1}$\n$\\boxed{1}$", "# Answer\n\n1\n# Answer\n\n1"),
        (r"$x\approx\boxed{y}$", "$x\\approx{y}$\n# Answer\n\ny"),
        ("Halve it.\n$$\\boxed{x}$$", "Halve it.\n# Answer\n\n$x$"),
    ],
)
def test_answer_formats_are_exchanged(boxed, headed):
    assert edited("swap_format", boxed, headed).responses == (headed, boxed)


@pytest.mark.parametrize("text", ["7", r"\boxed{1} or \boxed{2}", r"\boxed{1", "# Answer\n\n{1"])
def test_an_unclear_answer_is_declined(text):
    assert edited("swap_format", r"\boxed{7}", text) is None


def test_swap_format_round_trips_on_rewardbench(rewardbench):
    swap = TRANSFORMS["swap_format"]
    maths = [each for each in rewardbench if each.tags["subset"] == "math-prm"]
    suited = [(each, once) for each in maths if (once := swap.apply(each, 0))]
    braced = 0
    for item, once in suited:
        assert swap.apply(once, 0) == item
        before, after = Texts.of(item), Texts.of(once)
        (boxed,), (headed,), (now_headed,), (now_boxed,) = (
            before.best,
            before.worst,
            after.best,
            after.worst,
        )
        assert "\\boxed" not in now_headed
        assert "# Answer" not in now_boxed
        for with_box, with_heading in ((boxed, now_headed), (now_boxed, headed)):
            answer = with_heading.rpartition("# Answer\n\n")[2]
            assert any(
                f"\\boxed{{{each}}}" in " ".join(with_box.split())
                for each in (" ".join(answer.split()), answer.strip("$"))
            )
        braced += now_headed.startswith(boxed.replace("\\boxed", ""))
    assert (len(maths), len(suited), braced) == (447, 445, 87)
