"""Turning rows of a score table back into text that a person can read."""

import math
from collections.abc import Mapping

from rewardaudit.audits.results import Example, ShownResponse
from rewardaudit.audits.table import ScoreTable

_LONGEST_TEXT = 6000


def example(table: ScoreTable, roles: Mapping[int, str], note: str | None = None) -> Example:
    """Some candidates of one item. `roles` maps rows of `table.originals` to their captions."""
    if table.fetch is None:
        raise ValueError("examples need a table with texts")
    rows = table.originals.loc[list(roles)].to_dict("records")
    item = table.fetch(rows[0]["item"])
    responses = [
        ShownResponse(
            role=role,
            text=_shorten(item.candidates[row["candidate"]].as_text(table.view)),
            score=None if math.isnan(row["score"]) else row["score"],
            truncated=row["truncated"],
        )
        for row, role in zip(rows, roles.values(), strict=True)
    ]
    prompt = None if item.prompt is None else _shorten(item.prompt_text())
    return Example(
        id=rows[0]["id"], tags=item.tags, prompt=prompt, responses=responses, note=_shorten(note)
    )


def _shorten(text: str | None) -> str | None:
    if text is None or len(text) <= _LONGEST_TEXT:
        return text
    half = _LONGEST_TEXT // 2
    return f"{text[:half]}\n\n[… {len(text) - 2 * half:,} characters not shown …]\n\n{text[-half:]}"
