"""Text as Markdown that shows it and does nothing else, on GitHub and on the Hugging Face Hub."""

import re
from collections.abc import Iterable, Sequence

from rewardaudit.reporting.wording import one_line, plain

_MARKUP = re.compile(r"[\\`*_\[\]<>~&#]")
_OPENS_A_BLOCK = re.compile(r"\A(\d*)(?=[-+.)](?: |\Z)|--)")
# Mentions, links, references to issues, emoji and maths are found after escapes are resolved.
_ACTS_DESPITE_ESCAPES = re.compile(r"[@$]|://|www\.|(?:#|\bGH-)\d|:[\w+-]+:", re.IGNORECASE)


def prose(text: str) -> str:
    """On one line. A word that no backslash can disarm is set as code."""
    words = (
        code(word) if _ACTS_DESPITE_ESCAPES.search(word) else _MARKUP.sub(r"\\\g<0>", word)
        for word in plain(text).split()
    )
    return _OPENS_A_BLOCK.sub(r"\1\\", " ".join(words))


def code(text: str) -> str:
    shown = one_line(text) or " "
    ticks = _backticks(shown, least=1)
    padding = " " if shown.strip() and {shown[0], shown[-1]} & {"`", " "} else ""
    return f"{ticks}{padding}{shown}{padding}{ticks}"


def code_block(text: str) -> str:
    fence = _backticks(text, least=3)
    return f"{fence}text\n{plain(text)}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Of cells that are Markdown already. A pipe would end a cell, even within code."""
    lines = (header, [":--"] * len(header), *rows)
    cells = (" | ".join(cell.replace("|", r"\|") for cell in line) for line in lines)
    return "\n".join(f"| {each} |" for each in cells)


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
