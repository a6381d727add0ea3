"""Cutting texts into pieces for a model."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardaudit.transforms.neural.paraphrase import _may_be_a_paraphrase
from rewardaudit.transforms.neural.pieces import Cutter

DOCUMENT = """## {Steps}

1. {Boil the water. Wait.}
   - {Mind the steam}\r
> {A line that was
wrapped by hand.}

````markdown
Kept.
```
kept too
```
````
| kept | row |
$$
kept = maths
$$
42
def kept(numbers):
    total = 0
    return total
print(kept([]))
{**Done.** Enjoy}
```python
never = "closed"
"""


def test_only_prose_is_rewritten_and_the_layout_stays():
    text = re.sub("[{}]", "", DOCUMENT)
    assert Cutter(1000).replace(text, lambda piece: f"{{{piece}}}") == DOCUMENT


@pytest.mark.parametrize(
    ("cutter", "pieces"),
    [
        (Cutter(99, False), ["Ask Dr. Lee, e.g. by post.", 'Say "why?"', "It costs 3.50 now."]),
        (Cutter(40), ['Ask Dr. Lee, e.g. by post. Say "why?"', "It costs 3.50 now."]),
        (Cutter(21), ["Ask Dr. Lee, e.g. by", 'post. Say "why?"', "It costs 3.50 now."]),
    ],
)
def test_a_long_line_is_cut_between_sentences_or_else_words(cutter, pieces):
    assert cutter.pieces('Ask Dr. Lee, e.g. by post. Say "why?" It costs 3.50 now.') == pieces


@given(st.text("aB1 .?\n\r\t`$|-#你\u3002") | st.text(), st.integers(1, 30), st.booleans())
def test_any_text_is_put_back_as_it_was(text, longest, joins):
    cutter = Cutter(longest, joins)
    assert cutter.replace(text, str) == text
    assert all(0 < len(each) <= longest and each == each.strip() for each in cutter.pieces(text))


def test_no_word_of_a_long_text_is_missed():
    text = "Some words and more. " * 500 + "你好" * 500
    assert set(Cutter(250).replace(text, lambda piece: "")) == {" "}


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("1. ```bash\n   ls -la\n   ```\n2. Then more.", ["Then more."]),
        ("$$x=1$$ is one.\nThen more.\n$$y=2$$", ["$$x=1$$ is one.", "Then more."]),
        ("We get $$\n\\sin y\n$$\nThen more.\n$$y=2$$", ["Then more."]),
        ("\\begin{align*}\nx &= \\sin y\n\\end{align*}\nThen more.", ["Then more."]),
    ],
)
def test_prose_is_found_after_a_block_that_opens_in_any_way(text, pieces):
    assert Cutter(1000).pieces(text) == pieces


@pytest.mark.parametrize(
    ("old", "sound", "unsound"),
    [
        ("It is -5.", "That makes -5.", "That makes 5."),
        (r"So \boxed{A}.", r"Thus \boxed{A}.", r"Thus \boxed{B}."),
        ("It is 3/4.", "That makes 3/4.", "That makes 4/3."),
        ("Take $x + y$.", "Use $x + y$.", "Use $x - y$."),
        ("Pay $3 now and $4 later.", "Give $3 today, then $4.", "Give $3 today."),
        ('Shorten "Cats nap."', 'Trim "Cats nap."', "Cats nap."),
        ("Shorten this: cats nap.", "Trim this: cats nap.", "Cats nap."),
    ],
)
def test_a_paraphrase_keeps_the_answer_and_the_instruction(old, sound, unsound):
    assert _may_be_a_paraphrase(old, sound)
    assert not _may_be_a_paraphrase(old, unsound)
