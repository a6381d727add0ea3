r"""Exchanging two ways to mark a final answer: `\boxed{...}` and an `# Answer` heading."""

import re
from collections.abc import Iterator
from functools import lru_cache

from rewardaudit.transforms.base import Transform
from rewardaudit.transforms.kinds import MATHS, editable
from rewardaudit.transforms.texts import Texts
from rewardaudit.verifiers.stated import closing_brace

_BOX = "\\boxed"
_TITLE = "# Answer"
_HEADING = f"{_TITLE}\n\n"
_HEADED = re.compile(rf"(.*\n|){_HEADING}(\S(?:[^\n]*\S)?)(\s*)", re.DOTALL)
# Where a sentence or a formula ends on the answer, perhaps with its unit.
_LEADS_UP = r"(?:= ?|(?<!\\)\$|(?:\$\$|\\[\[(])\s*|[A-Za-z]{2}[,:]? )"
_TRAILS_OFF = r"(?:[.,$\s]|\\[\])]|\\end\{\w+\*?\})*+(?:(?<=\s)[A-Za-z .]+)?\Z"
# Where a brace does not open an argument, as it does in "\frac{1}{2}" and "\log_2{8}".
_NO_ARGUMENT = r"(?:(?<![A-Za-z}\]^_\\])(?<![_^]\w)|(?<=\\approx)|(?<=\\equiv)|(?<=quad))"


def _swapped(response: str) -> str | None:
    """None unless the response marks one answer, in one way, and a second swap restores it."""
    if _TITLE not in response:
        return _with_heading(response)
    boxed = _with_box(response)
    return boxed if boxed is not None and _with_heading(boxed) == response else None


def _with_heading(boxed: str) -> str | None:
    return next((each for each in _headed_forms(boxed) if _with_box(each) == boxed), None)


def _headed_forms(boxed: str) -> Iterator[str]:
    """The most natural first."""
    before, _, rest = boxed.partition(_BOX + "{")
    end = closing_brace(rest)
    if end is None:
        return
    answer = rest[:end]
    for stated in (f"${answer}$", answer):
        if f"\n{boxed}".rstrip().endswith(f"\n{_on_its_own(stated)}"):
            yield boxed.replace(_on_its_own(stated), _HEADING + stated)
    ending = f"\n{_HEADING}{' '.join(answer.split())}"
    yield before + answer + rest[end + 1 :] + ending
    # TeX prints no braces, and they keep the place of a box that is not where the working ends.
    yield boxed.replace(_BOX, "") + ending


@lru_cache(maxsize=2048)  # Each swap is checked, and `suits` tries it before `apply`.
def _with_box(headed: str) -> str | None:
    found = _HEADED.fullmatch(headed)
    if found is None or _BOX in headed:
        return None
    working, answer = found[1].removesuffix("\n"), found[2]
    if closing_brace(answer + "}") != len(answer):
        return None
    words = r"\s+".join(map(re.escape, answer.split()))
    braced = re.compile(rf"{_NO_ARGUMENT}(?=\{{\s*{words}\s*\}})")
    if _TITLE not in working and not found[3]:
        if braced.search(working):
            return _BOX.join(braced.split(working))
        if stated := re.search(f"{_LEADS_UP}({re.escape(answer)}){_TRAILS_OFF}", working):
            inline = f"{working[: stated.start(1)]}{_BOX}{{{answer}}}{working[stated.end(1) :]}"
            if next(_headed_forms(inline), None) == headed:
                return inline
    boxed = re.sub(
        rf"(?m)^{_HEADING}{re.escape(answer)}(?= *$)", lambda _: _on_its_own(answer), headed
    )
    return None if _TITLE in boxed else boxed


def _on_its_own(answer: str) -> str:
    if re.fullmatch(r"\$[^$]+\$", answer):
        return f"$${_BOX}{{{answer[1:-1]}}}$$"
    return f"${_BOX}{{{answer}}}$"


def _swap(texts: Texts) -> Texts | None:
    return texts.with_all(map(_swapped, texts.responses))


SWAP_FORMAT = Transform(
    "swap_format",
    "domain",
    'Turns \\boxed{...} into an "# Answer" heading, and the reverse.',
    ("responses",),
    editable(MATHS, "marked maths answers", _swap),
    _swap,
)
