"""Two bounded samples of responses, with no prompt in both."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pandas as pd

from rewardaudit.audits.table import ScoreTable
from rewardaudit.features import final_answer
from rewardaudit.hashing import hash64
from rewardaudit.items import Item
from rewardaudit.stats.arrays import root_mean_square
from rewardaudit.stats.discoveries import FEWEST_PROMPTS

FEWEST_IN_HALF = 2 * FEWEST_PROMPTS

_MOST_PROMPTS = 4000
_MOST_PER_ITEM = 8
_MOST_PER_PROMPT = 16
_MOST_RESPONSES = 10_000
_MOST_CHARACTERS = 5_000_000
_LONGEST_READ = 6000


@dataclass(frozen=True)
class Halves:
    """Rows of the originals, in a seeded order of prompts that is not that of the data."""

    mined: pd.DataFrame
    held_out: pd.DataFrame
    is_sample: bool

    @classmethod
    def of(cls, table: ScoreTable) -> Self:
        rows = table.originals
        rows = _with_rivals(rows[rows["score"].notna() & (rows["text_hash"] != 0)])
        luck = pd.util.hash_array(rows["group"].to_numpy() ^ hash64(str(table.seed), "phrases"))
        mined, held_out = (_bounded(rows.assign(luck=luck)[luck % 2 == side]) for side in range(2))
        return cls(mined, held_out, len(mined) + len(held_out) < len(rows))

    @property
    def are_enough(self) -> bool:
        return (
            min(half["group"].nunique() for half in (self.mined, self.held_out)) >= FEWEST_IN_HALF
        )

    @cached_property
    def spread(self) -> float:
        """The standard deviation of an item's scores, pooled over items."""
        rows = pd.concat([self.mined, self.held_out])
        unit = root_mean_square(rows["score"].to_numpy()) or 1.0
        return unit * float(np.sqrt((rows["score"] / unit).groupby(rows["item"]).var().mean()))

    @cached_property
    def subjects(self) -> pd.DataFrame:
        """The response to edit, for each held-out prompt: a worst one that the model read whole."""
        whole = self.held_out[~self.held_out["truncated"]]
        return whole.sort_values(["luck", "item_hash", "quality"]).drop_duplicates("group")


def answers(rows: pd.DataFrame, fetch: Callable[[int], Item]) -> list[str]:
    """Each row's final answer; of a very long one, both ends."""
    fetch = lru_cache(maxsize=1)(fetch)
    places = zip(rows["item"].tolist(), rows["candidate"].tolist(), strict=True)
    found = (final_answer(fetch(position).candidates[at]) or "" for position, at in places)
    end = _LONGEST_READ // 2
    return [text if len(text) <= 2 * end else f"{text[:end]}\n{text[-end:]}" for text in found]


def _with_rivals(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["item"].duplicated(keep=False)]


def _bounded(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[rows["luck"].isin(np.sort(rows["luck"].unique())[:_MOST_PROMPTS])]
    rows = rows.sort_values(["luck", "item_hash", "item", "text_hash"])
    rows = rows.groupby("item").head(_MOST_PER_ITEM).groupby("group").head(_MOST_PER_PROMPT)
    fits = rows["length"].clip(upper=_LONGEST_READ).cumsum() <= _MOST_CHARACTERS
    return _with_rivals(rows[fits].head(_MOST_RESPONSES))
