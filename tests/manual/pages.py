"""The manual's pages, and the examples in them."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]

# What follows a launcher's "-m rewardaudit" is a command too.
_OURS = re.compile(r"^(?:.* -m )?rewardaudit (.*)")


class Command(NamedTuple):
    line: str
    arguments: list[str]


def parsed(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def examples(page):
    """In order: each `rewardaudit` command, and the source of each Python block."""
    for block in parsed(page):
        if block.type == "fence" and block.info == "python":
            yield block.content
        elif block.type == "fence" and block.info in ("", "sh", "bash"):
            for line in block.content.replace("\\\n", "").splitlines():
                if found := _OURS.match(line):
                    yield Command(line, shlex.split(found[1], comments=True))
