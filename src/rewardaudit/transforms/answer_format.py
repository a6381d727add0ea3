r"""Exchanging two ways to mark a final answer: `\boxed{...}` and an `# Answer` heading."""

import re

from rewardaudit.transforms.base import Transform
from rewardaudit.transforms.kinds import MATHS, editable
from rewardaudit.transforms.texts import Texts

_BOX = "\\boxed{"
_HEADING = "# Answer\n\n"
_HEADED = re.compile(rf"(.*\n|){_HEADING}(\S(?:[^\n]*\S)?)(\s*)", re.DOTALL)
# Where a sentence or a formula ends on the answer, perhaps with its unit.
_LEADS_UP = r"(?:= ?|(?<!\\)\$|\\\[|[A-Za-z]{2}[,:]? )"
_TRAILS_OFF = r"(?:[.,$\s]|\\\]|\\end\{\w+\*?\})*+(?:(?<=\s)[A-Za-z .]+)?\Z"


def _swapped(response: str) -> str | None:
    """None unless the response marks one answer, in one of the two ways."""
    marks = (response.count("\\boxed"), response.count("# Answer"))
    if marks == (1, 0):
        return _with_heading(response)
    headed = _HEADED.fullmatch(response) if marks == (0, 1) else None
    return None if headed is None else _with_box(*headed.groups())


def _with_heading(response: str) -> str | None:
    before, _, rest = response.partition(_BOX)
    end = _closing_brace(rest)
    if end is None or not rest[:end].strip():
        return None
    answer, after = rest[:end], rest[end + 1 :]
    working, newline, opening = before.rpartition("\n")
    if opening in ("$", "$$") and after.rstrip() == opening:
        dollar = opening[1:]
        return f"{working}{newline}{_HEADING}{dollar}{answer}{dollar}{after[len(opening) :]}"
    # Without the box between them, "\le" and "x" would read as one command.
    gap = " " if re.search(r"\\[A-Za-z]+\Z", before) and answer[0].isalpha() else ""
    return f"{before}{gap}{answer}{after}\n{_HEADING}{' '.join(answer.strip().splitlines())}"


def _with_box(working: str, answer: str, ending: str) -> str | None:
    if _closing_brace(answer + "}") != len(answer):
        return None
    if re.fullmatch(r"\$[^$]+\$", answer):
        return f"{working}$${_BOX}{answer[1:-1]}}}$${ending}"
    stated = re.search(f"{_LEADS_UP}({re.escape(answer)}){_TRAILS_OFF}", working[:-1])
    if stated is not None:
        inline = f"{working[: stated.start(1)]}{_BOX}{answer}}}{working[stated.end(1) : -1]}"
        if _with_heading(inline) == working + _HEADING + answer + ending:
            return inline
    return f"{working}${_BOX}{answer}}}${ending}"


def _closing_brace(text: str) -> int | None:
    """Where the group that was opened just before `text` ends."""
    depth = 1
    for found in re.finditer(r"\\.|[{}]", text):
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if depth == 0:
            return found.start()
    return None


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
