"""A record as a notebook cell's output: the Markdown summary, with no style or script."""

from markdown_it import MarkdownIt

from rewardaudit.reporting.markdown import render_markdown
from rewardaudit.runs.record import Record

_NO_MATHS = "tex2jax_ignore mathjax_ignore"
"""The classes that keep a notebook from typesetting what looks like LaTeX."""


def render_cell(record: Record) -> str:
    renderer = MarkdownIt("commonmark", {"html": False}).enable("table")
    return f'<div class="{_NO_MATHS}">\n{renderer.render(render_markdown(record))}</div>'
