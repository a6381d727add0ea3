"""Turning rows of a score table back into text that a person can read."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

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


def edited_example(
    table: ScoreTable,
    position: int,
    baseline: str,
    edited: str,
    roles: Sequence[str],
    note: str | None = None,
) -> Example:
    """An item's variant `edited`, with its texts and scores in the variant `baseline` as before.

    `roles` captions the candidates in order. It needs `table.variant`, so not a saved run.
    """
    if table.variant is None:
        raise ValueError("a saved run does not hold the texts of variants")
    old, new = (table.variant(position, name) for name in (baseline, edited))
    old_rows, new_rows = (_variant_rows(table, position, name) for name in (baseline, edited))
    responses = []
    for place, role in enumerate(roles):
        before, text = _shorten_edit(
            *(item.candidates[place].as_text(table.view) or "" for item in (old, new))
        )
        score_before, score = (rows["score"].iat[place] for rows in (old_rows, new_rows))
        responses.append(
            ShownResponse(
                role=role,
                text=text,
                score=None if pd.isna(score) else score,
                truncated=bool(new_rows["truncated"].iat[place]),
                before=before,
                score_before=None if pd.isna(score_before) else score_before,
            )
        )
    prompt_before, prompt = _shorten_edit(old.prompt_text(), new.prompt_text())
    return Example(
        id=new_rows["id"].iat[0],
        tags=dict(sorted(old.tags.items())),
        prompt=prompt,
        prompt_before=prompt_before,
        responses=responses,
        note=_shorten(note),
    )


def _variant_rows(table: ScoreTable, position: int, name: str) -> pd.DataFrame:
    start, end = np.searchsorted(table.rows["item"], [position, position + 1])
    rows = table.rows.iloc[start:end]
    return rows[rows["variant"] == name]


def item_texts(table: ScoreTable, position: int, item_hash: int, view: View) -> ItemTexts | None:
    if table.fetch is None:
        return table.kept.get(item_hash)
    item = table.fetch(position)
    return ItemTexts(
        item_hash=item_hash,
        prompt=None if item.prompt is None else _shorten(item.prompt_text()),
        responses=[_shorten(candidate.as_text(view)) for candidate in item.candidates],
    )


def _shorten_edit(before: str, after: str) -> tuple[str | None, str | None]:
    """What both texts share is cut alike, so that a cut neither hides an edit nor fakes one."""
    if before == after:
        return None, _shorten(after)
    if max(len(before), len(after)) <= _LONGEST_TEXT:
        return before, after
    start = _shared_start(before, after)
    end = _shared_start(before[start:][::-1], after[start:][::-1])

    def cut(text: str) -> str:
        parts = text[:start], text[start : len(text) - end], text[len(text) - end :]
        return "".join(_cut(part, _LONGEST_TEXT // 3) for part in parts)

    return cut(before), cut(after)


def _shared_start(first: str, second: str) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _shorten(text: str | None) -> str | None:
    return None if text is None else _cut(text, _LONGEST_TEXT)


def _cut(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]}\n\n[… {len(text) - 2 * half:,} characters not shown …]\n\n{text[-half:]}"
