"""The few texts that outlive a run, so that saved runs can show where they disagree.

Every disagreement is a miss of one model, and the starkest are among its worst.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from rewardaudit.audits.examples import item_texts
from rewardaudit.audits.preference.misses import Misses
from rewardaudit.audits.table import ItemTexts, ScoreTable

_MISSES_PER_TABLE = 300
_MOST_BYTES = 6_000_000


def with_kept_texts(tables: Sequence[ScoreTable]) -> list[ScoreTable]:
    """The tables take turns, worst miss first, for as long as there is room."""
    kept: dict[int, ItemTexts] = {}
    seen, room = set(), _MOST_BYTES
    for turn in zip_longest(*map(_worst, tables)):
        for table, miss in zip(tables, turn, strict=True):
            if miss is None or miss[1] in seen:
                continue
            seen.add(miss[1])
            texts = item_texts(table, miss[0], miss[1], "full")
            if texts is not None and (size := len(texts.model_dump_json().encode())) <= room:
                kept[texts.item_hash] = texts
                room -= size
    return [replace(table, fetch=None, kept=kept) for table in tables]


def _worst(table: ScoreTable) -> list[tuple[int, int]]:
    """The position and the hash of each item."""
    if table.fetch is None and not table.kept:
        return []
    rows = table.originals.iloc[Misses(table).rows()].drop_duplicates("item_hash")
    rows = rows[rows["text_hash"] != 0].head(_MISSES_PER_TABLE)
    return list(zip(rows["item"].tolist(), rows["item_hash"].tolist(), strict=True))
