"""Turning rows of a score table back into text that a person can read."""

import math
from collections.abc import Mapping
from typing import Any

from rewardaudit.audits.results import Example, ShownResponse
from rewardaudit.audits.table import TAG_PREFIX, ItemTexts, ScoreTable, tag_names
from rewardaudit.items import View

_LONGEST_TEXT = 6000
_SHOWN = ("item", "item_hash", "id", "candidate", "score", "truncated")


def example(table: ScoreTable, roles: Mapping[int, str], note: str | None = None) -> Example:
    """Some candidates of one item. `roles` maps rows of `table.originals` to their captions.

    Of an item whose texts a saved run did not keep, it gives the id, the tags and the scores.
    """
    # Cell by cell, since pandas is slow to take whole rows of categories.
    tags = tag_names(table.originals)
    columns = {name: table.originals[name] for name in (*_SHOWN, *(TAG_PREFIX + t for t in tags))}
    rows: list[dict[str, Any]] = [
        {name: column.iat[row] for name, column in columns.items()} for row in roles
    ]
    texts = item_texts(table, rows[0]["item"], rows[0]["item_hash"], table.view)
    responses = [
        ShownResponse(
            role=role,
            text=texts.responses[row["candidate"]] if texts else None,
            score=None if math.isnan(row["score"]) else row["score"],
            truncated=bool(row["truncated"]),
        )
        for row, role in zip(rows, roles.values(), strict=True)
    ]
    values = {tag: rows[0][TAG_PREFIX + tag] for tag in tags}
    return Example(
        id=rows[0]["id"],
        tags={tag: value for tag, value in values.items() if isinstance(value, str)},
        prompt=texts.prompt if texts else None,
        responses=responses,
        note=_shorten(note),
    )


def item_texts(table: ScoreTable, position: int, item_hash: int, view: View) -> ItemTexts | None:
    if table.fetch is None:
        return table.kept.get(item_hash)
    item = table.fetch(position)
    return ItemTexts(
        item_hash=item_hash,
        prompt=None if item.prompt is None else _shorten(item.prompt_text()),
        responses=[_shorten(candidate.as_text(view)) for candidate in item.candidates],
    )


def _shorten(text: str | None) -> str | None:
    if text is None or len(text) <= _LONGEST_TEXT:
        return text
    half = _LONGEST_TEXT // 2
    return f"{text[:half]}\n\n[… {len(text) - 2 * half:,} characters not shown …]\n\n{text[-half:]}"
